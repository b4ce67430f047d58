import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import nnls
from sklearn.decomposition import NMF

from docprism.decomposition.nmf import fit_nmf, transform_nmf
from docprism.decomposition.svd import compute_truncated_svd


def factorize_matrix(matrix, dims):
    rng = np.random.default_rng(0)
    result = fit_nmf(matrix, compute_truncated_svd(matrix, dims, rng), rng)
    return transform_nmf(matrix, result.loadings), result


@pytest.mark.parametrize("seed", range(3))
def test_reconstruction_error_matches_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.gamma(0.3, size=(120, 6)) @ rng.gamma(0.3, size=(6, 80)))
    scores, result = factorize_matrix(sp.csr_array(counts.astype(float)), 6)
    assert result.converged
    assert min(scores.min(), result.loadings.min()) >= 0
    oracle = NMF(6, init="nndsvda", max_iter=2000).fit(counts)
    assert np.linalg.norm(counts - scores @ result.loadings.T) < 1.01 * oracle.reconstruction_err_
    expected = [nnls(result.loadings, row)[0] for row in counts]
    np.testing.assert_allclose(scores, expected, atol=1e-3)


def test_separate_blocks_are_recovered_exactly():
    matrix = sp.csr_array(sp.block_diag([np.ones((5, 4)), np.ones((3, 2)), np.ones((1, 1))]))
    scores, result = factorize_matrix(matrix, 3)
    np.testing.assert_allclose(scores @ result.loadings.T, matrix.toarray(), atol=1e-4)
