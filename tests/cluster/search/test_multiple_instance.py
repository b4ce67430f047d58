"""Multiple-instance logistic regression, against finite differences and planted classes."""

import numpy as np
from scipy.optimize import approx_fprime
from scipy.sparse import csr_array

from docprism.cluster.search.multiple_instance import (
    Bags,
    InstanceFeatures,
    compute_bag_loss,
    fit_instance_logits,
)


def test_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    bags = Bags(np.arange(7), np.array([0, 0, 0, 1, 2, 2, 3]), rng.random((4, 3)) < 0.5)
    logits = rng.normal(size=(7, 4))
    weights = rng.random(4)
    expected = approx_fprime(
        logits.ravel(), lambda x: compute_bag_loss(x.reshape(7, 4), bags, weights)[0]
    )
    assert np.allclose(compute_bag_loss(logits, bags, weights)[1].ravel(), expected, atol=1e-5)


def test_passage_classes_are_recovered_from_document_codes_alone():
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=600)  # the last class is in no category
    points = (4 * np.eye(4)[labels] + rng.normal(size=(600, 4)) / 2).astype(np.float32)
    is_coded = np.eye(4, 3)[labels[:240]].reshape(80, 3, 3).any(axis=1)
    bags = Bags(np.arange(240), np.repeat(np.arange(80), 3), is_coded)
    features = InstanceFeatures(np.zeros((600, 4), np.float32), points, csr_array((600, 0)))
    assert np.mean(fit_instance_logits(features, bags, 0).argmax(axis=1) == labels) > 0.98
