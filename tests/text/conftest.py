import pyarrow as pa
import pytest

from docprism.text.analyzer_fitting import fit_analyzer
from docprism.text.term_counts import count_terms

DEFAULT_OPTIONS = {
    "tokenization": "standard",
    "language": "auto",
    "stemming": True,
    "stop_words": None,
    "extra_stop_words": [],
}


@pytest.fixture(scope="session")
def fit_texts():
    """A function that returns the FittedAnalyzer of the distinct `texts`."""

    def fit_distinct_texts(texts, **options):
        distinct_texts = pa.array(list(dict.fromkeys(texts)), pa.large_string())
        return fit_analyzer(distinct_texts, **DEFAULT_OPTIONS | options)

    return fit_distinct_texts


@pytest.fixture(scope="session")
def extract_terms(fit_texts):
    """A function that returns the set of display terms of each text, without boilerplate."""

    def extract_term_sets(texts, training_texts=None, **options):
        analyzer = fit_texts(training_texts or texts, **options).analyzer
        shard = count_terms(pa.chunked_array([texts], pa.large_string()), analyzer)
        terms = shard.get_display_terms().to_pylist()
        matrix = shard.counts.select_terms(slice(None), True)
        return [{terms[column] for column in row.nonzero()[0]} for row in matrix.toarray()]

    return extract_term_sets
