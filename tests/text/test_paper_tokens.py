"""The paper's tokenization, which stored models of format 1 depend on."""

import base64
import re
from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer, SnowballStemmer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from docprism.text.analyzer import load_format_1_analyzer
from docprism.text.analyzer_fitting import fit_analyzer
from docprism.text.boilerplate import find_frequent_shingles
from docprism.text.lexicon import make_lexicon
from docprism.text.stemming import NLTK_STEMMER_LANGUAGES, stem_paper_words
from docprism.text.stop_lists import load_paper_stop_words
from docprism.text.term_counts import count_terms, merge_counts
from docprism.text.token_sequence import split_paper_tokens, tokenize_paper
from support import generate_documents, require_shared_path

PORTER = PorterStemmer(PorterStemmer.MARTIN_EXTENSIONS)


def count_texts(texts, language="english", boilerplate=(), stop_words=None, stemming=True):
    lexicon = make_lexicon("paper", language, stemming, stop_words)
    analyzer = load_format_1_analyzer(language, lexicon.stemming, lexicon.stop_words, boilerplate)
    return count_terms(pa.chunked_array([texts], pa.large_string()), analyzer)


def test_stemmer_matches_porter_reference_output():
    words, expected = (
        require_shared_path(f"data/words/porter-{suffix}.txt").read_text().split()
        for suffix in ("input", "output")
    )
    assert stem_paper_words(words, "english") == expected


def test_stemmer_matches_nltk_on_synthetic_words():
    prefixes = ["", "a", "y", "b", "by", "ay", "ab", "byb", "ea", "tr", "café", "possi", "electr"]
    infixes = ["", "bl", "abl", "log", "olog", "kk", "icc", "vv", "ll", "tt", "ññ", "at", "iz"]
    suffixes = ["", "y", "i", "e", "s", "ies", "ed", "ing", "ness", "er", "al", "ate", "ly"]
    words = sorted(set(map("".join, product(prefixes, infixes, suffixes, suffixes))))
    assert stem_paper_words(words, "english") == list(map(PORTER.stem, words))


def test_english_stop_list_differs_from_scikit_learn_in_three_words():
    assert load_paper_stop_words("english") ^ ENGLISH_STOP_WORDS == {"computer", "fifty", "fify"}


def test_english_stop_list_equals_glasgow_list():
    assert load_paper_stop_words("english") == set(
        require_shared_path("data/words/glasgow_stop_words.txt").read_text().split()
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R2D2 don't x_y", ["r", "d", "don", "t", "x", "y"]),
        ("caf\u00e9 CAFE\u0301 ﬁn", ["café", "café", "fin"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("東京大学 iPhone手機 猫", ["東京", "京大", "大学", "iphone", "手機", "猫"]),
        ("y" * 10_000 + " ok", ["ok"]),
        ("Donau\xaddampf—schiff", ["donaudampf", "schiff"]),
    ],
)
def test_split_paper_tokens(text, expected):
    assert split_paper_tokens(text) == expected


def test_stop_words_are_tokenized_and_precede_stemming():
    assert count_texts(["because running"]).terms.to_pylist() == ["run"]
    assert count_texts(["I don't run"], stop_words=["DON'T", "i"]).terms.to_pylist() == ["run"]


def test_stemmer_handles_edge_cases():
    block = base64.b64encode(bytes(range(256)) * 4).decode()
    terms = count_texts(["oing aed " + "y" * 10_000, block]).terms.to_pylist()
    assert {"o", "a"} <= set(terms)
    assert max(map(len, terms)) <= 40


def test_display_term_is_most_frequent_surface_form():
    shard = count_texts(["service service services servicing"])
    assert shard.terms.to_pylist() == ["servic"]
    assert shard.get_display_terms().to_pylist() == ["service"]
    unstemmed = count_texts(["service services"], stemming=False)
    assert unstemmed.terms.to_pylist() == ["service", "services"]


@pytest.mark.parametrize("language", NLTK_STEMMER_LANGUAGES)
def test_every_stemmed_language_has_stop_list(language):
    stop_words = sorted(load_paper_stop_words(language))
    assert len(stop_words) > 50
    assert len(count_texts([" ".join([*stop_words, "xylophon"])], language).terms) == 1


def test_stem_is_independent_of_previous_words():
    expected = SnowballStemmer("arabic").stem("موسكو")
    assert stem_paper_words(["كتابه", "موسكو"], "arabic")[1] == expected


def test_topical_nouns_are_not_stop_words():
    shard = count_texts(["el trabajo de ellos"], "spanish")
    assert shard.get_display_terms().to_pylist() == ["trabajo"]


def test_footer_of_long_documents_is_detected():
    footer = "\nlegal notice applies"
    rng = np.random.default_rng(0)
    texts = [" ".join(map("".join, rng.choice(list("abcdefgh"), (2000, 5)))) for _ in range(6)]
    texts = [text + footer for text in texts]
    options = {"language": "english", "stemming": True, "stop_words": None, "extra_stop_words": []}
    fitted = fit_analyzer(pa.array(texts, pa.large_string()), tokenization="paper", **options)
    hashes = fitted.analyzer.boilerplate_hashes
    assert count_texts(texts, boilerplate=hashes).counts.repeated.sum(axis=1).tolist() == [3] * 6


def test_german_inflections_have_one_stem():
    assert count_texts(["Die Häuser und das Haus"], "german").counts.total.toarray().tolist() == [
        [2]
    ]


def test_counts_match_scikit_learn_for_any_sharding():
    texts = [text for _, text in generate_documents(40)] + ["", "The 42"]
    stop_words = load_paper_stop_words("english")

    def analyze_text(text):
        words = re.findall("[a-z]+", text.lower())
        return [PORTER.stem(word) for word in words if word not in stop_words]

    oracle = CountVectorizer(analyzer=analyze_text)
    expected = oracle.fit_transform(texts).toarray()
    for shard in (
        count_texts(texts),
        merge_counts(map(count_texts, [texts[:1], [], texts[1:30], texts[30:]])),
    ):
        assert shard.terms.to_pylist() == oracle.get_feature_names_out().tolist()
        assert shard.get_display_terms() == count_texts(texts).get_display_terms()
        np.testing.assert_array_equal(shard.counts.total.toarray(), expected)


@given(st.lists(st.text(), min_size=1, max_size=4))
def test_counts_match_split_paper_tokens(texts):
    shard = count_texts(texts, "none")
    for text, row in zip(texts, shard.counts.total.toarray(), strict=True):
        assert Counter(split_paper_tokens(text)) == Counter(
            dict(zip(shard.terms.to_pylist(), row, strict=True))
        )


def test_only_repeated_passages_are_boilerplate():
    footers = [
        " legal notice applies unless stated otherwise writing company registered abroad",
        "\nsent phone outdoors",
    ]
    bodies = [text for _, text in generate_documents(60)]
    texts = [body + footers[index % 2] for index, body in enumerate(bodies)]
    hashes = find_frequent_shingles(tokenize_paper(pa.array(texts, pa.large_string()))).hashes
    counts = count_texts(texts, boilerplate=hashes).counts
    lengths = counts.select_terms(slice(None), drop_repeats=True).sum(axis=1)
    body_lengths = count_texts(bodies).counts.total.sum(axis=1)
    assert (lengths <= body_lengths).all()
    assert lengths.sum() > 0.95 * body_lengths.sum()
    footer_counts = count_texts(footers, boilerplate=hashes).counts
    content_count = footer_counts.select_terms(slice(None), drop_repeats=True).sum()
    assert content_count == footer_counts.total.sum() == footer_counts.repeated.sum()
