"""Names that list several phrases, to cover a cluster that no single phrase covers."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, pairwise

import numpy as np

from docprism.analysis.naming.word_roles import fold_spelling
from docprism.common.arrays import BoolArray, FloatArray, IntArray

UNION_SEPARATOR, INTERSECTION_SEPARATOR = " & ", ": "  # "hockey & baseball", "exchange rate: wrong"
MAX_PART_COUNT, MAX_GROUP_PART_COUNT = 3, 4
MAX_LIST_LENGTH = 44  # characters; the map truncates a label at 48
TARGET_COVERAGE = 0.45  # a name that matches less of its cluster is widened
GROUP_TARGET_COVERAGE = 0.85  # the mean over a group's children, relative to CHILD_COVERAGE_CAP
CHILD_COVERAGE_CAP = 0.4  # covering more of one child does not make up for missing another
MIN_COVERAGE_GAIN = 0.05  # of each phrase that widens a name
PREFIX_LENGTH = 5  # listed words share no prefix this long: "atheists & atheism" is redundant


def join_parts(parts: Sequence[str], is_intersection: bool = False) -> str:
    """Return `parts` as a name: "A", "A & B" or "A, B & C"; "A: B" if `is_intersection`."""
    if is_intersection:
        return INTERSECTION_SEPARATOR.join(parts)
    return UNION_SEPARATOR.join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


class NamingTarget:
    """The documents that a name should match. For a group, `children` has each one's cluster."""

    def __init__(self, is_member: BoolArray, children: IntArray | None) -> None:
        self.members = pack_bits(is_member)
        if children is None:
            self.min_coverage, self.max_part_count = TARGET_COVERAGE, MAX_PART_COUNT
            masks, cap = [is_member], 1.0
        else:
            self.min_coverage, self.max_part_count = GROUP_TARGET_COVERAGE, MAX_GROUP_PART_COUNT
            masks = [children == child for child in np.unique(children[is_member])]
            cap = CHILD_COVERAGE_CAP
        self._children = pack_bits(np.array(masks))
        self._max_counts = cap * count_bits(self._children)

    def compute_coverage(self, bitsets: IntArray) -> FloatArray:
        """Return the fraction of members in each of `bitsets`; for a group, its capped mean."""
        counts = count_bits(bitsets[..., None, :] & self._children)
        totals: FloatArray = np.minimum(counts / self._max_counts, 1).sum(axis=-1)
        return totals / len(self._children)


class PhrasePool:
    """The phrases that the name of `target` may list, best first. A part is an index into them.

    Each has its `tokens`, its `stems`, a bitset of the documents that it `matches`, and a score
    per matched member in `unit_scores`, which is 0 if it may not widen a name.
    """

    def __init__(
        self,
        tokens: list[list[str]],
        stems: list[set[int]],
        matches: IntArray,
        unit_scores: FloatArray,
        target: NamingTarget,
    ) -> None:
        self._tokens, self._stems = list(map(tuple, tokens)), stems
        self._matches, self._unit_scores, self._target = matches, unit_scores, target
        self._lengths = np.array([len(" ".join(phrase)) for phrase in tokens])

    def list_disjoint_pairs(self, count: int) -> IntArray:
        """Return the (n, 2) pairs of the first `count` phrases with no stem or prefix in common."""
        phrases = zip(self._tokens[:count], self._stems, strict=False)
        keys = [{*_compute_prefixes(tokens), *stems} for tokens, stems in phrases]
        pairs = [(i, j) for i, j in combinations(range(len(keys)), 2) if not keys[i] & keys[j]]
        return np.array(pairs, int).reshape(-1, 2)

    def widen_name(self, parts: list[int]) -> tuple[list[int], float]:
        """Return `parts`, extended greedily to the target's coverage, and their coverage."""
        target, covered = self._target, np.bitwise_or.reduce(self._matches[parts])
        coverage = float(target.compute_coverage(covered))
        while coverage < target.min_coverage and len(parts) < target.max_part_count:
            length = self._lengths[parts].sum() + len(UNION_SEPARATOR) * len(parts)
            gains = target.compute_coverage(self._matches | covered) - coverage
            is_eligible = (gains >= MIN_COVERAGE_GAIN) & (length + self._lengths <= MAX_LIST_LENGTH)
            is_eligible &= self._unit_scores > 0
            ranking = np.argsort(-self._unit_scores * gains, kind="stable")
            for addition in ranking[is_eligible[ranking]].tolist():
                if not any(self._is_redundant(part, addition) for part in parts):
                    break
            else:
                break
            parts, covered = [*parts, addition], covered | self._matches[addition]
            coverage += gains[addition]
        return parts, coverage

    def _is_redundant(self, first: int, second: int) -> bool:
        """Return whether one phrase contains the other, or they have variants of one word."""
        if self._stems[first] <= self._stems[second] or self._stems[first] >= self._stems[second]:
            return True
        shared = set(self._tokens[first]).intersection(self._tokens[second])
        left, right = (
            _compute_prefixes(tuple(token for token in self._tokens[part] if token not in shared))
            for part in (first, second)
        )
        return not (left and right and left.isdisjoint(right))


@lru_cache(maxsize=10_000)
def _compute_prefixes(tokens: tuple[str, ...]) -> frozenset[str]:
    """Return the folded prefixes of `tokens` and of their adjacent pairs: "wi-fi" has "wifi"."""
    words = *tokens, *map("".join, pairwise(tokens))
    return frozenset(fold_spelling(word)[:PREFIX_LENGTH] for word in words)


def pack_bits(masks: BoolArray) -> IntArray:
    """Return the last axis of `masks` as a bitset of 64-bit words."""
    packed = np.packbits(masks, axis=-1)
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8)), np.uint64)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words


def count_bits(bitsets: IntArray) -> FloatArray:
    """Return the number of set bits along the last axis of `bitsets`."""
    counts: FloatArray = np.bitwise_count(bitsets).sum(axis=-1, dtype=float)
    return counts
