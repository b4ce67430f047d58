"""The user's categories and examples, on planted topics, through the estimator."""

import numpy as np
import pandas as pd
import pytest
from planted import embed_texts, generate_texts, make_topic_words
from scipy.stats import binomtest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score

from docprism import DocumentClusterer
from docprism.cluster.model.edits import Adopt, EditLog, Learn, parse_edits

FILLER = make_topic_words("z", 6)


class Encoder:
    encode = staticmethod(embed_texts)


def generate_corpus(sizes, seed=0):
    """Return texts and the topic of each. `sizes` maps a topic's prefix to its text count."""
    rng = np.random.default_rng(seed)
    texts = [
        text
        for topic, size in sizes.items()
        for text in generate_texts(rng, size, make_topic_words(topic), FILLER)
    ]
    return texts, np.repeat(list(sizes), list(sizes.values()))


def define_category(topic):
    return {"name": topic.upper(), "keywords": make_topic_words(topic)[:3]}


def fit(texts, examples=None, embeddings="none", **params):
    return DocumentClusterer(embeddings=embeddings, n_jobs=1, **params).fit(
        texts, examples=examples
    )


def get_names(model):
    return np.array(model.assignments_["cluster_name"].to_pylist())


def mark_examples(topics, known_topics, count):
    """Return the upper-case topic of the first `count` texts of each of `known_topics`."""
    examples = [None] * len(topics)
    for topic in known_topics:
        for row in np.flatnonzero(topics == topic)[:count]:
            examples[row] = topic.upper()
    return examples


TEXTS, TOPICS = generate_corpus(dict.fromkeys("abcd", 40))


@pytest.mark.parametrize("embeddings", ["none", Encoder()])
def test_categories_keep_their_order_and_the_rest_forms_new_clusters(embeddings):
    model = fit(TEXTS, embeddings=embeddings, categories=list(map(define_category, "cxa")))
    assert adjusted_rand_score(TOPICS, model.labels_) == 1
    assert (set(model.labels_[TOPICS == "c"]), set(model.labels_[TOPICS == "a"])) == ({0}, {2})
    table = model.table("categories")
    assert table["name"].to_pylist() == ["C", "X", "A"]
    assert table["size"].to_pylist() == [40, 0, 40]
    assert model.n_clusters_ == 5
    assert np.array_equal(model.predict(TEXTS), model.labels_)
    assert model.predict_proba(TEXTS)[:, 1].max() < 1e-9


def test_without_discovery_every_text_gets_a_category():
    categories = list(map(define_category, "abx"))
    model = fit(TEXTS, categories=categories, discover_clusters=False)
    assert set(model.labels_) == {0, 1}
    assert set(model.labels_[TOPICS == "b"]) == {1}
    assert np.array_equal(fit(TEXTS, categories=categories, n_clusters=3).labels_, model.labels_)


@pytest.mark.parametrize("n_clusters", [3, 4, 5])
def test_requested_k_includes_the_categories(n_clusters):
    model = fit(TEXTS, categories=list(map(define_category, "ab")), n_clusters=n_clusters)
    assert set(model.labels_) == set(range(n_clusters))
    assert set(model.labels_[np.isin(TOPICS, ["a", "b"])]) == {0, 1}


def test_a_dominant_category_stays_whole_and_has_subclusters():
    rng, parts = np.random.default_rng(1), "pqrs"
    dominant = [
        text
        for part in parts
        for text in generate_texts(rng, 45, make_topic_words("a", 6), make_topic_words(part))
    ]
    others, topics = generate_corpus(dict.fromkeys("bcd", 20))
    model = fit(dominant + others, categories=list(map(define_category, "abcd")))
    assert get_names(model).tolist() == ["A"] * 180 + [topic.upper() for topic in topics]
    subclusters = model.assignments_["subcluster"].to_pylist()[:180]
    assert adjusted_rand_score(np.repeat(list(parts), 45), subclusters) > 0.95


def test_examples_alone_classify_and_keep_their_category():
    examples = mark_examples(TOPICS, "abc", 6)
    examples[39] = "b "  # a text on the topic a, in another spelling
    model = fit(TEXTS, examples)
    assert model.table("categories")["name"].to_pylist() == ["A", "B", "C"]
    expected = np.repeat([0, 1, 2, 3], 40)
    expected[39] = 1
    assert np.array_equal(model.labels_, expected)
    first, second, _ = model.table("categories").to_pylist()
    assert (first["examples"], first["recall"], first["precision"]) == (6, 1, round(6 / 7, 3))
    interval = binomtest(6, 7).proportion_ci(method="wilson")
    assert (second["recall_low"], second["recall_high"]) == pytest.approx(interval, abs=1e-3)


def test_cross_validation_exposes_arbitrary_categories():
    rng = np.random.default_rng(0)
    examples = [rng.choice(["P", "Q"]) if row % 2 else None for row in range(len(TEXTS))]
    table = fit(TEXTS, examples, discover_clusters=False).table("categories").to_pandas()
    assert 0.3 < np.average(table.recall, weights=table.examples) < 0.7


def test_categories_for_the_same_texts_overlap():
    examples = mark_examples(TOPICS, "bcd", 5)
    examples[:24] = ["A1", "A2"] * 12
    table = fit(TEXTS, examples).table("categories")
    assert table["overlaps"].to_pylist() == ["A2", "A1", None, None, None]


def test_row_order_changes_nothing_and_examples_count_above_the_sample():
    examples, order = mark_examples(TOPICS, "abcd", 2), np.random.default_rng(0).permutation(160)
    model = fit(TEXTS, examples, recipe={"sample": 60})
    shuffled = fit([TEXTS[row] for row in order], np.array(examples)[order], recipe={"sample": 60})
    assert np.array_equal(model.labels_[order], shuffled.labels_)
    assert get_names(model).tolist() == [topic.upper() for topic in TOPICS]


def test_frame_gives_categories_groups_and_examples_and_labels_only_score():
    labels = TOPICS.copy()
    examples = mark_examples(TOPICS, "ab", 5)
    labels[:5] = "wrong"  # the examples, which no score may count
    frame = pd.DataFrame({"text": TEXTS, "code": examples, "label": labels})
    codebook = pd.DataFrame(
        {"Name": list("BACD"), "Keywords": [None, None, "cw0; cw1", "dw0"], "Group": list("ghg ")}
    )
    model = fit(frame, categories=codebook, example_column="code")
    assert np.array_equal(model.labels_, np.repeat([1, 0, 2, 3], 40))
    assert model.table("categories")["group_name"].to_pylist() == ["g", "h", "g", None]
    scores = model._fit_state.overview["scores"]
    assert (scores["labelled"], scores["nmi"]) == (150, pytest.approx(1))


def test_count_matrix_takes_keywords_from_its_feature_names():
    vectorizer = CountVectorizer()
    counts = vectorizer.fit_transform(TEXTS)
    model = DocumentClusterer(categories={"D": ["dw0", "dw1"]}, n_jobs=1)
    model.fit(counts, feature_names=vectorizer.get_feature_names_out())
    assert np.array_equal(model.labels_ == 0, TOPICS == "d")


@pytest.mark.parametrize(
    ("params", "examples", "message"),
    [
        ({"categories": ["Fees", "Cards", " fees"]}, None, "'fees' is in both entry 1 .* entry 3"),
        ({"categories": ["Fees", " "]}, None, "entry 2 of 'categories' has no name"),
        ({"categories": ["aw0", "bw0"], "n_clusters": 1}, None, "1 clusters .* 2 categories"),
        ({"categories": ["aw0"], "n_clusters": 3, "discover_clusters": False}, None, "is false"),
        ({"categories": ["Fees"]}, ["Fess", *[None] * 159], "'1' .* 'Fess'.* mean 'Fees'"),
        ({"categories": ["Fees"]}, None, "no word of the categories"),
        ({"categories": ["aw0"], "recipe": "paper"}, None, "finish: refine"),
        ({"example_column": "code"}, None, "needs a table"),
        ({}, [None] * 160, "no document has a category"),
        ({}, ["A"], "each of the 160 documents"),
    ],
)
def test_mistakes_are_named(params, examples, message):
    with pytest.raises(ValueError, match=message):
        fit(TEXTS, examples, **params)


def test_identical_examples_take_the_majority_with_a_warning():
    examples = [*mark_examples(TOPICS, "abcd", 3), "B", "B"]
    with pytest.warns(UserWarning, match="changed 1"):
        model = fit([*TEXTS, TEXTS[0], TEXTS[0]], examples)
    assert model.labels_[[0, 1, 160, 161]].tolist() == [1, 0, 1, 1]


@pytest.mark.parametrize("embeddings", ["none", Encoder()])
def test_ten_corrections_move_the_texts_like_them(embeddings, tmp_path):
    def generate_misfiled(seed, count):
        words = make_topic_words("a", 6), make_topic_words("m")
        return generate_texts(np.random.default_rng(seed), count, *words)

    texts, topics = generate_corpus({"a": 120, "b": 60})
    categories = [define_category("a"), define_category("b")]
    model = fit(
        generate_misfiled(0, 110) + texts, None, embeddings, categories=categories, n_clusters=2
    )
    before = model.labels_
    assert set(before[:110]) == {0}
    model.move(range(10), 1).move(200, 0).learn()
    assert np.count_nonzero(model.labels_[:110] == 1) >= 105
    assert np.array_equal(model.labels_[110:], topics == "b")
    assert model._fit_state.edits[-1] == Learn(np.count_nonzero(model.labels_ != before) - 10)
    assert not set(map(str, range(1, 11))) & set(model.table("review")["id"].to_pylist())

    model.save(tmp_path / "model.parquet")
    loaded = DocumentClusterer.load(tmp_path / "model.parquet", Encoder())
    assert np.mean(loaded.predict(generate_misfiled(1, 40)) == 1) > 0.9
    with pytest.raises(ValueError, match="no new move"):
        model.learn()
    assert np.array_equal(model.undo(3).labels_, before)


def test_name_that_resembles_every_text_takes_only_its_own():
    names = [" ".join(make_topic_words(topic)[:3]) for topic in "abcd"]
    names[0] += " " + " ".join(FILLER)
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.permutation(text.split() + FILLER * 2)) for text in TEXTS]
    model = fit(texts, embeddings=Encoder(), categories=names, discover_clusters=False)
    assert np.array_equal(model.labels_, np.repeat(range(4), 40))


def test_review_lists_the_ambiguous_texts_first():
    mixed = generate_texts(np.random.default_rng(0), 10, *map(make_topic_words, "ab"))
    review = fit(mixed + TEXTS, categories=list(map(define_category, "abcd"))).table("review")
    assert sum(int(name) <= 10 for name in review["id"].to_pylist()[:10]) >= 6


def generate_next_month(seed):
    """Return old topics, of which every eighth text has a new term, and a wholly new topic."""
    texts, _ = generate_corpus(dict.fromkeys("abcd", 40), seed)
    texts = [
        f"{text} covid" if row % 8 == 0 else f"{text} january" if row % 8 == 1 else text
        for row, text in enumerate(texts)
    ]
    return texts + generate_texts(np.random.default_rng(seed), 30, make_topic_words("n"))


def test_themes_are_proposed_and_adopted(tmp_path):
    fit(TEXTS, categories=list(map(define_category, "abcd"))).save(tmp_path / "first.parquet")
    model = fit(generate_next_month(1), model=tmp_path / "first.parquet")
    themes = model.table("themes")
    assert themes["size"].to_pylist() == [30, 20]
    assert themes["name"][1].as_py() == "covid"
    old_labels = np.repeat([0, 1, 2, 3], 40)
    expected = np.append(np.where(np.arange(160) % 8, old_labels, 4), [5] * 30)
    model.adopt(2, "Pandemic").adopt(1)
    assert np.array_equal(model.labels_, expected)
    model.undo(2).adopt(1).adopt(1, "Pandemic")  # the first adoption renumbers the themes
    assert np.array_equal(model.labels_[160:], [4] * 30)
    assert np.array_equal(np.flatnonzero(model.labels_ == 5), range(0, 160, 8))
    model.undo(2).adopt(2, "Pandemic").adopt(1)
    assert np.array_equal(model.labels_, expected)
    assert not model.outliers_[160:].any()
    assert not len(model.table("themes"))

    model.save(tmp_path / "second.parquet")
    later = fit(generate_next_month(2), model=tmp_path / "second.parquet")
    assert np.mean(later.labels_ == expected) > 0.97
    assert get_names(later)[0] == "Pandemic"
    with pytest.raises(ValueError, match="no theme 1"):
        later.adopt(1)


def test_new_edits_survive_their_file():
    log = EditLog("f", [Learn(), Learn(0), Adopt(2), Adopt(1, "a = b", 2**64 - 1)])
    assert parse_edits(str(log).splitlines()) == log
