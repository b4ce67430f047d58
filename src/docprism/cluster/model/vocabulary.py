"""Adds terms to a fitted model, so that a cluster added later can be recognized by them."""

import numpy as np
from scipy.sparse import csr_array, issparse

from docprism.cluster.model.cluster_hierarchy import Override
from docprism.cluster.model.cluster_model import ClusterModel, RawFeatures
from docprism.cluster.model.heads import Head, LinearHead
from docprism.common.arrays import FloatArray, IntArray, SparseMatrix, count_document_frequencies
from docprism.decomposition.term_weighting import compute_idf

MIN_DOCUMENT_COUNT = 3  # of those that the terms are taken from
MIN_CONCENTRATION = 0.5  # the fraction of a term's documents that are among them


def extend_vocabulary(model: ClusterModel, raw: RawFeatures, rows: IntArray) -> ClusterModel:
    """Return `model` with the unknown terms that are specific to `rows` of `raw`.

    They have a weight of 0 in every existing head and centroid.
    """
    view, hierarchy = model.term_view, model.hierarchy
    counts = raw.counts.select_terms(slice(None), view.drop_repeats)
    min_frequencies = MIN_CONCENTRATION * count_document_frequencies(counts)
    is_specific = count_document_frequencies(counts[rows]) >= min_frequencies.clip(
        MIN_DOCUMENT_COUNT
    )
    known_terms = set(view.terms)
    specific = np.flatnonzero(is_specific).tolist()
    columns = [index for index in specific if raw.terms[index] not in known_terms]
    idf = compute_idf(counts)[columns] if view.formula == "tfidf" else np.ones(len(columns))
    terms = [*view.terms, *(raw.terms[index] for index in columns)]

    def pad_linear_head(head: LinearHead) -> LinearHead:
        return head._replace(term_coefficients=_pad_rows(head.term_coefficients, len(terms)))

    head: Head = model.head
    if isinstance(head, LinearHead):
        head = pad_linear_head(head)
    else:
        loadings = _pad_rows(head.projection.loadings, len(terms))
        head = head._replace(projection=head.projection._replace(loadings=loadings))
    if detector := hierarchy.outlier_detector:
        centroids = _pad_rows(detector.term_centroids.T, len(terms)).T.tocsr()
        detector = detector._replace(term_centroids=centroids)
    rules = tuple(
        rule if isinstance(rule, Override) else rule._replace(head=pad_linear_head(rule.head))
        for rule in hierarchy.routing_rules
    )
    return model._replace(
        term_view=view._replace(terms=terms, idf=np.append(view.idf, idf)),
        head=head,
        terms_only_head=model.terms_only_head and pad_linear_head(model.terms_only_head),
        hierarchy=hierarchy._replace(routing_rules=rules, outlier_detector=detector),
    )


def _pad_rows(matrix: FloatArray | SparseMatrix, row_count: int) -> SparseMatrix:
    """Return `matrix`, dense or sparse, with rows of zeros appended up to `row_count`."""
    if not issparse(matrix):
        return np.pad(matrix, ((0, row_count - len(matrix)), (0, 0)))
    padded = csr_array(matrix, copy=True)
    padded.resize((row_count, matrix.shape[1]))
    return padded
