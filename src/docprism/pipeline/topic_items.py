"""The item-by-entity matrix that a collection's topics are fitted on."""

import numpy as np

from docprism.cluster.model.views import EmbeddingTable
from docprism.common.arrays import CountMatrices, DigestArray
from docprism.common.digests import argsort_by_digest
from docprism.decomposition.topics.axes import ItemMatrix, build_term_items


def build_text_items(
    counts: CountMatrices,
    digests: DigestArray,
    surface_forms: list[str],
    embeddings: EmbeddingTable | None,
) -> ItemMatrix:
    """Return the terms of `counts` as items. With `embeddings`, only embedded documents count."""
    order = argsort_by_digest(digests)
    if embeddings is None:
        return build_term_items(counts, order, surface_forms, None)
    order = order[np.isin(digests[order], embeddings.digests)]
    return build_term_items(counts, order, surface_forms, embeddings.get_embeddings(digests[order]))
