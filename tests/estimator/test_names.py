"""Names and their coverage, through the estimator."""

from tiny_encoder import SYNONYMS, write_tiny_encoder

from docprism import DocumentClusterer
from support import TOPICS, generate_documents


def test_one_word_answers_are_named_by_their_own_words(tmp_path):
    words = [word for topic in TOPICS for word in f"{TOPICS[topic]} {SYNONYMS[topic]}".split()]
    clusterer = DocumentClusterer(3, embeddings=write_tiny_encoder(tmp_path), n_jobs=1).fit(words)
    labels = dict(zip(words, clusterer.labels_, strict=True))
    for cluster in clusterer.clusters_.to_pylist():
        parts = cluster["name"].replace(" & ", ", ").split(", ")
        assert [labels[part] for part in parts] == [cluster["label"]] * 3
        assert cluster["coverage"] == round(3 / cluster["size"], 3)


def test_coverage_follows_a_rename():
    texts = [text for _, text in generate_documents()]
    clusterer = DocumentClusterer(3, embeddings="none", n_jobs=1).fit(texts)
    members = [
        text.split() for text, label in zip(texts, clusterer.labels_, strict=True) if not label
    ]
    word = members[0][0]
    clusterer.rename(0, f"{word} & zebra").rename(1, "zebra")
    coverages = {row["cluster"]: row["coverage"] for row in clusterer.table("clusters").to_pylist()}
    assert coverages[1] == round(sum(word in words for words in members) / len(members), 3)
    assert coverages[2] == 0


def test_group_name_repeats_no_cluster_name():
    texts = [text for _, text in generate_documents()]
    clusterer = DocumentClusterer(3, embeddings="none", n_jobs=1).fit(texts).regroup([0], "new")
    clusters = clusterer.clusters_.to_pydict()
    assert any(clusters["group_name"])
    assert not set(clusters["group_name"]) & set(clusters["name"])
