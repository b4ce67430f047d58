"""The user's categories, and their validation."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from docprism.errors import DocprismError

MAX_CATEGORY_COUNT = 1000
MAX_NAME_LENGTH = 200
MAX_DEFINITION_LENGTH = 20_000  # characters of a description and its keywords
SPACING_PATTERN = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")  # with control characters
KEYWORD_SEPARATOR_PATTERN = re.compile(r"[,;|\n，；、]")


class Category(NamedTuple):
    """One entry of a codebook."""

    name: str
    description: str = ""
    keywords: tuple[str, ...] = ()
    group: str = ""


def normalize_category_name(name: str) -> str:
    """Return the form in which names are compared: without letter case or repeated spaces."""
    return _collapse_whitespace(unicodedata.normalize("NFKC", name).casefold())


def _collapse_whitespace(text: str) -> str:
    return SPACING_PATTERN.sub(" ", text).strip()


def build_category(entry: str | Mapping[str, Any]) -> Category:
    """Return the category for `entry`: a name, or a mapping of the fields of `Category`."""
    fields: Mapping[str, Any] = entry if isinstance(entry, Mapping) else {"name": entry}
    name, description, group = (
        _collapse_whitespace(str(fields.get(key, ""))) for key in ("name", "description", "group")
    )
    keywords = fields.get("keywords", ())
    if isinstance(keywords, str):
        keywords = KEYWORD_SEPARATOR_PATTERN.split(keywords)
    stripped_keywords = filter(None, (str(keyword).strip() for keyword in keywords))
    return Category(name, description, tuple(stripped_keywords), group)


def validate_categories(categories: Sequence[Category], locations: Iterable[str]) -> None:
    """Raise DocprismError for a blank, repeated or overlong entry of `categories`.

    `locations` names each entry in the message, such as "row 3".
    """
    if len(categories) > MAX_CATEGORY_COUNT:
        raise DocprismError(
            f"there are {len(categories):,} categories, and the limit is {MAX_CATEGORY_COUNT:,}. "
            "Check that these are category names, and not documents or ids."
        )
    first_locations: dict[str, str] = {}
    for (name, description, keywords, group), location in zip(categories, locations, strict=True):
        if not name:
            raise DocprismError(f"the category in {location} has no name. Name it, or remove it.")
        if max(len(name), len(group)) > MAX_NAME_LENGTH:
            raise DocprismError(
                f"a name in {location} has more than {MAX_NAME_LENGTH} characters. Shorten it, "
                "and put the rest under 'description'."
            )
        if len(description) + sum(map(len, keywords)) > MAX_DEFINITION_LENGTH:
            raise DocprismError(
                f"the description and keywords of '{name}' have more than "
                f"{MAX_DEFINITION_LENGTH:,} characters. Shorten them."
            )
        first_location = first_locations.setdefault(normalize_category_name(name), location)
        if first_location != location:
            raise DocprismError(
                f"the category '{name}' is in both {first_location} and {location}. "
                "Remove one, or rename it."
            )
