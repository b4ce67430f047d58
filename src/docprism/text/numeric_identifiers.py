"""Separating numeric identifiers (404, Windows 10) from amounts, dates and serial numbers.

A short alphanumeric token is always a term, and so is a number beside a cue such as "error".
Any other number must be one of the collection's identifiers, which are fitted on a sample.
"""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from docprism.common.arrays import BoolArray, IntArray
from docprism.text.standard_tokenizer import QUANTITY_TOKEN
from docprism.text.token_sequence import TokenSequence

# Bare numbers, and alphanumeric tokens that are long enough to be serial numbers.
NUMBER_PATTERN = r"^[\p{Nd}.:]+$|\p{Nd}{4}|\p{Nd}.{8}|.{8}\p{Nd}|\p{Nd}\pL+\p{Nd}+\pL+\p{Nd}"
# Only a number that can be a day, a year or a time makes "march" or "sun" part of a date.
DATE_PART_PATTERN = rf"^(?:[0-3]?\d|(?:19|20)\d\d|{QUANTITY_TOKEN})$"
NUMBER_CUES = tomllib.loads(files(__package__).joinpath("number_cues.toml").read_text("utf-8"))
MIN_DOCUMENT_COUNT = 3
MIN_OCCURRENCE_FRACTION = 0.02  # among numbers of equal length, where serial numbers are uniform


class NumberContexts(NamedTuple):
    """The positions of the numbers in a token sequence, classified by their adjacent tokens."""

    positions: IntArray
    has_identifier_cue: BoolArray
    is_quantity: BoolArray  # an amount, a date or a serial number
    month_positions: IntArray  # of the month names that are part of a date


def filter_numbers(tokens: TokenSequence, identifiers: Iterable[str]) -> TokenSequence:
    """Return `tokens` without dates or numbers, except cued numbers and `identifiers`."""
    numbers = _find_numbers(tokens)
    is_fitted = tokens.compute_membership_mask(identifiers)[tokens.token_ids[numbers.positions]]
    is_term = numbers.has_identifier_cue | (is_fitted & ~numbers.is_quantity)
    return tokens.remove_positions(np.append(numbers.positions[~is_term], numbers.month_positions))


def fit_numeric_identifiers(tokens: TokenSequence, stop_words: Iterable[str]) -> frozenset[str]:
    """Return the numbers that `tokens` use as names. `stop_words` cannot be part of a name."""
    numbers = _find_numbers(tokens)
    vocabulary: list[str] = tokens.vocabulary.to_pylist()
    counts = Counter(vocabulary[token_id] for token_id in tokens.token_ids[numbers.positions])
    counts_by_length = Counter(map(len, counts.elements()))
    positions = numbers.positions[numbers.has_identifier_cue | ~numbers.is_quantity]
    is_number = tokens.compute_pattern_mask(NUMBER_PATTERN)
    is_name = ~is_number & ~tokens.compute_membership_mask(stop_words)
    documents = defaultdict(set)
    predecessors = defaultdict[str, Counter[int]](Counter)
    for position, document in zip(positions, tokens.get_document_indices(positions), strict=True):
        number, previous_id = vocabulary[tokens.token_ids[position]], tokens.token_ids[position - 1]
        documents[number].add(document)
        if is_name[previous_id] and not tokens.starts_phrase[position]:
            predecessors[number][previous_id] += 1

    def is_identifier(number: str) -> bool:
        if len(documents[number]) < max(MIN_DOCUMENT_COUNT, counts[number] / 4) or _is_year(number):
            return False
        if len(number) <= 2 or "." in number:
            # Small numbers are ubiquitous, so one must mostly follow one word, as in "Windows 10".
            return 2 * max(predecessors[number].values(), default=0) > counts[number]
        return counts[number] >= MIN_OCCURRENCE_FRACTION * counts_by_length[len(number)]

    candidates = set(filter(is_identifier, documents))
    # A round number is an amount, unless other identifiers of its length are about as frequent,
    # as 404 is for 500.
    non_round_counts = Counter[int]()
    for number in candidates:
        non_round_counts[len(number)] += 0 if _is_round(number) else counts[number]
    return frozenset(
        number
        for number in candidates
        if not _is_round(number) or 2 * non_round_counts[len(number)] >= counts[number]
    )


def _find_numbers(tokens: TokenSequence) -> NumberContexts:
    positions = np.flatnonzero(tokens.compute_pattern_mask(NUMBER_PATTERN).take(tokens.token_ids))
    next_lines = np.searchsorted(tokens.line_offsets, positions, side="right")
    has_previous = positions > tokens.line_offsets[next_lines - 1]
    has_next = positions + 1 < tokens.line_offsets[next_lines]
    next_positions = positions + has_next
    has_next &= ~tokens.starts_phrase[next_positions]
    number_ids = tokens.token_ids[positions]
    follows, precedes = {}, {}
    for cue, words in NUMBER_CUES.items():
        is_cue = tokens.compute_membership_mask(words.split())
        follows[cue] = has_previous & is_cue[tokens.token_ids[positions - 1]]
        precedes[cue] = has_next & is_cue[tokens.token_ids[next_positions]]
    is_date_part = tokens.compute_pattern_mask(DATE_PART_PATTERN)[number_ids]
    follows_month = is_date_part & follows["months"]
    precedes_month = is_date_part & precedes["months"]
    is_quantity = tokens.compute_membership_mask([QUANTITY_TOKEN])[number_ids]
    is_quantity |= follows_month | precedes_month | precedes["units"]
    has_three_digits = tokens.compute_pattern_mask(r"^\d{3}$")[number_ids]
    is_status_code = has_three_digits & (follows["status_code"] | precedes["identifier"])
    return NumberContexts(
        positions,
        (follows["identifier"] | is_status_code) & ~is_quantity,
        is_quantity | follows["quantity"],
        np.concatenate([positions[follows_month] - 1, positions[precedes_month] + 1]),
    )


def _is_year(number: str) -> bool:
    return len(number) == 4 and number.isdigit() and number[:2] in ("19", "20")


def _is_round(number: str) -> bool:
    return len(number) > 2 and number.isdigit() and number.endswith("0")
