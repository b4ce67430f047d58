"""The fitted text analyzer, and its serialization in a stored model."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Self

import numpy as np
import pyarrow as pa

from docprism.common.arrays import BoolArray, Record
from docprism.errors import DocprismError
from docprism.text.boilerplate import find_neighbor_tokens, find_shingles, match_hashes
from docprism.text.front_matter import strip_front_matter
from docprism.text.lexicon import Lexicon, Tokenization
from docprism.text.noise import strip_noise
from docprism.text.numeric_identifiers import filter_numbers
from docprism.text.standard_tokenizer import tokenize_standard
from docprism.text.token_sequence import TokenSequence, tokenize_paper

TOKENIZATION_VERSION = 1  # increment whenever the standard tokens of any text change


@dataclass(frozen=True)
class Analyzer:
    """All the fitted state that is needed to convert a document to term counts."""

    lexicons: tuple[Lexicon, ...]  # the most frequent language first
    boilerplate_hashes: tuple[int, ...] = ()  # of shingles
    neighbor_hashes: tuple[int, ...] = ()  # of the tokens that co-occur with those shingles
    numeric_identifiers: frozenset[str] = frozenset()  # the numbers that count as terms
    bigrams: frozenset[str] = frozenset()  # the pairs of stems that count as terms
    reads_emoji: bool = False  # in a text with no letters
    non_answers: tuple[str, ...] = ()  # see `mark_non_answers`
    skips_front_matter: bool = False

    @property
    def tokenization(self) -> Tokenization:
        return self.lexicons[0].tokenization

    @property
    def languages(self) -> list[str]:
        return [lexicon.language for lexicon in self.lexicons]

    def tokenize_texts(self, texts: pa.Array) -> TokenSequence:
        """Return the tokens of `texts`. The standard tokenization strips noise first."""
        cleaned = texts if self.tokenization == "paper" else strip_noise(texts)
        return self.tokenize_raw_texts(self.remove_front_matter(cleaned))

    def remove_front_matter(self, texts: pa.Array) -> pa.Array:
        """Return `texts` without front matter, if this analyzer skips it."""
        return strip_front_matter(texts) if self.skips_front_matter else texts

    def tokenize_raw_texts(self, texts: pa.Array) -> TokenSequence:
        """Return the tokens of `texts` without stripping noise."""
        if self.tokenization == "paper":
            return tokenize_paper(texts)
        return filter_numbers(tokenize_standard(texts, self.reads_emoji), self.numeric_identifiers)

    def compute_boilerplate_mask(self, tokens: TokenSequence) -> BoolArray:
        """Return whether each of `tokens` is in a boilerplate shingle or is its neighbor."""
        if not self.boilerplate_hashes:
            return np.zeros(len(tokens.token_ids), bool)
        shingles = find_shingles(tokens, np.array(self.boilerplate_hashes, np.uint64))
        mask = shingles.compute_coverage_mask(tokens)
        if self.neighbor_hashes:
            neighbors = find_neighbor_tokens(tokens, shingles)
            matches = match_hashes(neighbors.hashes, np.array(self.neighbor_hashes, np.uint64))
            mask[neighbors.positions[matches]] = True
        return mask

    def to_record(self) -> Record:
        """Return the JSON record for a stored model. It contains no passage of any document."""
        optional = {
            "emoji": self.reads_emoji,
            "non_answers": list(self.non_answers),
            "skip_front_matter": self.skips_front_matter,
        }
        return {
            "tokens": self.tokenization,
            "rules": TOKENIZATION_VERSION,
            "languages": [
                {
                    "language": lexicon.language,
                    "stemmer": _describe_stemmer(lexicon),
                    "stop_words": sorted(lexicon.stop_words),
                    "negators": list(lexicon.negators),
                }
                for lexicon in self.lexicons
            ],
            "boilerplate": list(self.boilerplate_hashes),
            "neighbours": list(self.neighbor_hashes),
            "codes": sorted(self.numeric_identifiers),
            "expressions": sorted(self.bigrams),
            **{key: value for key, value in optional.items() if value},
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        """Return the analyzer that `to_record` serialized as `record`."""
        if record["rules"] > TOKENIZATION_VERSION:
            raise DocprismError(
                f"the model was tokenized by a newer version of docprism (rules {record['rules']}; "
                f"this version supports up to {TOKENIZATION_VERSION}). Upgrade docprism."
            )
        lexicons = tuple(
            Lexicon(
                entry["language"],
                entry["stemmer"] is not None,
                frozenset(entry["stop_words"]),
                tuple(entry["negators"]),
                record["tokens"],
            )
            for entry in record["languages"]
        )
        return cls(
            lexicons,
            tuple(record["boilerplate"]),
            tuple(record["neighbours"]),
            frozenset(record["codes"]),
            frozenset(record["expressions"]),
            reads_emoji=record.get("emoji", False),
            non_answers=tuple(record.get("non_answers", ())),
            skips_front_matter=record.get("skip_front_matter", False),
        )


def get_non_answers(analyzer: Analyzer | None) -> tuple[str, ...]:
    """Return the non-answers of `analyzer`; none if it is None, as for a matrix."""
    return analyzer.non_answers if analyzer else ()


def load_format_1_analyzer(
    language: str, stemming: bool, stop_words: Iterable[str], boilerplate_hashes: Iterable[int]
) -> Analyzer:
    """Return the analyzer of a format 1 model, from the four values that it stores."""
    lexicon = Lexicon(language, stemming, frozenset(stop_words))
    return Analyzer((lexicon,), tuple(map(int, boilerplate_hashes)))


def _describe_stemmer(lexicon: Lexicon) -> Record | None:
    if not lexicon.stemming:
        return None
    if lexicon.language == "english":
        return {"name": "porter", "version": "frozen"}
    package = "nltk" if lexicon.tokenization == "paper" else "pystemmer"
    return {"name": package, "version": version(package)}
