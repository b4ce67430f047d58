"""Parser for JSON and JSON Lines, whose records may be nested or paginated."""

import json
import re
from collections.abc import Container, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TextIO

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.decoding import open_text_stream
from docprism.readers.tabular.cell_types import CellType, infer_cell_type
from docprism.readers.tabular.header_detection import get_requested_column_names
from docprism.readers.tabular.record_tables import build_table_from_records
from docprism.readers.tabular.row_tables import build_table_from_rows
from docprism.readers.tabular.table import Table, format_cell, normalize_name

KeyPath = tuple[str, ...]  # the keys that lead to a value

BLOCK_LENGTH = 1_000_000
SAMPLE_VALUE_COUNT = 20
MAX_RECORD_DEPTH = 6
MIN_ID_KEYS = 10
NON_WHITESPACE_PATTERN = re.compile(r"\S")
TEXT_KEYS = {"text", "body", "content", "abstract"}
RECORD_LIST_KEYS = {
    *("data", "items", "results", "records", "rows", "hits", "value", "edges", "nodes"),
}
# Numbers stay strings, because the id 7.10 differs from 7.1.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def parse_json(content: bytes, source: Source) -> Table:
    """Return the records in `content` as a table. Nested fields become dotted column names."""
    values = _flatten_arrays(_iter_values(open_text_stream(content, source)))
    sample = list(islice(values, SAMPLE_VALUE_COUNT))
    paths = _find_record_paths(sample, get_requested_column_names(source))
    records: Iterable[Any] = chain(sample, values)
    notes: list[str] = []
    if paths:
        records = _iter_page_records(records, paths, notes)
    elif len(sample) == 1:
        records = _convert_frame_json(sample[0]) or sample
    table = _build_table(iter(records), source)
    table.notes += notes
    table.columns = [
        column._replace(aliases=tuple(".".join((*path, column.name)) for path in paths))
        for column in table.columns
    ]
    return table


def _build_table(records: Iterator[Any], source: Source) -> Table:
    """Return `records` as a table. Each is an object, a string or a list of cells."""
    head = list(islice(records, 1))
    numbered_records = enumerate(chain(head, records), start=1)
    if head and isinstance(head[0], list):
        rows = ((number, _format_row(row)) for number, row in numbered_records)
        return build_table_from_rows(rows, source)
    return build_table_from_records((_convert_record(*pair) for pair in numbered_records), source)


def _format_row(row: Any) -> list[str]:
    return [format_cell(cell) for cell in (row if isinstance(row, list) and row else [row])]


def _iter_values(stream: TextIO) -> Iterator[Any]:
    """Yield each top-level JSON value in `stream`, which is read in blocks of lines."""
    text, line_offset = "", 0
    while True:
        block = "".join(stream.readlines(max(BLOCK_LENGTH, 4 * len(text))))
        text += block
        offset = 0
        try:
            while value_start := NON_WHITESPACE_PATTERN.search(text, offset):
                value, offset = DECODER.raw_decode(text, value_start.start())
                yield value
        except json.JSONDecodeError as error:
            if not block or text[error.pos :].strip():  # not merely truncated by the block's end
                raise DocprismError(
                    f"line {line_offset + error.lineno} is not JSON "
                    f"({error.msg.removesuffix(' at')} at column {error.colno}). Correct that line."
                ) from None
        except RecursionError:
            raise DocprismError("the JSON values are nested too deeply. Flatten them.") from None
        if not block:
            return
        line_offset += text.count("\n", 0, offset)
        text = text[offset:]


def _flatten_arrays(values: Iterable[Any]) -> Iterator[Any]:
    """Yield `values`, expanding an array that is the only value or that holds objects."""
    stream = iter(values)
    head = list(islice(stream, 2))
    for value in chain(head, stream):
        is_array = isinstance(value, list)
        if is_array and (len(head) == 1 or not value or isinstance(value[0], dict)):
            yield from value
        else:
            yield value


def _find_record_paths(values: list[Any], requested_names: set[str]) -> list[KeyPath]:
    """Return the key paths of the record lists if `values` are pages of records, else []."""
    is_single = len(values) == 1
    paths: list[KeyPath] = []
    max_size = 0
    for value in values:
        if not isinstance(value, dict):
            return []
        record_lists = _find_record_lists(value, is_single)
        size = sum(len(format_cell(records)) for records in record_lists.values())
        other_fields = _flatten_record(_remove_paths(value, record_lists))
        cells = {normalize_name(name): cell for name, cell in other_fields.items()}
        prose = [cell for cell in cells.values() if _is_prose(cell)]
        if is_single:  # a single page may have a description of its own
            names = set(cells)
            is_record = 2 * max(map(len, prose), default=0) > size
        else:
            names = cells.keys() | map(normalize_name, value)
            has_content = bool(names & {"id", "label"} or (prose and record_lists))
            is_record = has_content and not _is_api_result(record_lists)
        if is_record or names & (TEXT_KEYS | requested_names):
            return []
        if size > max_size:
            paths, max_size = list(record_lists), size
    return paths


def _is_api_result(record_lists: dict[KeyPath, list[Any]]) -> bool:
    """Return whether `record_lists` has prose under a key that APIs use for their results."""
    results = (items for path, items in record_lists.items() if path[-1] in RECORD_LIST_KEYS)
    return any(_is_prose(format_cell(record)) for record in chain.from_iterable(results))


def _is_prose(value: Any) -> bool:
    return isinstance(value, str) and infer_cell_type(value) is CellType.PROSE


def _remove_paths(
    page: dict[str, Any], paths: Container[KeyPath], prefix: KeyPath = ()
) -> dict[str, Any]:
    """Return a copy of `page` without the values at `paths`."""
    return {
        key: _remove_paths(value, paths, (*prefix, key)) if isinstance(value, dict) else value
        for key, value in page.items()
        if (*prefix, key) not in paths
    }


def _find_record_lists(page: dict[str, Any], allow_strings: bool) -> dict[KeyPath, list[Any]]:
    """Return the largest outermost list of objects in `page`, and those with similar fields.

    With `allow_strings`, a single top-level list of other values also qualifies.
    """
    level: dict[KeyPath, Any] = {(): page}
    for _ in range(MAX_RECORD_DEPTH):
        level = {
            (*path, key): child
            for path, value in level.items()
            if isinstance(value, dict)
            for key, child in value.items()
        }
        lists = {path: items for path, items in level.items() if isinstance(items, list) and items}
        if records := {path: items for path, items in lists.items() if isinstance(items[0], dict)}:
            fields = max(records.values(), key=lambda items: len(format_cell(items)))[0].keys()
            similar_paths = (
                path for path in records if 2 * len(fields & records[path][0]) > len(fields)
            )
            return {path: records[path] for path in similar_paths}
        if allow_strings and len(lists) == 1 and len(next(iter(lists))) == 1:
            return lists
    return {}


def _iter_page_records(
    pages: Iterable[Any], paths: list[KeyPath], notes: list[str]
) -> Iterator[Any]:
    """Yield the records at `paths` in each of `pages`, then add the page count to `notes`."""
    empty_count = page_count = 0
    for page in pages:
        records = []
        for path in paths:
            child = page
            for key in path:
                child = child.get(key) if isinstance(child, dict) else None
            if child:
                records += child if isinstance(child, list) else [child]
        page_count += 1
        empty_count += not records
        yield from records
    if page_count > 1:
        note = f"{page_count:,} pages of records were unrolled ({empty_count:,} of them empty)"
        notes.append(note)


def _convert_frame_json(value: Any) -> list[dict[str, Any]]:
    """Return the records of `value` if it is a table in a pandas JSON orientation, else []."""
    if not isinstance(value, dict):
        return []
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        names = [format_cell(name) for name in value["columns"]]
        return [dict(zip(names, row or (), strict=False)) for row in value["data"]]
    if 2 * sum(map(_is_prose, value.values())) > len(value) >= MIN_ID_KEYS and TEXT_KEYS.isdisjoint(
        value
    ):
        return [{"id": key, "text": text} for key, text in value.items()]
    parts = [dict(enumerate(item)) if isinstance(item, list) else item for item in value.values()]
    if not parts or not all(isinstance(part, dict) for part in parts):
        return []
    is_column_oriented = "text" in value or all(str(key).isdecimal() for key in parts[0])
    if is_column_oriented and all(part.keys() == parts[0].keys() for part in parts):
        return [dict(zip(value, (part[key] for part in parts), strict=True)) for key in parts[0]]
    items = value.values()
    if len(parts) > 1 and all(isinstance(item, dict) and item.keys() & parts[0] for item in items):
        return [{"id": key} | record for key, record in value.items()]
    return []


def _convert_record(record_number: int, value: Any) -> dict[str, str]:
    if not isinstance(value, str | dict | None):
        raise DocprismError(f'record {record_number} is not an object such as {{"text": "..."}}.')
    return _flatten_record({"text": value} if isinstance(value, str) else value or {})


def _is_rich_text(value: Any) -> bool:
    """Return whether `value` is a list of plain and formatted spans, as Telegram exports text."""
    entities = [span for span in value if isinstance(span, dict)] if isinstance(value, list) else []
    return bool(entities) and all("text" in span for span in entities)


def _flatten_record(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """Return the cells of `record` by dotted name. A list of objects gives a line per object."""
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flatten_record(value, f"{prefix}{key}.")
        elif key == "text" and _is_rich_text(value):
            spans = (span["text"] if isinstance(span, dict) else span for span in value)
            cells[prefix + key] = " ".join(map(format_cell, spans))
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            lines: dict[str, list[str]] = {}
            for child in value:
                for name, cell in _flatten_record(child, f"{prefix}{key}.").items():
                    lines.setdefault(name, []).append(cell)
            cells |= {name: "\n".join(field_lines) for name, field_lines in lines.items()}
        else:
            cells[prefix + key] = format_cell(value)
    return cells
