"""All that the report derives from the features and clusters alone, and so from no name."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from docprism.analysis.layout.document_map import compute_layout
from docprism.analysis.layout.similar_documents import find_similar_documents
from docprism.analysis.overview import compute_centroid_similarities
from docprism.cluster.features import Features
from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.common.arrays import FloatArray, IntArray


class Geometry(NamedTuple):
    """The similarities and positions of n documents and their clusters."""

    centroid_cosines: FloatArray  # (labels, labels)
    typicality: FloatArray  # (n,), the cosine of each document to its centroid
    points: FloatArray  # (n, 2), on the map
    similar_rows: IntArray  # see `find_similar_documents`


GeometryFunction: TypeAlias = Callable[[Features, Prediction, int, float], Geometry]


def compute_geometry(
    features: Features, prediction: Prediction, label_count: int, embedding_weight: float
) -> Geometry:
    """Return the geometry of `features`, whose labels in `prediction` are below `label_count`."""
    cosines, typicality = compute_centroid_similarities(
        features, prediction.clusters, label_count, embedding_weight
    )
    points = compute_layout(features, prediction)
    return Geometry(
        cosines, typicality, points, find_similar_documents(features, embedding_weight, points)
    )
