"""Reads a codebook: a table of categories, or a file with a name on each line."""

import re
from pathlib import Path

from docprism.config.categories import Category, build_category, validate_categories
from docprism.config.input_formats import UNKNOWN_FORMAT, get_source_format
from docprism.config.settings import Source
from docprism.errors import DocprismError, format_list
from docprism.readers.side_tables import translate_side_table_errors
from docprism.readers.tabular.table import normalize_name
from docprism.readers.tabular.table_formats import parse_table

MAX_CODEBOOK_BYTES = 20_000_000
# The headings of each field, in order of preference.
HEADINGS = {
    "name": (
        *("name", "names", "category_name", "code_name", "subcategory", "sub-category", "subtheme"),
        *("sub-theme", "label", "category", "categories", "theme", "topic", "code", "codes"),
    ),
    "description": ("description", "descriptions", "definition", "definitions", "meaning", "memo"),
    "keywords": ("keywords", "keyword", "key_words", "terms", "synonyms"),
    "group": ("group", "groups", "group_name", "parent", "family", "category", "theme"),
}
LIST_HEADINGS = "name", "names", "category", "categories"  # may follow a title in a plain list
LIST_MARKER_PATTERN = re.compile(r"^\s*(?:[-*•]|\d+[.)])\s+")
MAX_TITLE_ROWS = 10

Row = tuple[int, list[str]]  # the row's number in the file, and its stripped cells


def read_codebook(path: str) -> list[Category]:
    """Return the validated categories in the file at `path`, in its order."""
    with translate_side_table_errors(path):
        if Path(path).stat().st_size > MAX_CODEBOOK_BYTES:
            raise DocprismError(
                f"a codebook may have {MAX_CODEBOOK_BYTES // 10**6} MB. Give the file of "
                "categories here, and not that of the documents."
            )
        return convert_codebook_rows(_read_rows(path))


def convert_codebook_rows(rows: list[Row]) -> list[Category]:
    """Return the validated categories in `rows`, which may start with a title and a header."""
    columns, rows = _find_columns([row for row in rows if any(row[1])])
    if not rows:
        raise DocprismError("the codebook lists no category. Put one name in each row.")
    categories = [
        build_category({field: cells[index] for field, index in columns.items()})
        for _, cells in rows
    ]
    validate_categories(categories, [f"row {number}" for number, _ in rows])
    return categories


def _read_rows(path: str) -> list[Row]:
    """Return every row of the file at `path`, including any title and header."""
    # `carry` tells the dialect detection which headings to expect.
    headings = tuple(heading for names in HEADINGS.values() for heading in names)
    source = Source(path, header=False, carry=headings)
    file_format = get_source_format(source)
    table = parse_table(
        "lines" if file_format == UNKNOWN_FORMAT else file_format, Path(path).read_bytes(), source
    )
    columns = [table.load_stripped_column(index) for index in range(len(table.columns))]
    rows = [
        (number, [cell or "" for cell in cells])
        for number, *cells in zip(table.row_numbers, *columns, strict=True)
    ]
    has_own_names = table.column_names != ["text"] and not table.is_unnamed_column(0)
    return [(0, table.column_names), *rows] if has_own_names else rows


def _find_columns(rows: list[Row]) -> tuple[dict[str, int], list[Row]]:
    """Return the column index of each field of a category, and the `rows` below the header."""
    filled_columns = sorted(
        {index for _, cells in rows for index, cell in enumerate(cells) if cell}
    )
    for row_index, (_, cells) in enumerate(rows[:MAX_TITLE_ROWS]):
        columns = _match_headings(cells)
        # Lower in a plain list, a word such as "Code" is a category.
        is_plain_name = len(filled_columns) == 1 and row_index > 0
        if is_plain_name and (row_index > 2 or normalize_name("".join(cells)) not in LIST_HEADINGS):
            continue
        is_title = len(filled_columns) > 1 and sum(map(bool, cells)) == 1
        if "name" in columns and not is_title:
            return columns, rows[row_index + 1 :]
    if len(filled_columns) > 1:
        raise DocprismError(
            f"the table has several columns, and none is headed 'name' (its first row is: "
            f"{format_list(filter(None, rows[0][1]))}). Add a header with name and any of "
            "description, keywords and group, or save the names alone in a .txt file."
        )
    return {"name": 0}, [
        (number, [LIST_MARKER_PATTERN.sub("", "".join(cells))]) for number, cells in rows
    ]


def _match_headings(cells: list[str]) -> dict[str, int]:
    """Return the index in `cells` of each field's most preferred heading."""
    indices = {normalize_name(cell): index for index, cell in reversed(list(enumerate(cells)))}
    columns = {}
    for field, headings in HEADINGS.items():
        if heading := next((heading for heading in headings if heading in indices), None):
            columns[field] = indices.pop(heading)
    return columns
