import json
import pickle
from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from docprism.errors import DocprismError
from docprism.text.analyzer import Analyzer
from docprism.text.annotation import annotate_tokens
from docprism.text.encoder_input import clean_texts_for_encoder
from docprism.text.standard_tokenizer import split_standard_tokens, tokenize_standard
from docprism.text.term_counts import count_terms, merge_counts

NOUNS = ["printer", "screen", "cable", "router", "mouse", "laptop", "camera", "speaker"]
FOOTER = "This message is meant for the person named above and for nobody else."
BILINGUAL_TEXTS = [
    *(
        f"The {first} is not working with the {second}, error 404.\n{FOOTER}"
        for first, second in product(NOUNS, repeat=2)
    ),
    *(f"Ich habe die {noun} nicht bekommen, und das ist nicht gut für uns" for noun in NOUNS[:6]),
    *(f"How can I top up the {noun}?\n{FOOTER}" for noun in NOUNS),
    "",
]


def make_text_column(texts):
    return pa.chunked_array([texts], pa.large_string())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("How do I top up?", "top"),
        ("It is on fire, so call about the bill and interest", "fire call bill interest"),
        ("It doesn't work; it doesnt; it can’t; we cannot. Bob's", "not work bob"),
        ("C++ or C#, F#, .NET, B2B and R&D; E42, MP3", "c++ c# f# .net b2b r&d e42 mp3"),
        ("W-2, E11.9, v1.2.3, on Jan-05-2024 or 01.02.24 from 10.0.0.1", "w-2 e11.9 v1.2.3"),
        ("it returned 500, and I returned 2", "returned 500"),
        ("error 404, HTTP 500, a 403 error, code: 7", "error 404 http 500 403 code 7"),
        ("paid $19.99, €5, 20%, 1,000 or 50k on the 1st at 10:30pm", "paid"),
        ("sent 2024-03-01T10:00:00Z, 3/1/24, 12 March 2024, Jan 5, 05Jan2024", "sent"),
        ("ticket #48213, INC0012345, TKT-1234, 3f2a9c1b7e", "ticket tkt"),
        ("error 3 times; the march of the sun", "error times march sun"),
        ("RT @desk: see https://t.example/a1?b=c&amp;d www.example.org me@example.org", "see"),
        ("&lt;tag&gt; caf&eacute; &amp;amp; Bob&#39;s", "tag café bob"),
        ('<p class="lead">one<br/>line</p> if a<b then stop', "line b stop"),
        ("\x1b[31mfailed\x1b[0m \\x1b[1;32mpassed[0m", "failed passed"),
        ("Windows™ and Acme®, XX/XX/XXXX, XXXX, N/A", "windows acme"),
        ("İstanbul istanbul ISTANBUL", "istanbul"),
        ("مَدْرَسَةٌ مدرسة", "مدرسة"),
        ("東京大学 iPhone手機 ❤️", "東京 京大 大学 iphone 手機"),
        ("y" * 10_000 + " 1" * 5000 + "1." * 5000 + " long", "long"),
    ],
)
def test_text_yields_expected_terms(extract_terms, text, expected):
    assert extract_terms([text], language="english") == [set(expected.split())]


@settings(derandomize=True)
@given(st.lists(st.text() | st.text("ab1.-'#+$, \né字"), max_size=4))
@example(["Don't", "", "a\nb"])
def test_batch_tokenization_matches_single_text(texts):
    sequence = tokenize_standard(pa.array(texts, pa.large_string()))
    words = sequence.vocabulary.take(sequence.token_ids).to_pylist()
    offsets = sequence.document_offsets
    for text, start, stop in zip(texts, offsets[:-1], offsets[1:], strict=True):
        assert words[start:stop] == split_standard_tokens(text)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.text() | st.sampled_from(BILINGUAL_TEXTS), max_size=12),
    st.sampled_from(["paper", "standard"]),
)
def test_arbitrary_texts_can_be_fitted_counted_and_cleaned(fit_texts, texts, tokenization):
    analyzer = fit_texts(texts, tokenization=tokenization).analyzer
    shard = count_terms(make_text_column(texts), analyzer)
    assert shard.counts.total.shape == (len(texts), len(shard.get_display_terms()))
    assert (shard.counts.total - shard.counts.repeated).data.min(initial=0) >= 0
    assert len(clean_texts_for_encoder(pa.array(texts, pa.large_string()), analyzer)) == len(texts)


def test_numeric_identifiers_are_fitted(extract_terms):
    texts = [f"I get {code} on the {noun}" for code in (404, 403, 500) for noun in NOUNS]
    texts += [f"Windows {version} broke the {noun}" for version in (10, 11) for noun in NOUNS]
    term_sets = extract_terms(texts)
    assert "404" in term_sets[0]
    assert "500" in term_sets[16]
    assert "windows 11" in term_sets[-1]


@pytest.mark.parametrize(
    ("template", "values"),
    [
        ("{} for the {}", [100, 200, 500]),
        ("I paid {} for the {}", [149, 25, 19.99]),
        ("{} euros for the {}", [149, 25, 375]),
        ("Ticket {}: the {}", [48213, 77120, 905]),
        ("Since spring {} the {}", [2021, 2022, 2023]),
        ("See {} and the {}", range(101, 999, 7)),
    ],
)
def test_amounts_dates_and_serial_numbers_are_not_identifiers(extract_terms, template, values):
    term_sets = extract_terms([template.format(value, noun) for value in values for noun in NOUNS])
    assert not any(character.isdigit() for terms in term_sets for character in "".join(terms))


def test_bigrams_are_terms(extract_terms):
    training_texts = [
        f"{phrase} the {noun}" for noun in NOUNS for phrase in ("top up", "not working:")
    ]
    texts = [
        "I topped up",
        "It isn't really working",
        "It works",
        "Why not? It works",
        "Never working",
    ]
    assert extract_terms(texts, training_texts) == [
        {"topped", "topped up"},
        {"not", "not working"},
        {"works"},
        {"not", "works"},
        {"not", "not working"},
    ]


def test_extra_stop_words_apply_to_identifiers_and_bigrams(extract_terms):
    texts = [f"{noun}: error 404, not working" for noun in NOUNS]
    assert extract_terms(texts, extra_stop_words=["404", "Not"])[0] == {
        "printer",
        "error",
        "working",
    }


def test_counts_are_independent_of_sharding(fit_texts):
    analyzer = fit_texts(BILINGUAL_TEXTS).analyzer
    assert analyzer.languages == ["english", "german"]
    expected = count_terms(make_text_column(BILINGUAL_TEXTS), analyzer)
    shards = [[], *([text] for text in BILINGUAL_TEXTS)]
    merged = merge_counts(count_terms(make_text_column(texts), analyzer) for texts in shards)
    assert (merged.terms, merged.get_display_terms()) == (
        expected.terms,
        expected.get_display_terms(),
    )
    for actual_matrix, expected_matrix in zip(merged.counts, expected.counts, strict=True):
        np.testing.assert_array_equal(actual_matrix.toarray(), expected_matrix.toarray())
    form_counts = Counter(expected.surface_forms["word"].to_pylist())
    assert form_counts["printer"] == 2  # one stem in each language


@pytest.mark.parametrize("tokenization", ["paper", "standard"])
def test_record_round_trips_without_document_text(fit_texts, tokenization):
    analyzer = fit_texts(
        [*BILINGUAL_TEXTS, "Agatha Quill owes 7731"], tokenization=tokenization
    ).analyzer
    record = json.dumps(analyzer.to_record())
    assert Analyzer.from_record(json.loads(record)) == analyzer
    assert pickle.loads(pickle.dumps(analyzer)) == analyzer
    assert analyzer.boilerplate_hashes
    assert not any(word in record for word in ("agatha", "meant", "person named"))


def test_record_with_newer_version_is_rejected(fit_texts):
    with pytest.raises(DocprismError, match="newer version"):
        Analyzer.from_record(fit_texts(BILINGUAL_TEXTS).analyzer.to_record() | {"rules": 1000})


def test_annotation_marks_phrase_starts_and_function_words(fit_texts):
    text = pa.array(["The card isn't here, top up https://example.org now"], pa.large_string())
    annotated = annotate_tokens(text, fit_texts(BILINGUAL_TEXTS).analyzer)
    words = np.array(annotated.vocabulary.take(annotated.token_ids).to_pylist())
    assert words[annotated.starts_phrase].tolist() == ["the", "top", "now"]
    assert words[~annotated.is_function_word].tolist() == ["card", "not", "top"]
