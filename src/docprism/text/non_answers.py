"""Recognition of non-answers, such as "n/a" and "-", by digest, so that no step needs the texts."""

import tomllib
from functools import cache
from importlib.resources import files

import numpy as np

from docprism.common.arrays import BoolArray, DigestArray
from docprism.common.digests import compute_digests

# A model stores only the phrases, so these spellings of them are part of the stored format.
CASE_FUNCTIONS = str, str.lower, str.upper, str.capitalize, str.title
TEMPLATES = "{}", "{}.", "{}..", "{}...", "{} .", "{}!", "{}!!", "{}。", "({})", "[{}]"
FILLER_CHARACTERS, MAX_FILLER_LENGTH = "-–—_.…,?/*。", 10


def load_non_answers() -> tuple[str, ...]:
    """Return the sorted phrases of all languages in non_answers.toml."""
    lists = tomllib.loads(files(__package__).joinpath("non_answers.toml").read_text("utf-8"))
    return tuple(sorted({phrase.strip() for phrase in ",".join(lists.values()).split(",")}))


def mark_non_answers(digests: DigestArray, phrases: tuple[str, ...]) -> BoolArray:
    """Return which `digests` are of one of `phrases` or of filler; none if `phrases` is empty."""
    return np.isin(digests, _compute_spelling_digests(phrases) if phrases else digests[:0])


@cache
def _compute_spelling_digests(phrases: tuple[str, ...]) -> DigestArray:
    """Return the digests of each spelling of `phrases`, and of each run of a filler character."""
    cased = {convert(phrase) for phrase in phrases for convert in CASE_FUNCTIONS}
    spellings = [template.format(phrase) for phrase in cased for template in TEMPLATES]
    lengths = range(1, MAX_FILLER_LENGTH + 1)
    fillers = [character * length for character in FILLER_CHARACTERS for length in lengths]
    return compute_digests(spellings + fillers)
