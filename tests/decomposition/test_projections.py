import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.decomposition import PCA, FastICA
from sklearn.preprocessing import normalize

from docprism.config.projection_methods import PROJECTION_METHODS
from docprism.config.resolution import get_builtin_recipe
from docprism.config.settings import ScalingSettings
from docprism.decomposition import ica
from docprism.decomposition.svd import compute_truncated_svd
from docprism.decomposition.term_weighting import fit_weighting
from docprism.errors import DocprismError, InfeasibleError
from docprism.pipeline.params import ProjectionParams
from docprism.pipeline.projection import compute_projection
from support import count_paper_terms, generate_documents, make_count_matrices, make_rare_word

PAPER, RECOMMENDED = map(get_builtin_recipe, ("paper", "recommended"))


def make_rng(seed=0):
    return np.random.default_rng(seed)


def project_corpus(method, dims, matrix=None, sphere=True, replicate=0, vectors=None):
    counts = (
        count_paper_terms([text for _, text in generate_documents(90)]).counts
        if matrix is None
        else make_count_matrices(matrix)
    )
    weighted = fit_weighting(counts, PAPER.weighting)
    params = ProjectionParams(
        method, dims, replicate, ScalingSettings(sphere, unit_rows=False), 0, keeps_mapping=True
    )
    return weighted.matrix, compute_projection(
        weighted, compute_truncated_svd(weighted.matrix, 150, make_rng()), params, vectors
    )


@pytest.mark.parametrize("shape", [(40, 90), (90, 40), (700, 900)])
def test_svd_matches_dense_svd_for_any_seed(shape):
    matrix = sp.random_array(shape, density=0.05, format="csr", rng=0)
    _, values, rows = np.linalg.svd(matrix.toarray(), full_matrices=False)
    first, second = (compute_truncated_svd(matrix, 12, make_rng(seed)) for seed in (1, 2))
    np.testing.assert_allclose(first.values, values[:12])
    np.testing.assert_allclose(np.abs(first.vectors), np.abs(rows[:12].T), atol=1e-6)
    np.testing.assert_allclose(first.vectors, second.vectors, atol=1e-6)


@pytest.mark.parametrize("copies", [5, 100])
def test_dims_above_rank_are_infeasible(copies):
    matrix = sp.vstack([sp.random_array((7, 800), density=0.1, rng=0)] * copies, format="csr")
    basis = compute_truncated_svd(matrix, 20, make_rng())
    np.testing.assert_allclose(basis.values, np.linalg.svd(matrix.toarray())[1][:7])
    with pytest.raises(InfeasibleError, match="rank, 7"):
        basis.take_first_components(8)


@pytest.mark.parametrize(("copies", "index"), [(2, 36), (6, 0), (6, 30), (12, 20), (30, 3)])
def test_svd_resolves_repeated_singular_values(copies, index):
    base = sp.random_array((700, 700), density=0.01, rng=0)
    values = np.linalg.svd(base.toarray(), compute_uv=False)
    repeated = values[index : index + 2].mean()
    matrix = sp.csr_array(sp.block_diag([base, *[np.full((2, 2), repeated / 2)] * copies]))
    expected = np.sort([*values, *[repeated] * copies])[::-1][:40]
    np.testing.assert_allclose(compute_truncated_svd(matrix, 40, make_rng()).values, expected)


@pytest.mark.parametrize("decay", [0, 0.001, 0.2])
def test_svd_handles_flat_and_steep_spectra(decay):
    values = np.exp(-decay * np.arange(900))
    basis = compute_truncated_svd(sp.diags_array(values, format="csr"), 30, make_rng())
    np.testing.assert_allclose(basis.values, values[:30], rtol=1e-6)
    np.testing.assert_allclose(basis.vectors.T @ basis.vectors, np.eye(30), atol=1e-8)


@pytest.mark.parametrize("shape", [(40, 90), (90, 40), (650, 900), (900, 650)])
def test_centered_svd_matches_dense_svd(shape):
    matrix = sp.random_array(shape, density=0.05, format="csr", rng=0)
    _, values, rows = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    result = compute_truncated_svd(matrix, 12, make_rng(), centered=True)
    np.testing.assert_allclose(result.values, values[:12])
    np.testing.assert_allclose(np.abs(result.vectors), np.abs(rows[:12].T), atol=1e-5)


def test_svd_stays_accurate_with_one_huge_entry():
    matrix = sp.random_array((700, 900), density=0.02, format="lil", rng=0)
    matrix[3, 5] = 1e6
    expected = np.linalg.svd(matrix.toarray(), compute_uv=False)[:20]
    np.testing.assert_allclose(
        compute_truncated_svd(matrix.tocsr(), 20, make_rng()).values, expected, rtol=1e-3
    )


def test_log_cosh_contrast_matches_tanh():
    sources = np.linspace(-30, 30, 6000, dtype=np.float32).reshape(-1, 2)
    expected = np.tanh(sources.astype(float))
    np.testing.assert_allclose(
        ica.apply_log_cosh_contrast(sources), (1 - expected**2).sum(axis=0), rtol=1e-4
    )
    np.testing.assert_allclose(sources, expected, atol=5e-7)


def test_lsa_scores_are_u_or_u_sigma():
    matrix, sphered_result = project_corpus("lsa", 5)
    u, values, _ = np.linalg.svd(matrix.toarray(), full_matrices=False)
    np.testing.assert_allclose(
        np.abs(sphered_result.scores), np.abs(u[:, :5]) * np.sqrt(90), atol=1e-8
    )
    scaled_scores = project_corpus("lsa", 5, sphere=False)[1].scores
    np.testing.assert_allclose(np.abs(scaled_scores), np.abs(u * values)[:, :5], atol=1e-8)


def test_centered_pca_and_user_vectors_agree_with_scikit_learn():
    matrix, result = project_corpus("centred-pca", 4, sphere=False)
    expected = np.abs(PCA(4, svd_solver="full").fit_transform(matrix.toarray()))
    np.testing.assert_allclose(np.abs(result.scores), expected, atol=1e-8)
    reduced_result = project_corpus("mine", 4, sphere=False, vectors=matrix.toarray())[1]
    np.testing.assert_allclose(np.abs(reduced_result.scores), expected, atol=1e-8)


def test_rotation_and_random_projection_preserve_distances():
    lsa, rotated_scores = (project_corpus(method, 6)[1].scores for method in ("lsa", "rotated"))
    np.testing.assert_allclose(rotated_scores @ rotated_scores.T, lsa @ lsa.T, atol=1e-8)
    matrix, result = project_corpus("random", 40)
    ratios = np.linalg.norm(result.scores, axis=1) / np.linalg.norm(matrix.toarray(), axis=1)
    assert ratios.mean() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("method", PROJECTION_METHODS)
def test_methods_are_reproducible_and_match_is_stochastic(method):
    first, repeated, reseeded_scores = (
        project_corpus(method, 8, replicate=replicate)[1].scores for replicate in (0, 0, 1)
    )
    np.testing.assert_array_equal(first, repeated)
    assert (
        np.allclose(first, reseeded_scores, atol=1e-7) != PROJECTION_METHODS[method].is_stochastic
    )


def test_ica_separates_figure_3_clusters_and_lsa_does_not():
    labels = np.repeat([-1, 1], 500)
    points = np.column_stack(
        [labels + make_rng().normal(0, 0.25, 1000), make_rng(1).normal(0, 4, 1000)]
    )

    def measure_separation(method, dims):
        scores = project_corpus(method, dims, sp.csr_array(points))[1].scores
        return max(abs(np.corrcoef(axis, labels)[0, 1]) for axis in scores.T)

    assert measure_separation("lsa", 1) < 0.1
    assert measure_separation("ica", 2) > 0.95


def test_ica_recovers_planted_sources_with_fixed_signs_and_order():
    sources = make_rng().gamma([0.3, 1, 3], size=(4000, 3))
    sources -= sources.mean(axis=0)
    mixed_signals = sources @ make_rng(1).normal(size=(3, 3))
    for seed in range(3):
        result = ica.fit_ica(mixed_signals, make_rng(seed))
        assert result.converged
        assert (
            np.diag(np.corrcoef(sources.T, (mixed_signals @ result.matrix).T)[:3, 3:]).min() > 0.99
        )


def test_ica_matches_scikit_learn_and_reports_iteration_limit(monkeypatch):
    whitened_points = np.linalg.qr(
        make_rng().laplace(size=(3000, 5)) @ make_rng(1).normal(size=(5, 5))
    )[0] * np.sqrt(3000)
    initial_rotation = make_rng(2).normal(size=(5, 5))
    oracle = FastICA(whiten=False, w_init=initial_rotation.T).fit(whitened_points)
    result = ica.run_fast_ica(whitened_points, initial_rotation)
    assert result.iterations == oracle.n_iter_
    np.testing.assert_allclose(result.matrix, oracle.components_.T, atol=1e-4)
    monkeypatch.setattr(ica, "MAX_ITERATIONS", 1)
    assert project_corpus("ica", 10)[1][5:7] == (1, False)


def test_tfidf_matches_formula_and_ignores_duplicates():
    texts = [text for _, text in generate_documents(30)]
    counts = count_paper_terms([*texts, *[texts[0]] * 50, ""]).counts
    weighted = fit_weighting(counts, RECOMMENDED.weighting)
    dense = counts.total[:30][:, weighted.term_indices].toarray()
    expected = normalize(np.log1p(dense) * (np.log(31 / (dense > 0).sum(axis=0)) + 0.5))
    np.testing.assert_allclose(weighted.matrix[weighted.fit_mask].toarray(), expected)
    assert weighted.document_indices.tolist() == list(range(80))


@pytest.mark.parametrize(
    ("recipe", "texts"),
    [(RECOMMENDED, list(map(make_rare_word, range(20)))), (PAPER, ["word"] * 4)],
)
def test_empty_vocabulary_error_names_min_df(recipe, texts):
    with pytest.raises(DocprismError, match=r"nothing to cluster.*lower min_df"):
        fit_weighting(count_paper_terms(texts).counts, recipe.weighting)


def test_few_distinct_texts_keep_all_terms():
    counts = count_paper_terms(["comet orbit planet", "barn wheat planet"] * 50).counts
    assert len(fit_weighting(counts, RECOMMENDED.weighting).term_indices) == 5
