"""The estimator and the workflow are two drivers of one pipeline, and give the same clusters."""

import numpy as np
import pyarrow as pa
import pytest
from tiny_encoder import SYNONYMS, write_tiny_encoder

import docprism
from support import (
    assert_assigned_as_stored,
    count_jobs_by_rule,
    generate_documents,
    make_rare_word,
    read_csv,
    read_parquet,
    run_docprism,
    run_snakemake,
    write_csv,
)

SAMPLE_SIZE = 80
RECIPE = {"name": "sampled", "base": "recommended", "sample": SAMPLE_SIZE}
# Weak topics, so that any difference between the drivers would move a document.
TEXTS = [
    f"{text} {make_rare_word(index // 2)}"
    for index, (_, text) in enumerate(generate_documents(170, focus=0.45))
]
SMALL_TEXTS, LARGE_TEXTS = [*TEXTS[:60], "", TEXTS[0]], [*TEXTS, "", TEXTS[0]]
CASES = {
    "few-given": (SMALL_TEXTS, 4, False, "all"),
    "few-auto-meaning": (SMALL_TEXTS, "auto", True, "all"),
    "many-auto": (LARGE_TEXTS, "auto", False, "all"),
    "many-given-budget": (LARGE_TEXTS, 4, True, 1),
}


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("drivers")


@pytest.fixture(scope="module")
def encoder(directory):
    return write_tiny_encoder(directory / "encoder")


@pytest.fixture(scope="module")
def config(directory, encoder):
    collections = {
        name: {
            "path": write_csv(directory / f"{name}.csv", ["id", "text"], enumerate(texts, 1)),
            "clusters": k if k == "auto" else [k],
            "embeddings": encoder if is_embedded else "none",
            "embedding_budget": budget,
        }
        for name, (texts, k, is_embedded, budget) in CASES.items()
    }
    config = {"collections": collections, "recipes": [RECIPE], "shard_megabytes": 0.008, "seed": 3}
    run_snakemake(directory, config, *(f"results/{name}/assignments.csv" for name in CASES))
    return config


def fit_case(name, encoder, order=slice(None), **options):
    """Return the estimator fitted to the texts of the case `name`, indexed by `order`."""
    texts, k, is_embedded, budget = CASES[name]
    options |= {"embeddings": encoder if is_embedded else "none", "embedding_budget": budget}
    return docprism.DocumentClusterer(k, recipe=RECIPE, random_state=3, **options).fit(texts[order])


@pytest.mark.parametrize("name", CASES)
def test_estimator_and_workflow_give_identical_assignments(directory, config, encoder, name):
    clusterer = fit_case(name, encoder)
    assert clusterer.n_clusters_ > 1
    assert (clusterer.meaning_weight_ > 0) == CASES[name][2]
    stored = read_parquet(directory / f"results/{name}/assignments.parquet")
    assert clusterer.assignments_.drop_columns("label").to_pylist() == stored
    assigned = docprism.load(directory / "results" / name).assign(CASES[name][0])
    assert assigned.to_pylist() == stored


@pytest.mark.parametrize("name", CASES)
def test_assignments_are_independent_of_row_order_and_thread_count(encoder, name):
    forward, backward = (
        fit_case(name, encoder, n_jobs=2),
        fit_case(name, encoder, np.s_[::-1], n_jobs=1),
    )
    columns = ["cluster", "probability", "cluster_name", "subcluster", "outlier"]
    rows = [clusterer.assignments_.select(columns).to_pylist() for clusterer in (forward, backward)]
    assert rows[0] == rows[1][::-1]


@pytest.mark.long
@pytest.mark.parametrize("is_embedded", [False, True])
def test_drivers_agree_on_categories_through_corrections(tmp_path, encoder, is_embedded):
    topics = [topic for topic, _ in generate_documents(170)]
    codes = [topic if topic != "sky" and index < 15 else "" for index, topic in enumerate(topics)]
    frame = pa.table({"id": list(map(str, range(170))), "text": TEXTS, "Code": codes})
    keys = {
        "categories": write_csv(
            tmp_path / "codebook.csv",
            ["name", "keywords"],
            [["sea", "harbour"], ["=1+1", ""], ["farm", "barn; wheat"]],
        ),
        "example_column": "code",
        "embeddings": encoder if is_embedded else "none",
        "embedding_budget": 1,
    }
    path = write_csv(
        tmp_path / "a.csv", frame.column_names, zip(*frame.to_pydict().values(), strict=True)
    )
    config = {"collections": {"a": {"path": path, **keys}}, "recipes": [RECIPE]}
    run_snakemake(tmp_path, config | {"shard_megabytes": 0.008, "repeats": 2})
    clusterer = docprism.DocumentClusterer(recipe=RECIPE, **keys).fit(frame)
    results = tmp_path / "results/a"

    def assert_drivers_agree():
        stored = read_parquet(results / "assignments.parquet")
        assert clusterer.assignments_.drop_columns("label").to_pylist() == stored
        assert_assigned_as_stored(run_docprism("assign", results, path).stdout, results)

    assert_drivers_agree()
    assert np.mean(clusterer.labels_ == [{"sea": 0, "farm": 2}.get(t, 3) for t in topics]) > 0.6
    categories = read_csv(results / "categories.csv")
    assert [(row["name"], row["examples"]) for row in categories] == [
        *(("sea", "5"), ("'=1+1", ""), ("farm", "5")),
    ]

    before, rows = clusterer.merge(0, 3).labels_, np.flatnonzero(np.array(topics) == "sky")[:10]
    moves = [f"--move={row}=2" for row in rows]
    output = run_docprism("edit", results, "--merge=1,4", *moves, "--learn").output
    follower_count = np.count_nonzero(clusterer.move(rows, 1).learn().labels_ != before) - 10
    assert follower_count > 0
    assert f"followed your moves: {follower_count}." in output
    assert_drivers_agree()


@pytest.mark.long
def test_codebook_is_tracked_and_its_mistakes_stop_the_run(tmp_path):
    path, codebook = write_csv(tmp_path / "a.csv", ["text"], zip(TEXTS)), tmp_path / "names.txt"
    arguments = "run", path, "--categories", codebook, "-o", tmp_path
    for names in ["harbour", "barn"], ["comet", "harbour"]:
        codebook.write_text("\n".join(names))
        run_docprism(*arguments)
        assert [row["name"] for row in read_csv(tmp_path / "results/a/categories.csv")] == names
    assert "there are 2 categories" in run_docprism(*arguments, "-k", 1, succeeds=False).output
    codebook.write_text("comet\nComet")
    assert "row 1 and row 2" in run_docprism(*arguments, succeeds=False).output


def test_workflow_model_above_its_budget_embeds_new_documents(directory, config):
    texts = [word for words in SYNONYMS.values() for word in words.split()]
    assert (
        not docprism.load(directory / "results/many-given-budget")
        .assign(texts)["cluster"]
        .null_count
    )


def test_changing_k_does_not_rerun_counting_or_embedding(directory, config):
    name = "many-given-budget"
    collections = config["collections"] | {name: config["collections"][name] | {"clusters": [3]}}
    target = f"results/{name}/assignments.csv"
    jobs = count_jobs_by_rule(
        run_snakemake(directory, config | {"collections": collections}, target, "--dry-run")
    )
    assert jobs["model"] == 1
    assert not {"read", "count_shard", "embed", "training"} & set(jobs)


def test_stored_model_assigns_unseen_terms_by_embedding(tmp_path, encoder):
    labels, texts = zip(*generate_documents(90), strict=True)
    clusterer = docprism.DocumentClusterer(3, embeddings=encoder).fit(list(texts))
    clusterer.save(tmp_path / "model.parquet")
    assignments = docprism.load(tmp_path / "model.parquet", encoder).assign(list(SYNONYMS.values()))
    expected = [clusterer.labels_[labels.index(topic)] + 1 for topic in SYNONYMS]
    assert assignments["cluster"].to_pylist() == expected
    other_encoder = write_tiny_encoder(tmp_path / "other", seed=1)
    with pytest.raises(docprism.errors.DocprismError, match="the encoder differs"):
        docprism.load(tmp_path / "model.parquet", other_encoder).assign(["ocean"])


def test_fit_above_budget_embeds_a_sample_and_assigns_all_documents():
    class RecordingEncoder:
        def __init__(self):
            self.encoded_texts = set()

        def encode(self, texts):
            self.encoded_texts |= set(texts)
            return [[1 + text.count(word) for word in ("barn", "reef", "comet")] for text in texts]

    labels, texts = zip(*generate_documents(300, focus=0.9), strict=True)
    clusterer = docprism.DocumentClusterer(3, embeddings=RecordingEncoder(), embedding_budget=3000)
    clusterer.fit(pa.array(texts))
    assert 100 <= len(clusterer.embeddings.encoded_texts & set(texts)) < 200
    assert len(set(zip(labels, clusterer.labels_, strict=True))) == 3
