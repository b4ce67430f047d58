"""The fraction of a cluster's documents that mention its name."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from docprism.analysis.naming.name_coverage import MentionIndex
from docprism.text.analyzer import Analyzer
from docprism.text.lexicon import make_lexicon
from docprism.text.term_counts import count_terms

TEXTS = ["Lost my cards", "the card was lost 😡", "exchange rate", "nothing", "a rate", "refund"]
CLUSTERS = np.array([0, 0, 0, 0, 0, 1])
COPY_COUNTS = np.array([1, 1, 3, 4, 1, 7])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("lost card", 0.2),
        ("Cards and rates", 0.6),
        ("exchange rate, refund & card", 0.5),
        ("card rate", 0.0),
        ("😡 & nothing", 0.5),
        ("thing", 0.0),
        ("billing (other) [*", 0.0),
        ("...", 0.0),
    ],
)
def test_coverage_counts_copies_that_have_all_words_of_a_part(name, expected):
    analyzer = Analyzer((make_lexicon("standard", "english"),), bigrams=frozenset({"exchang rate"}))
    texts = pa.array(TEXTS, pa.large_string())
    shard = count_terms(pa.chunked_array([texts]), analyzer)
    assert "exchang rate" in shard.terms.to_pylist()
    index = MentionIndex(texts, shard.counts.total, shard.terms.to_pylist(), analyzer)
    assert index.compute_coverages([name, name], [0, 2], CLUSTERS, COPY_COUNTS) == [expected, None]


def test_coverage_of_matrix_matches_whole_terms():
    counts = csr_array(np.array([[3, 0], [0, 1], [0, 0], [0, 2]]))
    index = MentionIndex(None, counts, ["jazz", "heavy metal"], None)
    names = ["heavy metal", "jazz & heavy metal", "metal"]
    actual = index.compute_coverages(names, [0, 0, 0], np.zeros(4, int), np.ones(4, int))
    assert actual == [0.5, 0.75, 0.0]
