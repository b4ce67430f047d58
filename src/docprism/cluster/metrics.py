"""Agreement scores between two labelings. Documents with a negative label are ignored.

The scores equal scikit-learn's, whose import would cost each worker a second and 100 MB, and whose
NMI takes 20 times as long as one from a dense contingency table.
"""

from collections import Counter
from itertools import product

import numpy as np

from docprism.common.arrays import FloatArray, IntArray

LENGTH_BIN_COUNT = 5


def build_contingency_table(first: IntArray, second: IntArray) -> IntArray:
    """Return the document count for each pair of a label in `first` and a label in `second`."""
    is_labeled = (first >= 0) & (second >= 0)
    shape = int(first.max(initial=0)) + 1, int(second.max(initial=0)) + 1
    cells = first[is_labeled].astype(np.int64) * shape[1] + second[is_labeled]
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def _compute_entropy(counts: IntArray) -> float:
    probabilities = counts[counts > 0] / counts.sum()
    return float(-(probabilities * np.log(probabilities)).sum())


def compute_nmi_from_table(table: IntArray) -> float:
    """Return the geometric-mean NMI of the contingency `table`; 0 if a labeling is constant."""
    row_entropy = _compute_entropy(table.sum(axis=1))
    column_entropy = _compute_entropy(table.sum(axis=0))
    if row_entropy <= 0 or column_entropy <= 0:
        return 0.0
    information = row_entropy + column_entropy - _compute_entropy(table)
    return float(np.clip(information / np.sqrt(row_entropy * column_entropy), 0, 1))


def compute_nmi(first: IntArray, second: IntArray) -> float:
    """Return the normalized mutual information of the labelings `first` and `second`."""
    return compute_nmi_from_table(build_contingency_table(first, second))


def compute_nestedness(first: IntArray, second: IntArray) -> float:
    """Return the NMI of `first` and `second` by the smaller entropy: 1 if one refines the other."""
    table = build_contingency_table(first, second)
    entropies = _compute_entropy(table.sum(axis=1)), _compute_entropy(table.sum(axis=0))
    information = sum(entropies) - _compute_entropy(table)
    return information / min(entropies) if min(entropies) > 0 else 1.0


def bin_lengths(lengths: IntArray) -> IntArray:
    """Return the quintile index of each of `lengths`."""
    edges = np.quantile(lengths, np.arange(1, LENGTH_BIN_COUNT) / LENGTH_BIN_COUNT)
    return np.searchsorted(edges, lengths)


def compute_label_scores(classes: IntArray, clusters: IntArray) -> dict[str, float]:
    """Return NMI, AMI, ARI and purity of `clusters` against `classes`, or only a count of 0."""
    table = build_contingency_table(classes, clusters)
    if not table.any():
        return {"labelled": 0}
    return {
        "labelled": int(table.sum()),
        "nmi": compute_nmi_from_table(table),
        "ami": _compute_ami(table),
        "ari": _compute_ari(table),
        "purity": float(table.max(axis=0).sum() / table.sum()),
    }


def _adjust_for_chance(observed: float, expected: float, best: float) -> float:
    """Return the adjusted index, or 0 if `expected` equals `best`, as for constant labels."""
    return (observed - expected) / (best - expected) if best - expected > 1e-12 * best else 0.0


def _compute_ari(table: IntArray) -> float:
    """Return the adjusted Rand index (Hubert and Arabie) of the contingency `table`."""
    cell_pairs, row_pairs, column_pairs, all_pairs = (
        float((counts * (counts - 1) // 2).sum())
        for counts in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    expected = row_pairs * column_pairs / max(all_pairs, 1)
    return _adjust_for_chance(cell_pairs, expected, (row_pairs + column_pairs) / 2)


def _compute_ami(table: IntArray) -> float:
    """Return the geometric-mean AMI (Vinh, Epps and Bailey) of the contingency `table`."""
    sizes, n = (table.sum(axis=1), table.sum(axis=0)), int(table.sum())
    row_entropy, column_entropy = map(_compute_entropy, sizes)
    log_factorials = np.concatenate([[0], np.log(np.arange(1, n + 1)).cumsum()])

    def compute_log_binomial(total: int, chosen: IntArray | int) -> FloatArray:
        divisors: FloatArray = log_factorials[chosen] + log_factorials[total - chosen]
        return float(log_factorials[total]) - divisors

    # By chance, the overlap of a class of size a and a cluster of size b is hypergeometric.
    expected = 0.0
    size_counts = [Counter(margin.tolist()).items() for margin in sizes]
    for (a, a_count), (b, b_count) in product(*size_counts):
        overlaps = np.arange(max(1, a + b - n), min(a, b) + 1)
        log_ways = compute_log_binomial(a, overlaps) + compute_log_binomial(n - a, b - overlaps)
        pmf = np.exp(log_ways - compute_log_binomial(n, b))
        expected += a_count * b_count * (pmf * overlaps / n) @ np.log(overlaps * n / max(a * b, 1))
    information = row_entropy + column_entropy - _compute_entropy(table)
    return _adjust_for_chance(information, expected, np.sqrt(row_entropy * column_entropy))
