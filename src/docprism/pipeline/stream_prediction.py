"""Prediction for an input that is read once, a shard at a time, under one embedding budget."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import vstack

from docprism.cluster.features import Features
from docprism.cluster.model.cluster_hierarchy import Prediction, concatenate_predictions
from docprism.cluster.model.cluster_model import PREDICTION_BLOCK_ROWS, ClusterModel
from docprism.cluster.model.views import EmbeddingView, EncodeFunction
from docprism.common.arrays import BoolArray, IntArray
from docprism.config.settings import Limit
from docprism.embedding.token_estimate import estimate_token_counts
from docprism.pipeline import text_embedding
from docprism.pipeline.prediction import extract_corpus_features, iterate_block_features
from docprism.pipeline.term_counting import load_analyzer
from docprism.readers.corpus import Corpus
from docprism.readers.corpus_summary import compute_content_digests
from docprism.text.token_sequence import truncate_to_head_and_tail


class _Candidates(NamedTuple):
    """New documents that may be within the budget. `features` has no vectors yet."""

    features: Features
    texts: pa.ChunkedArray  # truncated to head and tail
    token_counts: IntArray
    has_terms: BoolArray

    def select_rows(self, rows: IntArray) -> "_Candidates":
        """Return the candidates at `rows`."""
        features, texts = self.features.select_rows(rows), self.texts.take(rows)
        return _Candidates(features, texts, self.token_counts[rows], self.has_terms[rows])


def predict_stream(
    model: ClusterModel, shards: Iterable[Corpus], encode: EncodeFunction | None
) -> Prediction:
    """Return the prediction for all `shards`, which is the same however the input is sharded.

    Which new documents are within the model's budget is known only after the last shard. So they
    are predicted by their terms, and those with the lowest digests again with their vectors.
    """
    view = model.embedding_view
    predictions, digest_arrays = list[Prediction](), []
    candidates = list[_Candidates]()
    for shard in shards:
        if not (view and view.budget and encode) or shard.terms is not None:
            predictions += map(model.predict, extract_corpus_features(model, shard, encode))
            continue
        texts, digests = shard.documents["text"], compute_content_digests(shard)
        is_new = text_embedding.find_new_documents(view, digests)
        is_embedded = ~is_new & (digests <= np.uint64(view.max_digest))
        start = 0
        for raw_features in iterate_block_features(model, texts, digests, is_embedded, encode):
            features = model.transform_features(raw_features)
            block = slice(start, start + len(raw_features.digests))
            predictions.append(model.predict_clusters(features))
            block_candidates = _Candidates(
                features._replace(embeddings=None),
                truncate_to_head_and_tail(texts[block]),
                estimate_token_counts(texts[block]),
                raw_features.counts.total.sum(axis=1) > 0,
            )
            candidates.append(block_candidates.select_rows(np.flatnonzero(is_new[block])))
            start = block.stop
        candidates = [_prune_candidates(candidates, view.budget.max_tokens)]
        digest_arrays.append(digests)
    prediction = concatenate_predictions(predictions)
    if not (candidates and view and view.budget and encode):
        return prediction

    [pruned] = candidates
    selected_count = text_embedding.count_within_budget(pruned.token_counts, view.budget.max_tokens)
    selected, digests = pruned.select_rows(np.arange(selected_count)), np.concatenate(digest_arrays)
    rows, is_selected = np.arange(len(digests)), np.isin(digests, selected.features.digests)
    rows[is_selected] = len(rows) + np.searchsorted(selected.features.digests, digests[is_selected])
    embedded_predictions = _predict_candidates(model, view, selected, encode)
    return concatenate_predictions([prediction, *embedded_predictions]).select_rows(rows)


def _prune_candidates(parts: list[_Candidates], max_tokens: Limit) -> _Candidates:
    """Return the distinct documents of `parts` within `max_tokens`, by digest, and one more.

    That one exceeds the budget, and so keeps out the higher digests of later shards.
    """
    features = Features(
        vstack([part.features.term_weights for part in parts], format="csr"),
        None,
        np.concatenate([part.features.known_fractions for part in parts]),
        np.concatenate([part.features.digests for part in parts]),
    )
    chunks = [chunk for part in parts for chunk in part.texts.chunks]
    candidates = _Candidates(
        features,
        pa.chunked_array(chunks, parts[0].texts.type),
        np.concatenate([part.token_counts for part in parts]),
        np.concatenate([part.has_terms for part in parts]),
    )
    order = text_embedding.sort_candidate_rows(features.digests, candidates.token_counts)
    selected_count = text_embedding.count_within_budget(candidates.token_counts[order], max_tokens)
    return candidates.select_rows(order[: selected_count + 1])


def _predict_candidates(
    model: ClusterModel, view: EmbeddingView, candidates: _Candidates, encode: EncodeFunction
) -> list[Prediction]:
    """Return the prediction for each block of `candidates`, with their vectors in `view`."""
    analyzer = load_analyzer(model.term_view.analyzer).analyzer
    texts, digests = candidates.texts, candidates.features.digests
    predictions = []
    for start in range(0, len(digests), PREDICTION_BLOCK_ROWS):
        rows = np.arange(start, min(start + PREDICTION_BLOCK_ROWS, len(digests)))
        block, selection = candidates.select_rows(rows), text_embedding.EmbeddingSelection(rows)
        table = text_embedding.embed_selection(texts, digests, selection, analyzer, encode)
        vectors = view.mask_embeddings(table.embeddings, block.has_terms)
        predictions.append(model.predict_clusters(block.features._replace(embeddings=vectors)))
    return predictions
