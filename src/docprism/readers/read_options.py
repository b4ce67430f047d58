"""Reuse of a model's read options for new input. `fitted` is the model's stored `Source`."""

from contextlib import suppress

from docprism.config.input_formats import (
    MATRIX_FORMATS,
    SPLIT_FORMATS,
    STDIN,
    detect_format_from_name,
    get_suffix,
)
from docprism.config.settings import Source
from docprism.errors import format_list
from docprism.readers.decoding import decode_prefix, is_unicode, normalize_newlines
from docprism.readers.documents.subtitles import Turn
from docprism.readers.documents.transcripts import SAMPLE_LENGTH, is_transcript
from docprism.readers.tabular.table import Table, matches_name
from docprism.readers.tabular.table_formats import SNIFF_BYTES, detect_format_from_content

LAYOUT_KEYS = "delimiter", "quote", "header", "sheet"
SEPARATOR_TRANSLATION = str.maketrans(dict.fromkeys(",;\t|\"'\r", "\n"))


def apply_fitted_encoding(fitted_source: Source | None, source: Source, content: bytes) -> Source:
    """Return `source` with the fitted encoding, unless `content` is Unicode or invalid in it."""
    if fitted_source and fitted_source.encoding and not source.encoding and not is_unicode(content):
        with suppress(UnicodeError):
            content.decode(fitted_source.encoding)
            return source._replace(encoding=fitted_source.encoding)
    return source


def apply_fitted_format(fitted_source: Source | None, source: Source, content: bytes) -> Source:
    """Return `source` with the fitted format, if the suffixes match or `content` has no format."""
    if source.format:
        return source
    if _is_expected_transcript(fitted_source, source, content):
        return source._replace(format="transcript")
    if fitted_source and fitted_source.format in SPLIT_FORMATS:
        fitted_source = fitted_source._replace(format=None, text=())
    if source.path == STDIN:
        return source._replace(format=_detect_stdin_format(fitted_source, source, content))
    detected_format = detect_format_from_name(source.path) or detect_format_from_content(
        content, source
    )
    if fitted_source and (not detected_format or _has_fitted_suffix(fitted_source, source.path)):
        return source._replace(format=fitted_source.format)
    return source


def _is_expected_transcript(fitted_source: Source | None, source: Source, content: bytes) -> bool:
    """Return whether `content` is a transcript, and no key or fit says to read it otherwise."""
    if (
        (fitted_source and fitted_source.format != "transcript")
        or detect_format_from_name(source.path) not in (None, "lines")
        or source.delimiter
        or source.rows
        or not set(source.text) <= set(Turn._fields)
        or detect_format_from_content(content, source) not in (None, "csv")
    ):
        return False
    prefix = normalize_newlines(decode_prefix(content[:SAMPLE_LENGTH], source))
    return is_transcript(prefix, is_expected=fitted_source is not None)


def _detect_stdin_format(fitted_source: Source | None, source: Source, content: bytes) -> str:
    """Return the format of piped `content`: the fitted one if it is plausible, else "lines"."""
    if fitted_source and fitted_source.format == "lines":
        return "lines"
    if detected_format := detect_format_from_content(content, source):
        return detected_format
    if source.text or source.delimiter:
        return "csv"
    file_format = fitted_source and (
        fitted_source.format or detect_format_from_name(fitted_source.path)
    )
    if file_format in MATRIX_FORMATS or (file_format == "xlsx" and b"\0" in content[:100]):
        return file_format
    if file_format in ("json", "jsonl") and content.lstrip().startswith((b'["', b"[\n", b"{")):
        return file_format
    is_table = fitted_source and (file_format == "csv" or fitted_source.text or fitted_source.rows)
    return (
        "csv"
        if fitted_source and is_table and _has_fitted_columns(fitted_source, source, content)
        else "lines"
    )


def _has_fitted_columns(fitted_source: Source, source: Source, content: bytes) -> bool:
    """Return whether `content` starts as delimited text with the columns of `fitted_source`."""
    head = decode_prefix(content[:SNIFF_BYTES], source)
    cells = (
        head.replace(fitted_source.delimiter or ",", ",")
        .translate(SEPARATOR_TRANSLATION)
        .split("\n")
    )
    columns = [
        str(column)
        for column in (*fitted_source.text, fitted_source.rows, "text")
        if column is not None
    ]
    if column_numbers := [int(column) for column in columns if column.isdecimal()]:
        return len(cells) >= max(column_numbers) * len(head.splitlines())
    return any(matches_name(cell, column) for column in columns for cell in cells)


def apply_fitted_layout(
    fitted_source: Source | None, file_format: str, name: str, content: bytes, source: Source
) -> Source:
    """Return `source` with the fitted layout keys, if the file `name` has the fitted format."""
    if fitted_source and (
        file_format != "lines" or _has_fitted_columns(fitted_source, source, content)
    ):
        fitted_format = fitted_source.format or detect_format_from_name(fitted_source.path)
        has_fitted_format = fitted_format == file_format and detect_format_from_name(name) is None
        if has_fitted_format or _has_fitted_suffix(fitted_source, name):
            source = _copy_unset_keys(source, fitted_source, LAYOUT_KEYS)
        if file_format != "lines" or _has_fitted_suffix(fitted_source, name):
            # Header detection uses these column names.
            source = _copy_unset_keys(source, fitted_source, ("text", "rows", "columns"))
    return source


def apply_fitted_columns(fitted_source: Source | None, source: Source, table: Table) -> Source:
    """Return `source` with the fitted column keys, where `table` has those columns.

    A column that is named like the key takes precedence over a stored column number.
    """
    if fitted_source is None:
        return source
    columns_by_keys = {
        ("text",): fitted_source.text,
        ("id",): (fitted_source.id,),
        ("rows", "columns", "values"): (
            fitted_source.rows,
            fitted_source.columns,
            fitted_source.values,
        ),
    }
    for keys, columns in columns_by_keys.items():
        fitted_columns = [column for column in columns if column is not None]
        is_positional = any(str(column).isdecimal() for column in fitted_columns)
        if getattr(source, keys[0]) or (is_positional and len(table.find_columns(keys[0])) == 1):
            continue
        if all(map(table.find_columns, fitted_columns)):
            source = _copy_unset_keys(source, fitted_source, keys)
            if is_positional:
                numbers = format_list(fitted_columns)
                table.notes.append(f"as in the fit, {keys[0]} came from column {numbers}")
    return source


def _has_fitted_suffix(fitted_source: Source, name: str) -> bool:
    new_path, fitted_path = (
        path.lower().removesuffix(".gz") for path in (name, fitted_source.path)
    )
    return get_suffix(new_path) == get_suffix(fitted_path)


def _copy_unset_keys(source: Source, fitted_source: Source, keys: tuple[str, ...]) -> Source:
    unset_keys = [key for key in keys if getattr(source, key) in (None, ())]
    return source._replace(**{key: getattr(fitted_source, key) for key in unset_keys})
