"""A model's two feature views: weighted terms and sentence embeddings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from docprism.cluster.model.bloom_filter import BloomFilter
from docprism.common.arrays import BoolArray, CountMatrices, DigestArray, FloatArray, SparseMatrix
from docprism.config.settings import Limit
from docprism.decomposition.term_weighting import apply_weighting
from docprism.embedding.identity import EncoderIdentity
from docprism.text.analyzer import Analyzer

EncodeFunction: TypeAlias = Callable[[Sequence[str]], FloatArray]  # texts to rows of length one
MAX_DIGEST = 2**64 - 1


class TermView(NamedTuple):
    """The fitted vocabulary and its weighting."""

    analyzer: Analyzer | None  # None if the model was fitted on a matrix
    terms: list[str]
    idf: FloatArray
    formula: str
    unit_documents: bool
    drop_repeats: bool

    def align_counts(self, counts: CountMatrices, terms: Sequence[str]) -> SparseMatrix:
        """Return `counts`, whose columns are `terms`, with this view's terms as columns."""
        vocabulary = {term: index for index, term in enumerate(self.terms)}
        columns = np.array(
            [index for index, term in enumerate(terms) if term in vocabulary], np.int32
        )
        targets = np.array([vocabulary[terms[index]] for index in columns], np.int32)
        selector = csr_array(
            (np.ones(len(targets)), targets, np.arange(len(targets) + 1, dtype=np.int32)),
            shape=(len(targets), len(self.terms)),
        )
        return (counts.select_terms(columns, self.drop_repeats) @ selector).sorted_indices()

    def weight_counts(self, aligned_counts: SparseMatrix) -> SparseMatrix:
        """Return the term weights of `aligned_counts`, a result of `align_counts`."""
        return apply_weighting(aligned_counts, self.formula, self.idf, self.unit_documents)


class EmbeddingBudget(NamedTuple):
    """The token budget that a fit exceeded, and the digests of the fitted documents."""

    max_tokens: Limit
    fitted_digests: BloomFilter


class EmbeddingView(NamedTuple):
    """The encoder and its weight. A fitted document is embedded if its digest ≤ `max_digest`.

    New documents are embedded up to `budget`. Without one, they are treated as fitted ones.
    """

    encoder: EncoderIdentity | None  # None if the user supplied the embeddings
    weight: float
    max_digest: int = MAX_DIGEST
    budget: EmbeddingBudget | None = None
    requires_terms: bool = False  # in format 2, the embedding of a text with no term is ignored

    def mask_embeddings(self, embeddings: FloatArray, has_terms: BoolArray) -> FloatArray:
        """Return `embeddings`, with zeros where `has_terms` is False if `requires_terms`."""
        return embeddings * has_terms[:, None] if self.requires_terms else embeddings


class EmbeddingTable(NamedTuple):
    """One embedding per distinct embedded document, in ascending order of `digests`."""

    digests: DigestArray
    embeddings: FloatArray
    max_digest: int = MAX_DIGEST
    max_tokens: Limit = "all"  # the budget under which they were selected

    def get_embeddings(self, digests: DigestArray) -> FloatArray:
        """Return the (n, e) embeddings of `digests`, with zeros for those not in the table."""
        embeddings = np.zeros((len(digests), self.embeddings.shape[1]), np.float32)
        is_stored = np.isin(digests, self.digests)
        embeddings[is_stored] = self.embeddings[np.searchsorted(self.digests, digests[is_stored])]
        return embeddings
