"""The coverage of a name: the fraction of a cluster's documents that mention some part of it."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from docprism.common.arrays import BoolArray, IntArray, SparseMatrix
from docprism.text.analyzer import Analyzer
from docprism.text.annotation import annotate_tokens
from docprism.text.token_sequence import convert_to_mask

PART_SEPARATOR = re.compile(r"[,;:] | [&/+] | and | or ")


class MentionIndex:
    """Finds the documents that mention a name, whether it was generated or set by the user.

    `counts` has a row for each of `texts` and a column for each of `terms`. For a matrix input,
    `texts` and `analyzer` are None.
    """

    def __init__(
        self,
        texts: pa.Array | None,
        counts: SparseMatrix,
        terms: Sequence[str],
        analyzer: Analyzer | None,
    ) -> None:
        self._texts, self._analyzer = texts, analyzer
        # A bigram term replaces its second stem, so it must count as a mention of both.
        term_stems = pc.split_pattern(
            pa.array(terms, pa.string()), " ", max_splits=None if analyzer else 0
        )
        stems = term_stems.flatten().dictionary_encode()
        self._stem_ids = {stem: index for index, stem in enumerate(stems.dictionary.to_pylist())}
        arrays = np.ones(len(stems), bool), stems.indices.to_numpy(), term_stems.offsets.to_numpy()
        term_to_stem = csr_array(arrays, shape=(len(terms), len(self._stem_ids)))
        self._postings = (counts.astype(bool) @ term_to_stem).tocsc()

    def compute_coverages(
        self, names: Sequence[str], labels: Sequence[int], clusters: IntArray, weights: IntArray
    ) -> list[float | None]:
        """Return the coverage of each of `names` in its cluster of `labels`; None if that is empty.

        `clusters` and `weights` have each document's label and its number of copies.
        """
        parts = [list(filter(None, map(str.strip, PART_SEPARATOR.split(name)))) for name in names]
        word_stems = self._look_up_stems([part for name_parts in parts for part in name_parts])
        coverages: list[float | None] = []
        for name_parts, label in zip(parts, labels, strict=True):
            rows = np.flatnonzero(clusters == label)
            is_covered = np.zeros(len(rows), bool)
            for part in name_parts:
                is_covered |= self._match_part(part, word_stems[part], rows)
            coverage = np.average(is_covered, weights=weights[rows]) if len(rows) else None
            coverages.append(None if coverage is None else round(float(coverage), 3))
        return coverages

    def _look_up_stems(self, parts: list[str]) -> dict[str, list[list[int]]]:
        """Return, for each content word of each of `parts`, its known stems in any language."""
        if self._analyzer is None:
            word_stems = [[{part}] for part in parts]
        else:
            tokens = annotate_tokens(pa.array(parts, pa.large_string()), self._analyzer)
            words = tokens.vocabulary.to_pylist()
            stems = [lexicon.stem_words(words).to_pylist() for lexicon in self._analyzer.lexicons]
            word_stems = [
                [
                    {language_stems[token_id] for language_stems in stems}
                    for token_id in tokens.token_ids[start:end][~tokens.is_function_word[start:end]]
                ]
                for start, end in pairwise(tokens.document_offsets)
            ]
        return {
            part: [
                [self._stem_ids[stem] for stem in word & self._stem_ids.keys()] for word in stems
            ]
            for part, stems in zip(parts, word_stems, strict=True)
        }

    def _match_part(self, part: str, word_stems: list[list[int]], rows: IntArray) -> BoolArray:
        """Return whether each of `rows` has a stem of every word of `part`.

        If the vocabulary lacks a word, as for an emoji, the texts are searched for `part` itself.
        """
        if word_stems and all(word_stems):
            has_word = np.zeros((len(word_stems), self._postings.shape[0]), bool)
            indices, offsets = self._postings.indices, self._postings.indptr
            for mask, stems in zip(has_word, word_stems, strict=True):
                for stem in stems:
                    mask[indices[offsets[stem] : offsets[stem + 1]]] = True
            return np.asarray(has_word[:, rows].all(axis=0))
        if self._texts is None:
            return np.zeros(len(rows), bool)
        pattern = re.escape(part)
        if part[0].isascii():
            pattern = rf"(?:^|[^\pL\pN]){pattern}(?:[^\pL\pN]|$)"
        texts = self._texts.take(rows)
        return convert_to_mask(pc.match_substring_regex(texts, pattern, ignore_case=True))
