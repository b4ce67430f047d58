"""The cache of the map and the similar documents."""

from unittest.mock import Mock

import numpy as np
import pytest
from scipy.sparse import csr_array

from docprism.analysis.layout.geometry import compute_geometry
from docprism.cluster.features import Features
from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.workflow import geometry_cache

ROW_COUNT = 12
VALUES = np.random.default_rng(0).random((ROW_COUNT, 4))
LABELS, UNSET = np.arange(ROW_COUNT) % 2, np.full(ROW_COUNT, -1)
FEATURES = Features(csr_array(VALUES), VALUES, np.ones(ROW_COUNT), np.arange(1, 13, dtype="u8"))
PREDICTION = Prediction(LABELS, np.ones(ROW_COUNT), 1 - LABELS, UNSET, UNSET, UNSET > 0, LABELS)
ARGUMENTS = {
    "features": FEATURES,
    "prediction": PREDICTION,
    "label_count": 2,
    "embedding_weight": 0.5,
}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"features": FEATURES._replace(term_weights=csr_array(VALUES[::-1]))},
        {"features": FEATURES._replace(embeddings=None)},
        {"prediction": PREDICTION._replace(clusters=np.sort(LABELS))},
        {"prediction": PREDICTION._replace(groups=LABELS)},
        {"label_count": 3},
        {"embedding_weight": 0.6},
    ],
)
def test_geometry_is_recomputed_only_if_an_argument_changes(tmp_path, monkeypatch, changes):
    path, arguments = tmp_path / "rows.parquet", ARGUMENTS | changes
    geometry_cache.compute_cached_geometry(path, **ARGUMENTS)
    monkeypatch.setattr(geometry_cache, "compute_geometry", spy := Mock(wraps=compute_geometry))
    geometry = geometry_cache.compute_cached_geometry(path, **arguments)
    assert spy.call_count == bool(changes)
    np.testing.assert_equal(geometry, compute_geometry(**arguments))
