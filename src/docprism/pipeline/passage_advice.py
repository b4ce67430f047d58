"""Judges whether a collection of whole documents would be served better by passages."""

import pyarrow as pa

from docprism.cluster.model.views import TermView
from docprism.common.arrays import normalize_sparse_rows
from docprism.pipeline.term_counting import load_analyzer
from docprism.text.segmentation import split_text
from docprism.text.term_counts import count_terms

SAMPLE_SIZE = 200
MIN_SAMPLE_SIZE = 30
MAX_TEXT_LENGTH = 3000  # characters
MIN_SPLIT_FRACTION = 0.5
# News, posts and encyclopedia entries have 0.15 to 0.3, and reviews and survey answers up to 0.1.
MAX_HALF_COSINE = 0.125


def has_mixed_documents(texts: pa.Array, view: TermView) -> bool:
    """Return whether most of the leading `texts` have halves that share few terms of `view`."""
    sample = [text[:MAX_TEXT_LENGTH] for text in texts[:SAMPLE_SIZE].to_pylist()]
    halves = []
    for text in sample:
        if len(spans := split_text(text, "en")) > 1:
            middle = spans[len(spans) // 2][0]
            halves += [text[:middle], text[middle:]]
    if len(halves) / 2 < max(MIN_SPLIT_FRACTION * len(sample), MIN_SAMPLE_SIZE):
        return False
    analyzer = load_analyzer(view.analyzer).analyzer
    counts, terms, _ = count_terms(pa.chunked_array([halves], pa.large_string()), analyzer)
    rows = normalize_sparse_rows(view.weight_counts(view.align_counts(counts, terms.to_pylist())))
    return bool(rows[::2].multiply(rows[1::2]).sum(axis=1).mean() < MAX_HALF_COSINE)
