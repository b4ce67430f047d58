"""Escaping of CSV cells that a spreadsheet would run as formulas, and lookup of escaped ids."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from docprism.errors import DocprismError

# Both patterns must be valid in Python and in Arrow's RE2.
FORMULA_PATTERN = re.compile(r"\t|\s*[=+\-@]")
SIGNED_NUMBER_PATTERN = re.compile(r"[-+]\d+([.,]\d+)?")
ESCAPE_PREFIX = "'"


def escape_formula(text: str) -> str:
    """Return `text` as a CSV file has it: with a leading apostrophe if it starts like a formula."""
    is_formula = FORMULA_PATTERN.match(text) and not SIGNED_NUMBER_PATTERN.fullmatch(text)
    return ESCAPE_PREFIX + text if is_formula else text


def count_escaped_ids(ids: pa.Array | pa.ChunkedArray) -> int:
    """Return how many of `ids` `escape_formula` changes."""
    candidates = ids.filter(pc.match_substring_regex(ids, f"^(?:{FORMULA_PATTERN.pattern})"))
    return sum(escape_formula(candidate) != candidate for candidate in candidates.to_pylist())


def find_id_index(ids: pa.Array | pa.ChunkedArray, document_id: str) -> int:
    """Return the index in `ids` of `document_id`, in its exact or else its escaped form, or -1."""
    index: int = pc.index(ids, document_id).as_py()
    if index < 0 and escape_formula(unescaped_id := document_id[1:]) == document_id:
        index = pc.index(ids, unescaped_id).as_py()
    return index


def find_document_row(ids: pa.Array | pa.ChunkedArray, document_id: str) -> int:
    """Return `find_id_index` of `document_id` in `ids`. Raise DocprismError if it is absent."""
    if (row := find_id_index(ids, document_id.encode("utf-8", "replace").decode())) < 0:
        raise DocprismError("no document has that id. The ids are in assignments.csv.")
    return row
