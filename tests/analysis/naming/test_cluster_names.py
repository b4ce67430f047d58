"""Cluster naming on synthetic documents with known topics."""

from itertools import cycle, islice

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from docprism.analysis.naming.cluster_names import name_clusters
from docprism.analysis.naming.phrase_index import build_phrase_index
from docprism.text.analyzer_fitting import fit_analyzer
from docprism.text.term_counts import count_terms

FILLER_WORDS = {
    "english": "morning question window letter garden paper market table river stone cloud road",
    "german": "Morgen Frage Fenster Brief Garten Papier Markt Tisch Fluss Stein Wolke Weg",
    "chinese": "早晨 问题 窗户 信件 花园 纸张 市场 桌子 河流 石头 白云 道路",
}
NOISE = "the not up card cards fee 世界杯 的 Ünï 404 . , - İ"


def generate_corpus(topics, language="english", size=12, suffix="", extra_stop_words=()):
    """Return the phrase index and clusters of `size` documents for each of `topics`.

    A document has one of its topic's "|"-separated variants, between filler words.
    """
    rng = np.random.default_rng(0)
    texts = []
    for topic in topics:
        for variant in islice(cycle(topic.split("|")), size):
            filler = rng.choice(FILLER_WORDS[language].split(), 5, replace=False)
            texts.append(
                "{} {},\n{}.\n{}, {} {}".format(*filler[:2], variant, *filler[2:]) + suffix
            )
    return build_index(texts, language, extra_stop_words), np.arange(len(texts)) // size


def build_index(texts, language="english", extra_stop_words=()):
    column = pa.array(texts, pa.large_string())
    options = {
        "tokenization": "standard",
        "language": language,
        "stemming": True,
        "stop_words": None,
    }
    analyzer = fit_analyzer(column, extra_stop_words=extra_stop_words, **options).analyzer
    shard = count_terms(pa.chunked_array([column]), analyzer)
    counts = shard.counts.select_terms(slice(None), True)
    return build_phrase_index(column, counts, shard.get_display_terms().to_pylist(), analyzer)


def get_names(index, clusters, labels=None, **options):
    labels = range(clusters.max() + 1) if labels is None else labels
    return [naming.name for naming in name_clusters(index, clusters, labels, **options)]


def wrap_in_templates(phrase):
    """Return variants of `phrase` among function words, too varied to count as boilerplate."""
    templates = "it is {}", "so {} again", "why {}", "then {} there", "{} and so on", "or {} too"
    return "|".join(template.format(phrase) for template in templates)


@pytest.mark.parametrize(
    "expected",
    [
        ["exchange rate", "source of funds", "New York", "sign up", "not working"],
        ["cash withdrawal fee", "transfer fee"],
    ],
)
def test_names_preserve_phrase_wording_and_case(expected):
    assert get_names(*generate_corpus(map(wrap_in_templates, expected))) == expected


def test_german_and_chinese_names_are_complete_phrases():
    german = ["die Europäische Union|der Europäische Union|eine Europäische Union", "im Fußball"]
    assert get_names(*generate_corpus(german, "german")) == ["Europäische Union", "Fußball"]
    chinese = ["看世界杯了|在世界杯上|的世界杯是", "买基金的|有基金了|卖基金吗"]
    assert get_names(*generate_corpus(chinese, "chinese")) == ["世界杯", "基金"]


def test_disjoint_phrases_form_union_name():
    name, _ = get_names(*generate_corpus(["the hockey|the baseball", "the mortgage"]))
    assert set(name.split(" & ")) == {"hockey", "baseball"}


def test_name_of_minority_is_widened_to_list():
    rare = "|".join(["the senator", "the budget", "the ballot", "the treaty", *"-+"])
    name, _ = get_names(*generate_corpus([rare, "the mortgage"], size=24))
    first, remainder = name.split(", ")
    assert len({first, *remainder.split(" & ")} & {"senator", "budget", "ballot", "treaty"}) == 3


def test_group_name_spans_its_children():
    topics = ["the hockey"] * 8 + ["the tennis"] + ["the mortgage"] * 4
    index, topic_indices = generate_corpus(topics)
    children = np.searchsorted([8, 9], topic_indices, side="right")
    assert get_names(index, children // 2)[0] == "hockey"
    assert get_names(index, children // 2, children=children)[0] == "hockey & tennis"


@pytest.mark.parametrize(
    ("variants", "expected"),
    [
        (["few-shot learning", "zero-shot learning"], {"few-shot learning", "zero-shot learning"}),
        (["late check-in"], {"late check-in"}),
        (["e-mail"], {"e-mail"}),
    ],
)
def test_names_do_not_split_hyphenated_compounds(variants, expected):
    topic = "|".join(map(wrap_in_templates, variants))
    index, clusters = generate_corpus([topic, "the learning", "the parcel"], size=24)
    assert set(get_names(index, clusters)[0].split(" & ")) <= expected
    phrases = set(map(" ".join, index.phrase_tokens.to_pylist()))
    assert not phrases & {"shot", "shot learning", "late check", "mail", "few", "zero"}


@pytest.mark.parametrize(
    "variants",
    [("wifi", "wi-fi"), ("login", "log-in"), ("color", "colour"), ("cafe", "café")],
)
def test_spelling_variants_are_not_listed_together(variants):
    topic = "|".join(f"the {variant}" for variant in variants)
    assert get_names(*generate_corpus([topic, "the parcel"]))[0] in variants


def test_names_exclude_boilerplate_and_custom_stop_words():
    topics = ["the invoice|the invoices", wrap_in_templates("Globex parcel")]
    signature = "\nSent from my Acme phone"
    index, clusters = generate_corpus(topics, suffix=signature, extra_stop_words=["globex"])
    actual = name_clusters(index, clusters, [0, 1])
    assert [naming.name.rstrip("s") for naming in actual] == ["invoice", "parcel"]
    assert not {"acme", "globex"} & set(str([naming.phrases for naming in actual]).lower().split())


def test_names_exclude_phrases_below_min_document_frequency():
    texts = ["Jane Roe called", "ask Jane Roe", "the parcel", "my parcel", "a late parcel"]
    assert get_names(build_index(texts), np.array([0, 0, 1, 1, 1])) == ["unnamed 1", "parcel"]


def test_names_differ_from_each_other_and_from_reserved_names():
    index, clusters = generate_corpus(
        map(wrap_in_templates, ["extra fee"] * 3 + ["lost parcel"] + ["refund"] * 9), size=6
    )
    actual = get_names(
        index, clusters, [0, 1, 2, 3, 20, 21], reserved_names=["Parcels lost", "unnamed 1"]
    )
    word_sets = [frozenset(name.replace("& ", "").split()) for name in actual]
    assert len({*word_sets, frozenset({"lost", "parcel"})}) == 7
    assert "extra fee" in actual[:3]
    assert actual[4:] == ["unnamed 2", "unnamed 3"]


def test_subclusters_are_contrasted_with_siblings():
    topics = ["the mortgage|the mortgage\nthe escrow", "the mortgage|the mortgage\nthe appraisal"]
    index, clusters = generate_corpus([*topics, *["the parcel"] * 8])
    assert name_clusters(index, clusters, [0])[0].terms[0] == "mortgage"
    actual = name_clusters(index, clusters, [0, 1], parents=clusters // 2)
    assert [naming.name for naming in actual] == ["escrow", "appraisal"]
    assert "mortgage" not in actual[0].terms[:3]


def test_general_subcluster_is_not_named_after_minority():
    texts = ["pizza, disappointment"] * 3 + ["pizza"] * 27 + ["pizza, delivery"] * 30
    index, clusters = build_index(texts + ["parcel"] * 60), np.arange(120) // 30
    assert get_names(index, clusters, [0, 1], parents=clusters // 2) == ["pizza", "delivery"]


def test_correctly_predicted_name_is_preferred_with_few_predictions():
    calls = []

    def predict_clusters(candidates):
        calls.append(candidates)
        return np.array([0 if name == "rate" else 1 for name in candidates])

    index, clusters = generate_corpus(
        [
            f"{wrap_in_templates('exchange rate')}|the rate|my rate|a rate",
            wrap_in_templates("lost parcel"),
        ]
    )
    assert get_names(index, clusters) == ["exchange rate", "lost parcel"]
    assert get_names(index, clusters, predict_clusters=predict_clusters) == ["rate", "lost parcel"]
    assert calls[0] == ["exchange rate", "lost parcel"]
    assert not any("parcel" in name for call in calls[1:] for name in call)


def test_name_with_highest_embedding_similarity_is_preferred():
    def score_similarity(candidates):
        return np.array([[0.9 if name == "lost my phone" else 0.3, 0.5] for name in candidates])

    index, clusters = generate_corpus(
        [f"{wrap_in_templates('phone')}|{wrap_in_templates('lost my phone')}", "the parcel"],
        size=24,
    )
    assert get_names(index, clusters)[0] == "phone"
    assert get_names(index, clusters, score_similarity=score_similarity)[0] == "lost my phone"


def test_names_drop_auxiliaries_and_preserve_acronyms():
    declined = "my top up was declined|a top up got declined|why top up is declined"
    swallowed = "the ATM has swallowed it|an ATM is swallowing|my ATM had swallowed it"
    others = "the top up", "it declined", "the ATM", "it swallowed", wrap_in_templates("how long")
    actual = get_names(*generate_corpus([declined, swallowed, *others]))
    assert (actual[0], actual[1], actual[-1]) == ("top up declined", "ATM swallowed", "how long")


def test_negated_word_is_distinct_from_plain_word():
    topics = [
        wrap_in_templates("working") + "|so working, the parcel",
        wrap_in_templates("not working"),
    ]
    assert get_names(*generate_corpus(topics)) == ["working", "not working"]


def test_cooccurring_phrases_form_intersection_name():
    topics = "the parcel\nthe customs", "the parcel", "the customs"
    assert set(get_names(*generate_corpus(topics))[0].split(": ")) == {"parcel", "customs"}


def test_word_with_higher_term_frequency_is_preferred():
    variants = zip(
        *(wrap_in_templates(word).split("|") for word in ("banjo", "guitar")), strict=True
    )
    topic = "|".join(f"{rare}\n{repeated}, guitar" for rare, repeated in variants)
    assert get_names(*generate_corpus([topic, "the parcel"]))[0].startswith("guitar")


def test_count_matrix_clusters_are_named_by_terms():
    counts = csr_array(np.array([[3.0, 0, 1], [2, 0, 1], [0, 4, 1], [0, 1, 1], [9, 9, 9]]))
    index = build_phrase_index(None, counts, ["jazz", "heavy metal", "music"], None)
    actual = name_clusters(index, np.array([0, 0, 1, 1, -1]), [1, 0])
    assert actual == [("heavy metal", ["heavy metal"], []), ("jazz", ["jazz"], [])]


@pytest.mark.parametrize("seed", range(8))
def test_random_clusters_get_distinct_names(seed):
    rng = np.random.default_rng(seed)
    tokens = [*NOISE.split(), "\n"]
    texts = [" ".join(rng.choice(tokens, rng.integers(0, 2 + seed))) for _ in range(1 + 9 * seed)]
    actual = get_names(build_index(texts), rng.integers(-1, 6, len(texts)), range(6))
    assert len({name.casefold() for name in actual if name.strip()}) == 6
