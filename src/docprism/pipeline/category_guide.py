"""The features of the categories' names and examples, in the terms of the search."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from docprism.cluster.model.views import EmbeddingTable, EncodeFunction, TermView
from docprism.common.arrays import (
    BoolArray,
    CountMatrices,
    DigestArray,
    FloatArray,
    IntArray,
    SparseMatrix,
    normalize_rows,
)
from docprism.common.digests import find_distinct_rows
from docprism.common.passages import Passages
from docprism.config.categories import Category
from docprism.config.settings import WeightingSettings
from docprism.decomposition.term_weighting import WeightedMatrix, apply_weighting
from docprism.errors import DocprismError, format_list
from docprism.pipeline.codebook import Codebook
from docprism.pipeline.text_embedding import EmbeddingSelection, embed_texts, prepare_encoder_input
from docprism.text.analyzer import Analyzer
from docprism.text.term_counts import count_terms

# Examples outside the search's sample are added to it, up to the larger of these limits.
MAX_ADDED_EXAMPLES = 2000
MAX_ADDED_EXAMPLES_PER_CATEGORY = 10
MAX_CODED_PASSAGES = 15_000


class ExampleFeatures(NamedTuple):
    """The examples that the search uses even if they are outside its sample."""

    digests: DigestArray
    counts: SparseMatrix
    weights: SparseMatrix  # as in `WeightedMatrix.matrix`
    embeddings: FloatArray | None


class CodedDocuments(NamedTuple):
    """The examples that a fit on passages learns from."""

    passages: Passages
    is_coded: BoolArray  # (documents, c)


class CategoryGuide(NamedTuple):
    """A codebook with its features. Term columns are those of the recipe's weighted matrix."""

    codebook: Codebook
    name_counts: SparseMatrix  # (c, m)
    name_embeddings: FloatArray | None  # (c, e)
    examples: ExampleFeatures
    coded_documents: CodedDocuments | None  # only with passages


class GuideSources(NamedTuple):
    """How to get features. The functions take rows or digests of the collection's text units."""

    terms: list[str]  # of the weighted matrix
    analyzer: Analyzer | None
    encode: EncodeFunction | None
    read_embeddings: Callable[[DigestArray], EmbeddingTable | None]
    read_counts: Callable[[IntArray], CountMatrices]
    read_texts: Callable[[IntArray], pa.Array]
    passages: Passages | None


def build_category_guide(
    codebook: Codebook,
    weighted: WeightedMatrix,
    weighting: WeightingSettings,
    sources: GuideSources,
) -> CategoryGuide:
    """Return the features of `codebook`, aligned with `weighted`, which `weighting` produced."""
    selected, coded_documents = _select_examples(codebook), None
    rows, digests = codebook.examples.rows[selected], codebook.examples.digests[selected]
    if sources.passages:
        coded_documents, rows = _select_coded_documents(codebook, selected, sources.passages)
        digests = sources.passages.digests[rows]
    counts = sources.read_counts(rows).select_terms(weighted.term_indices, weighting.drop_repeats)
    weights = apply_weighting(counts, weighting.formula, weighted.idf, weighting.unit_documents)
    examples = ExampleFeatures(digests, counts, weights, _embed_examples(rows, digests, sources))
    name_counts = _count_name_terms(codebook.categories, sources)
    name_embeddings = _embed_names(codebook.categories, sources.encode) if sources.encode else None
    if name_embeddings is None and not name_counts.nnz and not len(rows):
        names = format_list((category.name for category in codebook.categories), max_items=5)
        raise DocprismError(
            f"no word of the categories ({names}) recurs in the documents, and without an encoder "
            "only words can match. Add keywords or examples, or use embeddings: auto."
        )
    return CategoryGuide(codebook, name_counts, name_embeddings, examples, coded_documents)


def _select_examples(codebook: Codebook) -> IntArray:
    """Return the ascending indices of the first examples of each category of `codebook`."""
    categories, category_count = codebook.examples.categories, len(codebook.categories)
    limit = max(MAX_ADDED_EXAMPLES // category_count, MAX_ADDED_EXAMPLES_PER_CATEGORY)
    by_category = [np.flatnonzero(categories == index)[:limit] for index in range(category_count)]
    return np.sort(np.concatenate(by_category))


def _select_coded_documents(
    codebook: Codebook, selected: IntArray, passages: Passages
) -> tuple[CodedDocuments, IntArray]:
    """Return the first examples and the `selected` ones, and the rows of their distinct passages.

    The first are a random sample, which keeps the frequencies of the categories of `codebook`.
    """
    rows, digests, categories = codebook.examples
    _, first_indices, indices = np.unique(digests, return_index=True, return_inverse=True)
    is_coded = np.zeros((len(first_indices), len(codebook.categories)), bool)
    is_coded[indices, categories] = True
    is_selected = np.cumsum(passages.counts[rows[first_indices]]) <= MAX_CODED_PASSAGES
    is_rare = is_coded[is_selected].sum(axis=0) < MAX_ADDED_EXAMPLES_PER_CATEGORY
    is_selected[indices[selected[is_rare[categories[selected]]]]] = True
    document_rows = rows[first_indices[is_selected]]
    passage_rows = passages.list_rows(document_rows)
    coded_documents = CodedDocuments(
        passages.select_documents(document_rows), is_coded[is_selected]
    )
    return coded_documents, passage_rows[find_distinct_rows(passages.digests[passage_rows])]


def _embed_examples(
    rows: IntArray, digests: DigestArray, sources: GuideSources
) -> FloatArray | None:
    """Return the embeddings of the collection's `rows`, encoding those beyond the budget."""
    if (table := sources.read_embeddings(digests)) is None:
        return None
    embeddings = table.get_embeddings(digests)
    missing = np.flatnonzero(~embeddings.any(axis=1))
    if len(missing) and sources.encode and sources.analyzer:
        texts, selection = sources.read_texts(rows[missing]), EmbeddingSelection(missing)
        encoder_input = prepare_encoder_input(texts, digests, selection, sources.analyzer)
        embeddings[missing] = embed_texts(encoder_input, sources.encode).embeddings
    return embeddings


def _list_definitions(category: Category) -> list[str]:
    """Return the nonblank texts that define `category`: its name, description and keywords."""
    texts = category.name.replace("_", " "), category.description, ", ".join(category.keywords)
    return list(filter(None, texts))


def _embed_names(categories: list[Category], encode: EncodeFunction) -> FloatArray:
    """Return the (c, e) unit mean of the embeddings of each category's definitions."""
    definitions = list(map(_list_definitions, categories))
    embeddings = encode([text for texts in definitions for text in texts])
    starts = np.cumsum([0, *map(len, definitions)])[:-1]
    return normalize_rows(np.add.reduceat(embeddings, starts)).astype(np.float32)


def _count_name_terms(categories: list[Category], sources: GuideSources) -> SparseMatrix:
    """Return the (c, m) counts of `sources.terms` in each category's definitions."""
    texts = [".\n".join(_list_definitions(category)) for category in categories]
    if sources.analyzer:
        counts, terms, _ = count_terms(
            pa.chunked_array([texts], pa.large_string()), sources.analyzer
        )
        terms = terms.to_pylist()
    else:  # A matrix's terms match as they are spelled, or in lower case.
        words = [{*category.name.split(), *category.keywords} for category in categories]
        words = [row | {word.lower() for word in row} for row in words]
        terms = sorted(set().union(*words))
        matrix = csr_array(np.array([[term in row for term in terms] for row in words], int))
        counts = CountMatrices(matrix, csr_array(matrix.shape))
    return TermView(None, sources.terms, np.ones(0), "counts", False, False).align_counts(
        counts, terms
    )
