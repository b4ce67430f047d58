"""End-to-end studies: replicates, external partitions and the embedding view."""

import shutil
from statistics import fmean

import numpy as np
import pytest
from planted import embed_texts
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import normalized_mutual_info_score
from tiny_encoder import write_tiny_encoder

from docprism import DocumentClusterer
from docprism.config.resolution import resolve_config
from docprism.decomposition.topics.axes import ItemMatrix
from docprism.errors import DocprismError
from docprism.storage.serialization import read_value
from docprism.workflow.plan.run_plan import RunPlan
from support import (
    TOPICS,
    generate_documents,
    read_csv,
    read_parquet,
    run_process,
    run_snakemake,
    write_csv,
)

pytestmark = pytest.mark.long

PAIRS = generate_documents(90, focus=0.25)  # noisy enough that seeds give different clusters
LABELS, TEXTS = map(list, zip(*PAIRS, strict=True))
EMBEDDING_RECIPE = {"name": "emb", "base": "recommended", "view": "meaning", "finish": "best"}
RANDOM_PARTITIONS = np.random.default_rng(0).integers(-1, 3, (2, 90))


def compute_reference_nmi(first, second):
    return normalized_mutual_info_score(first, second, average_method="geometric")


def write_corpus(path, pairs=PAIRS):
    return write_csv(
        path, ["id", "label", "text"], [(index, *pair) for index, pair in enumerate(pairs)]
    )


def read_table_rows(results, name, **filters):
    rows = read_csv(results / "tables" / name)
    return [row for row in rows if all(row[key] == value for key, value in filters.items())]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    directory = tmp_path_factory.mktemp("study")
    encoder = write_tiny_encoder(directory / "encoder")
    random_rows = [
        (index, cluster, repeat)
        for repeat in (0, 1)
        for index, cluster in enumerate(RANDOM_PARTITIONS[repeat])
    ]
    partitions = {
        "rival_1": write_csv(directory / "rival.csv", ["id", "cluster", "repeat"], random_rows),
        "truth": write_csv(directory / "truth.csv", ["id", "cluster"], [*enumerate(LABELS)][::-1]),
        "short": write_csv(directory / "short.csv", ["id", "cluster"], [*enumerate(LABELS)][:50]),
    }
    collection_config = {"path": write_corpus(directory / "t.csv"), "partitions": partitions}
    config = {
        "collections": {"c": collection_config}
        | dict.fromkeys("de", collection_config | {"clusters": []}),
        "embeddings": encoder,
        "recipes": ["recommended", EMBEDDING_RECIPE],
        "dims": [3],
        "clusters": [5],
        "seeds": 2,
        "repeats": 2,
        "seed": 4,
    }
    run_snakemake(directory, config)
    return directory / "results", encoder


@pytest.mark.filterwarnings("ignore:these documents form groups")
def test_final_clustering_replicates_match_estimator_with_consecutive_seeds(study):
    results, encoder = study
    estimator_labels = [
        DocumentClusterer(5, embeddings=encoder, random_state=seed, n_jobs=1).fit(TEXTS).labels_
        for seed in (4, 5)
    ]
    assigned = [int(row["cluster"]) - 1 for row in read_csv(results / "c/assignments.csv")]
    assert assigned == estimator_labels[0].tolist()
    expected = [compute_reference_nmi(LABELS, labels) for labels in estimator_labels]
    assert abs(expected[0] - expected[1]) > 1e-6
    replicates = read_table_rows(results, "replicates.csv", method="answer")
    assert [float(row["nmi"]) for row in replicates] == pytest.approx(expected)
    [row] = read_table_rows(results, "ranking.csv", method="answer")
    assert list(row)[:6] == ["collection", "recipe", "method", "nmi", "ci_low", "ci_high"]
    assert float(row["ci_low"]) < float(row["nmi"]) == pytest.approx(fmean(expected))


def test_partitions_appear_in_tables_findings_and_figures(study):
    results, _ = study
    rows = {row["method"]: row for row in read_table_rows(results, "ranking.csv", collection="c")}
    assert float(rows["rival_1"]["nmi"]) == pytest.approx(
        fmean(compute_reference_nmi(LABELS, partition) for partition in RANDOM_PARTITIONS)
    )
    assert [rows["truth"][key] for key in ("rank", "standing", "ci_low")] == ["1.0", "best", ""]
    assert rows["short"]["unassigned"] == "40"
    assert len(read_table_rows(results, "ranking-pairs.csv", collection="c")) == 15
    for name in "summary.txt", "report.html", "tables/findings.md":
        content = (results / name).read_text()
        assert "partition short lacks 40" in content
        assert "emb: LSA" in content
    assert "Friedman's test finds a difference" in (results / "tables/ranking.md").read_text()
    assert "Means of 2 repeats" in (results / "tables/nmi.tex").read_text()
    for name in "ranking", "critical-difference":
        assert (results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_tables_compile_without_packages(study, tmp_path):
    tables = [(study[0] / f"tables/{name}.tex").read_text() for name in ("nmi", "ranking")]
    (tmp_path / "paper.tex").write_text(
        "\n".join([r"\documentclass{article}\begin{document}", *tables, r"\end{document}"])
    )
    process = run_process(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path)
    assert "Output written on paper.pdf" in process.stdout


@pytest.fixture(scope="module")
def best_run_workflows(tmp_path_factory):
    """Workflow runs for each kind of projection that cannot transform a new document."""
    root, pairs = tmp_path_factory.mktemp("finished"), generate_documents(90)
    vectors = embed_texts([text for _, text in pairs]).astype(float)
    np.save(root / "own.npy", vectors)
    collection_config = {
        "path": write_corpus(root / "t.csv", pairs),
        "vectors": {"own": str(root / "own.npy")},
    }
    best_run_recipe = {"name": "plain", "finish": "best"}
    common_config = {"dims": [3], "clusters": [3], "seeds": 3, "repeats": 2}
    for name, collection, recipes, method in (
        ("nmf", {"path": collection_config["path"]}, [best_run_recipe], "nmf"),
        ("own", collection_config, [best_run_recipe, EMBEDDING_RECIPE], "own"),
        ("meaning", collection_config, [EMBEDDING_RECIPE], "lsa"),
    ):
        config = common_config | {
            "collections": {"c": collection},
            "recipes": recipes,
            "methods": method,
        }
        targets = ["results/tables/ranking.csv", "results/c/assignments.csv"]
        if name == "meaning":
            config["topics"] = {"axes": [3], "view": "meaning"}
            targets.append("results/c/topics/ica-3/axes.csv")
        run_snakemake(root / name, config, *targets)
    return root, pairs, vectors


@pytest.mark.parametrize("name", ["nmf", "own", "meaning"])
def test_model_from_best_run_predicts_new_documents(best_run_workflows, name):
    root, pairs, _ = best_run_workflows
    results = root / name / "results"
    clusters = [row["cluster"] for row in read_csv(results / "c/assignments.csv")]
    solutions = read_parquet(
        results / f"c/{'emb' if name == 'meaning' else 'plain'}/solutions.parquet"
    )
    best_run_clusters = [row["cluster"] for row in solutions if row["repeat"] == 0][:90]
    assert compute_reference_nmi(clusters, best_run_clusters) > 0.9
    assert compute_reference_nmi(clusters, [label for label, _ in pairs]) > 0.85
    [final_row] = read_table_rows(results, "ranking.csv", method="answer")
    assert final_row["repeats"] == "2"
    assert float(final_row["nmi"]) > 0.85
    assert (read_csv(results / "c/clusters.csv")[0]["terms"]) != ""
    labels, texts = zip(*generate_documents(30, seed=1), strict=True)
    clusterer = DocumentClusterer(model=results / "c", n_jobs=1)
    assert compute_reference_nmi(labels, clusterer.fit_predict(list(texts))) > 0.85


def test_embedding_view_projection_matches_truncated_svd(best_run_workflows):
    root, _, vectors = best_run_workflows
    rows = read_parquet(root / "meaning/results/c/emb/projections/lsa-3.parquet")
    expected = TruncatedSVD(3, algorithm="arpack", random_state=0).fit_transform(vectors)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    actual = [[row[f"x{axis}"] for axis in (1, 2, 3)] for row in rows]
    np.testing.assert_allclose(np.abs(actual), np.abs(expected), atol=1e-4)


def test_embedding_topics_are_described_by_corpus_terms(best_run_workflows):
    rows = read_csv(best_run_workflows[0] / "meaning/results/c/topics/ica-3/axes.csv")
    top_terms = [
        {row["item"] for row in rows if row["axis"] == axis and int(row["rank"]) <= 5}
        for axis in "123"
    ]
    matched_topics = [
        name for terms in top_terms for name, words in TOPICS.items() if terms <= set(words.split())
    ]
    assert sorted(matched_topics) == sorted(TOPICS)
    items = read_value(
        best_run_workflows[0] / "meaning/results/c/work/topics/matrix.parquet", ItemMatrix
    )
    assert items.decomposition_input.shape[1] == best_run_workflows[2].shape[1]


def test_embedding_grid_adds_no_vectors_to_terms_only_clustering(tmp_path):
    config = {"collections": {"c": {"path": write_corpus(tmp_path / "t.csv")}}}
    plan = RunPlan(config | {"recipes": ["paper", EMBEDDING_RECIPE]}, tmp_path / "results")
    assert plan.embedding.list_final_embeddings({"collection": "c"}) == []
    assert plan.embedding.list_recipe_embeddings({"collection": "c", "recipe": "emb"})
    assert RunPlan(config, tmp_path / "results").ranking.list_scores() == []
    with pytest.raises(DocprismError, match=r"'emb' has view: meaning.*embeddings: none"):
        resolve_config(config | {"recipes": [EMBEDDING_RECIPE], "embeddings": "none"})
