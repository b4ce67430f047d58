"""Errors that are reported to the user as a message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path


class DocprismError(Exception):
    """An error that the user can fix. Its message names the cause and the remedy."""


class InfeasibleError(DocprismError):
    """One cell of the grid cannot be computed on this collection; the others can."""


class CorruptFileError(DocprismError):
    """The stored file at `path` is missing or unreadable. A cached one can be rebuilt."""

    def __init__(self, message: str, path: Path) -> None:
        super().__init__(message, path)
        self.path = path

    def __str__(self) -> str:
        return str(self.args[0])


@contextmanager
def prefix_errors(prefix: str) -> Iterator[None]:
    """Prepend `prefix` to the message of any DocprismError raised in the block."""
    try:
        yield
    except DocprismError as error:
        raise type(error)(f"{prefix}: {error}", *error.args[1:]) from None


def format_list(names: Iterable[object], max_items: int = 20) -> str:
    """Return the first `max_items` of `names` joined by commas, with the count of the others."""
    items = [str(name)[:60] for name in names]
    suffix = f" and {len(items) - max_items:,} more" if len(items) > max_items else ""
    return ", ".join(items[:max_items]) + suffix


def suggest_match(query: str, choices: Iterable[str], cutoff: float = 0.6) -> str:
    """Return a sentence that suggests the closest of `choices` to `query`; '' below `cutoff`."""
    choices_by_casefold = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(query.casefold(), choices_by_casefold, n=1, cutoff=cutoff)
    return f" Did you mean '{choices_by_casefold[matches[0]]}'?" if matches else ""
