import numpy as np
import pytest
from planted import build_features, generate_texts, make_topic_words

from docprism.cluster.outliers import fit_outlier_detector
from support import generate_documents

parametrize_embedded = pytest.mark.parametrize("embedded", [False, True])


def make_corpus(count, seed=0):
    return [text for _, text in generate_documents(count, seed)], np.arange(count) % 3


@parametrize_embedded
def test_compact_corpus_has_almost_no_outliers(embedded):
    rng = np.random.default_rng(0)
    texts = [
        text
        for name in "abc"
        for text in generate_texts(rng, 100, make_topic_words(name), make_topic_words("all", 4))
    ]
    features = build_features(texts, embedded)
    detector = fit_outlier_detector(features, np.repeat([0, 1, 2], 100), 0.6)
    assert detector.detect_outliers(features).mean() <= 0.01


@parametrize_embedded
def test_detector_flags_only_out_of_distribution_documents(embedded):
    (texts, labels), (inliers, _) = make_corpus(150), make_corpus(300, seed=1)
    detector = fit_outlier_detector(build_features(texts, embedded), labels, 0.6)
    outliers = ["der hund bellt", "", "market minister sworn president election"]
    is_outlier = detector.detect_outliers(
        build_features([*inliers, *outliers], embedded, training_texts=texts)
    )
    assert is_outlier[: len(inliers)].mean() < 0.05
    assert is_outlier[len(inliers) :].all()


def test_detector_flags_document_with_mostly_unknown_terms():
    rng = np.random.default_rng(0)
    texts = generate_texts(rng, 40, ["brand", "new"], make_topic_words("a", 2), length=(2, 5))
    texts += generate_texts(rng, 200, make_topic_words("b", 80), length=(2, 9))
    detector = fit_outlier_detector(build_features(texts), np.repeat([0, 1], [40, 200]), 0)
    queries = build_features(["brand new president sworn", "brand new"], training_texts=texts)
    assert detector.detect_outliers(queries).tolist() == [True, False]


@parametrize_embedded
@pytest.mark.parametrize("outlier_labels", [(0, 0, 1), (3, 3, 4)])
def test_detector_flags_outliers_in_training_data(embedded, outlier_labels):
    texts, labels = make_corpus(45)
    features = build_features([*texts, "zebra yak", "zebra yak okapi", "quasar"], embedded)
    is_outlier = fit_outlier_detector(features, np.r_[labels, outlier_labels], 0.6).detect_outliers(
        features
    )
    assert is_outlier[45:].all()
    assert is_outlier[:45].sum() <= 2


@parametrize_embedded
def test_outlier_rate_follows_contamination(embedded):
    texts, labels = make_corpus(120)
    texts += generate_texts(
        np.random.default_rng(0), 40, make_topic_words("rare", 400), length=(5, 9)
    )
    features = build_features(texts, embedded)
    is_outlier = fit_outlier_detector(features, np.r_[labels, labels[:40]], 0.6).detect_outliers(
        features
    )
    assert is_outlier[120:].mean() > 0.9
    assert is_outlier[:120].mean() < 0.05


@parametrize_embedded
def test_dispersed_cluster_beside_near_duplicates_is_not_flagged(embedded):
    rng = np.random.default_rng(0)
    texts = [
        " ".join([*make_topic_words(name, 20), f"n{index}"]) for name in "ab" for index in range(60)
    ]
    features = build_features(
        texts + generate_texts(rng, 70, make_topic_words("free", 60)), embedded
    )
    detector = fit_outlier_detector(features, np.repeat([0, 1, 2], [60, 60, 70]), 0.6)
    assert detector.detect_outliers(features).mean() < 0.03


def test_unembedded_document_is_scored_by_terms_in_any_batch():
    texts, labels = make_corpus(90)
    features = build_features(texts, embedded=True)
    features.embeddings[60:] = 0
    detector, term_detector = (
        fit_outlier_detector(features, labels, weight) for weight in (0.6, 0)
    )
    queries = build_features(
        [*make_corpus(20, seed=1)[0], *["zebra yak"] * 4], embedded=True, training_texts=texts
    )
    queries.embeddings[::2] = 0
    batch_result = detector.detect_outliers(queries)
    assert batch_result.tolist() == [
        detector.detect_outliers(queries.select_rows([index]))[0] for index in range(24)
    ]
    assert batch_result[::2].tolist() == term_detector.detect_outliers(queries)[::2].tolist()
    assert batch_result[20:].all()


@parametrize_embedded
@pytest.mark.parametrize("labels", [[0, 0], [0, 1], [0, 1, 2, 0, 1, 2], [0, 0, 0, -1], [5] * 9])
def test_tiny_corpus_has_no_outliers(embedded, labels):
    texts = [f"common w{label} w{label}x" for label in labels]
    features, labels = build_features(texts, embedded), np.array(labels)
    detector = fit_outlier_detector(features, labels, 0.6)
    assert not detector.detect_outliers(features)[labels >= 0].any()
    assert detector.detect_outliers(build_features([""], embedded, training_texts=texts)).all()


@pytest.mark.parametrize("embedded", [False, True])
def test_detect_inliers_accepts_new_topic_and_rejects_noise(embedded):
    rng = np.random.default_rng(0)
    fitted_texts = [
        text for name in "ab" for text in generate_texts(rng, 40, make_topic_words(name))
    ]
    detector = fit_outlier_detector(
        build_features(fitted_texts, embedded), np.arange(80) // 40, 0.5
    )
    new_topic, noise = (
        generate_texts(rng, 10, make_topic_words("new")),
        generate_texts(rng, 10, make_topic_words("any", 400)),
    )
    assert detector.detect_inliers(build_features(new_topic, embedded)).all()
    assert not detector.detect_inliers(build_features(noise, embedded)).any()


def test_detector_flags_mean_of_multi_topic_cluster():
    rng = np.random.default_rng(0)
    texts = [
        text
        for _ in range(20)
        for topic_index in range(12)
        for text in generate_texts(rng, 1, make_topic_words(f"t{topic_index}"))
    ]
    detector = fit_outlier_detector(
        build_features(texts, embedded=True), np.zeros(len(texts), int), 0.5
    )
    # Terms from every topic give a document near the cluster mean but far from all members.
    mixed_text = " ".join(
        word for topic_index in range(12) for word in make_topic_words(f"t{topic_index}", 2)
    )
    queries = build_features([mixed_text, texts[0]], True, texts)
    assert detector.detect_outliers(queries).tolist() == [True, False]
