"""Tests of the report's conclusions and captions."""

import pytest

from docprism.analysis.evaluation.grid_study import compare_cells, summarize_cells
from docprism.report.html.captions import (
    describe_coherence,
    describe_k_selection,
    describe_similar_clusters,
)
from docprism.report.html.conclusions import build_conclusions, build_verdict


def compute_conclusions(scores):
    """Return the conclusions for `scores`, the NMI values by (recipe, method, dims, k)."""
    keys = "recipe", "method", "dims", "k"
    cells = summarize_cells(
        dict(zip(keys, cell_key, strict=True)) | {"collection": "c", "nmi": nmi}
        for cell_key, repeats in scores.items()
        for nmi in repeats
    )
    comparisons = [row for row in compare_cells(cells) if row["p_adjusted"] is not None]
    return build_conclusions(cells, comparisons)


def test_methods_are_compared_per_recipe_on_common_settings():
    first, second = compute_conclusions(
        {
            ("custom", "lsa", 10, 2): [0.5],
            ("custom", "lsa", 50, 2): [0.7],
            ("custom", "lsa", 50, 9): [0.0],
            ("custom", "ica", 10, 2): [0.6],
            ("custom", "ica", 50, 2): [0.4],
            ("paper", "lsa", 10, 2): [0.1],
            ("paper", "ica", 10, 2): [0.2],
        }
    )
    assert first.claim == "Under custom, LSA leads ICA."
    assert "0.600 for LSA, 0.500 for ICA. It is ahead in 1 of 2" in first.detail
    assert "may be luck" in first.detail
    assert second.claim == "Under paper, ICA leads LSA."


def test_only_significant_differences_count_as_clear():
    (conclusion,) = compute_conclusions(
        {
            ("custom", "lsa", 10, 2): [0.80, 0.81, 0.82, 0.80],
            ("custom", "ica", 10, 2): [0.50, 0.52, 0.51, 0.51],
            ("custom", "lsa", 10, 3): [0.90, 0.10, 0.90, 0.20],
            ("custom", "ica", 10, 3): [0.50, 0.50, 0.50, 0.50],
        }
    )
    assert conclusion.detail.endswith("ahead in 2 of 2 settings, and clearly so in 1.")


@pytest.mark.parametrize(
    ("other_cell", "nmi", "expected_claims"),
    [
        (("paper", "lsa", 10, 2), 0.6, ["With LSA, paper leads custom."]),
        (("custom", "lsa", 50, 2), 0.4, ["Under custom, 10 dims leads 50 dims."]),
        (("custom", "ica", 10, 2), 0.5, ["Under custom, LSA and ICA are level."]),
        (("custom", "ica", 10, 3), 0.9, []),
    ],
)
def test_conclusions_compare_the_varying_factor(other_cell, nmi, expected_claims):
    conclusions = compute_conclusions({("custom", "lsa", 10, 2): [0.5], other_cell: [nmi]})
    assert [conclusion.claim for conclusion in conclusions] == expected_claims


@pytest.mark.parametrize(
    ("scores", "expected_text"),
    [
        ({10: 0.5, 25: 0.99, 40: 1.0, 80: 0.98, 100: 0.9}, "25 to 80 fit about equally well; 40 w"),
        ({2: 0.99, 3: 0.5, 4: 1.0, 5: 0.99}, "2, 4 and 5 fit about equally"),
        ({2: -2.0, 3: -1.0, 4: -1.5}, "3 scored best: the next best, 4, scored 50% less."),
        (
            {2: 0.9, 3: 1.0, 4: 0.95},
            "3 scored best, but narrowly: the next best, 4, scored 5% less.",
        ),
        ({2: 0.5, 3: 1.0}, "That is the largest tried"),
    ],
)
def test_k_caption_describes_selection(scores, expected_text):
    best_k = max(scores, key=scores.get)
    curve = [{"k": k, "score": score, "chosen": k == best_k} for k, score in scores.items()]
    sentence = describe_k_selection(curve)
    assert expected_text in sentence
    assert ("largest" in sentence) == (best_k == max(scores))


def test_k_caption_with_categories_concerns_discovered_clusters():
    curve = [{"k": 9, "score": 0.1, "chosen": True}, {"k": 10, "score": -0.1, "chosen": False}]
    assert describe_k_selection(curve, has_categories=True) == (
        "Only the number of discovered clusters was chosen. Of the totals tried (9 to 10, with "
        "your categories), 9 scored best: the next best, 10, scored far less."
    )
    assert describe_k_selection([], has_categories=True) == ""


def test_k_caption_is_empty_for_fixed_k():
    assert describe_k_selection([{"k": 5, "score": 1.0, "chosen": True}]) == ""


def test_dendrogram_caption_uses_cluster_numbers_not_indices():
    names = {7: "sea", 2: "sky", 4: "reef"}
    clusters = [{"cluster": number, "name": name} for number, name in names.items()]
    overview = {"clusters": clusters, "joins": [[0.0, 2.0, 0.1], [1.0, 3.0, 0.9]]}
    assert describe_similar_clusters(overview) == "Most alike are “sea” (7) and “reef” (4)."


def test_verdict_explains_a_cell_above_the_best_method():
    ranking = [
        {"method": "answer", "recipe": "recommended", "nmi": 0.481, "standing": "best"},
        {"method": "lsa", "recipe": "paper", "nmi": 0.4, "standing": "untested"},
    ]
    cell = {"method": "lsa", "recipe": "paper", "dims": 50, "k": 5, "nmi_mean": 0.523}
    claim, detail = build_verdict(ranking, [cell])
    assert "final clustering (“answer”), with an NMI of 0.481" in claim
    assert "ahead of LSA under the recipe “paper”, at 0.400, in a single run" in detail
    assert "One cell reaches 0.523 (paper: LSA, 50 dims, k=5)" in detail
    assert "cell" not in build_verdict(ranking, [cell | {"nmi_mean": 0.45}]).detail


@pytest.mark.parametrize(
    ("scores", "expected_text"),
    [
        ([(0.1, 0.4), (0.3, 0.2), (None, 0.9)], "PCA's axes are cleaner than ICA's"),
        ([(0.4, 0.1), (0.2, 0.3)], "0.30 against 0.20, and it is higher in 1 of 2"),
        ([(0.21, 0.2)], "ICA's axes are about as clean as PCA's"),
    ],
)
def test_coherence_caption_compares_means(scores, expected_text):
    rows = [[{"coherence": score} for score in row] for row in scores]
    assert expected_text in describe_coherence(["ICA", "PCA"], rows)
