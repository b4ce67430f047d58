"""Reuses the map and the similar documents after an edit that moves no document."""

import hashlib
from pathlib import Path

import numpy as np

from docprism.analysis.layout.geometry import Geometry, compute_geometry
from docprism.cluster.features import Features
from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.storage.job_cache import compute_cache_key, get_cache_path, read_cached_value
from docprism.storage.serialization import write_value
from docprism.workflow.plan.fingerprints import fingerprint_script


def compute_cached_geometry(
    output_path: Path,
    features: Features,
    prediction: Prediction,
    label_count: int,
    embedding_weight: float,
) -> Geometry:
    """Return `compute_geometry` of the other arguments, through the cache of `output_path`."""
    terms, *dense_features = features
    arrays = terms.data, terms.indices, terms.indptr, *dense_features, *prediction
    checksums = [
        hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()
        for array in arrays
        if array is not None
    ]
    key = compute_cache_key(
        checksums, terms.shape, label_count, embedding_weight, fingerprint_script("describe")
    )
    if not (geometry := read_cached_value(output_path, key, Geometry)):
        geometry = compute_geometry(features, prediction, label_count, embedding_weight)
        write_value(get_cache_path(output_path), geometry, key=key)
    return geometry
