"""Validates and resolves the config's collections, without opening any document."""

import codecs
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from docprism.config.categories import build_category, validate_categories
from docprism.config.input_formats import (
    MATRIX_FORMATS,
    STDIN,
    SUFFIXES_BY_FORMAT,
    get_source_format,
    is_matrix_source,
)
from docprism.config.keys import build_section, get_keys
from docprism.config.languages import resolve_language
from docprism.config.projection_methods import PROJECTION_METHODS
from docprism.config.settings import (
    COLLECTION_SCHEMA,
    COLLECTION_SECTIONS,
    AnalyzerSettings,
    CategorySettings,
    ClusterSelection,
    Collection,
    CollectionDefaults,
    Source,
)
from docprism.config.validation import validate_config
from docprism.errors import DocprismError, format_list, prefix_errors, suggest_match

VALID_NAME_PATTERN = re.compile(r"\w[\w .-]{0,79}(?<![ .])")
DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
# The entries of the results directory, beside which each collection gets its directory.
RESERVED_COLLECTION_NAMES = (
    *("tables", "topics", "figures", "logs", "work"),
    *("report.html", "summary.txt", "provenance.json"),
)
PATH_KEYS = tuple(name for name, key in get_keys(*COLLECTION_SECTIONS).items() if key.is_path)
# The keys that a collection with `from` may set. It inherits the others from its parent.
CHILD_COLLECTION_KEYS = {
    *get_keys(Collection, CategorySettings, CollectionDefaults),
    *("extra_stop_words", "carry"),
}
DATE_KEYS = {"dates", "period", "compare_at"}
NON_INHERITED_KEYS = {*get_keys(Collection, CategorySettings), "clusters"} - DATE_KEYS
EDGE_LIST_KEYS = ("rows", "columns", "values", "names", "min_degree", "min_column_degree")
DOCUMENT_COLUMN_KEYS = ("text", "id", "carry", "example_column")
TABLE_ONLY_KEYS = (*DOCUMENT_COLUMN_KEYS, "delimiter", "quote", "header", "sheet", *EDGE_LIST_KEYS)


def validate_names(names: Iterable[str], kind: str, reserved_names: Iterable[str]) -> None:
    """Raise if one of `names`, of this `kind`, is invalid, repeated or in `reserved_names`.

    Names become directories, so they are compared case-insensitively, as some file systems do.
    """
    owners = dict.fromkeys(reserved_names, "docprism itself")
    for name in names:
        if not VALID_NAME_PATTERN.fullmatch(unicodedata.normalize("NFC", name)):
            raise DocprismError(
                f"'{name}' cannot name a {kind}. Use letters, digits, spaces, '.', '-' and '_'."
            )
        if name.casefold() in owners:
            raise DocprismError(
                f"the {kind} name '{name}' is already used by {owners[name.casefold()]}. Rename it."
            )
        owners[name.casefold()] = f"the {kind} '{name}'"


def resolve_collections(
    entries: dict[str, dict[str, Any]], defaults: CollectionDefaults
) -> dict[str, Collection]:
    """Return the collection for each of `entries`; `defaults` fill the keys that it omits."""
    validate_names(entries, "collection", RESERVED_COLLECTION_NAMES)
    resolved_entries = {}
    for name, entry in entries.items():
        with prefix_errors(f"collection '{name}'"):
            if entry.get("path") == STDIN:
                raise DocprismError("a run cannot read standard input. Save it as a file first.")
            keys = defaults._asdict() | _merge_inherited_keys(name, entries)
            resolved_entries[name] = _build_collection(name, keys)
    parents = (
        resolved_entries[entry.parent.collection]
        for entry in resolved_entries.values()
        if entry.parent
    )
    if not all(parent.defaults.clusters for parent in parents):
        raise DocprismError("'from' needs its parent's clusters, and 'clusters' is []. Remove one.")
    return resolved_entries


def validate_collection(entry: dict[str, Any]) -> Collection:
    """Return the collection that `entry` describes, outside any config."""
    return _build_collection("documents", validate_config(entry, COLLECTION_SCHEMA))


def validate_source(entry: dict[str, Any]) -> Source:
    """Return the source that `entry` describes, outside any config."""
    return validate_collection(entry).source


def _merge_inherited_keys(
    name: str, entries: dict[str, dict[str, Any]], children: tuple[str, ...] = ()
) -> dict[str, Any]:
    """Return the keys of collection `name` over its ancestors'; `children` detects cycles."""
    entry = entries[name]
    if sum(key in entry for key in ("path", "from", "docstrings")) != 1:
        raise DocprismError(
            "give either 'path' (a directory or file) or 'from' (another's clusters)."
        )
    if "from" not in entry:
        return entry
    parent, visited_names = entry["from"]["collection"], (*children, name)
    if parent not in entries:
        raise DocprismError(
            f"'from' names '{parent}', which is not a collection.{suggest_match(parent, entries)}"
        )
    if parent in visited_names:
        raise DocprismError(f"'from' goes in a circle: {format_list([*visited_names, parent])}.")
    if forbidden_keys := entry.keys() - CHILD_COLLECTION_KEYS:
        raise DocprismError(f"'{min(forbidden_keys)}' is taken from its parent. Remove it here.")
    parent_keys = _merge_inherited_keys(parent, entries, visited_names)
    return {
        key: value for key, value in parent_keys.items() if key not in NON_INHERITED_KEYS
    } | entry


def _build_collection(name: str, entry: dict[str, Any]) -> Collection:
    """Return the collection `name` from its schema-validated `entry`, with paths checked."""
    values = dict(entry)
    values["language"] = resolve_language(entry.get("language", Source().language))
    for key in PATH_KEYS:
        if isinstance(values.get(key), dict):
            values[key] = {
                method: _require_existing_path(path, key) for method, path in values[key].items()
            }
        elif isinstance(values.get(key), str) and values[key] != STDIN:
            values[key] = _require_existing_path(values[key], key)
    if "delimiter" in values:
        values["delimiter"] = DELIMITER_NAMES.get(values["delimiter"].lower(), values["delimiter"])
    if "format" in values:
        values["format"] = _resolve_format(values["format"])
    if "embeddings" in values:
        values["embeddings"] = normalize_embeddings_name(values["embeddings"])
    source = build_section(Source, values)
    _validate_source_keys(source, values)
    method_paths = {key: values.get(key, {}) for key in ("vectors", "partitions")}
    method_names = [*method_paths["vectors"], *method_paths["partitions"]]
    validate_names(method_names, "method", [*PROJECTION_METHODS, "answer"])
    return build_section(
        Collection,
        values | method_paths,
        name=name,
        source=source,
        analyzer_settings=build_section(AnalyzerSettings, values, language=source.language),
        category_settings=_build_category_settings(values),
        defaults=build_section(CollectionDefaults, values),
        parent=build_section(ClusterSelection, values["from"]) if "from" in values else None,
    )


def _build_category_settings(values: dict[str, Any]) -> CategorySettings:
    """Return the category keys of `values`, with listed categories validated."""
    entries = values.get("categories", ())
    if not isinstance(entries, str):
        entries = tuple(map(build_category, entries))
        locations = [f"entry {number} of 'categories'" for number in range(1, len(entries) + 1)]
        validate_categories(entries, locations)
    settings = build_section(CategorySettings, values, categories=entries)
    if settings.is_guided and "model" in values:
        key = "categories" if settings.categories else "example_column"
        raise DocprismError(
            f"'{key}' guides a fit, and with 'model' nothing is fitted. Remove '{key}' to use the "
            "model's clusters, or 'model' to fit new ones."
        )
    return settings


def normalize_embeddings_name(name: str) -> str:
    """Return `name` as the keyword "auto" or "none", or else with a leading ~ expanded."""
    keyword = name.strip().lower()
    return keyword if keyword in ("auto", "none") else os.path.expanduser(name)  # noqa: PTH111 (or a name)


def _resolve_format(format_name: str) -> str:
    for name in SUFFIXES_BY_FORMAT:
        if name.replace("-", "") == format_name.strip().lower().replace("-", ""):
            return name
    formats = format_list(SUFFIXES_BY_FORMAT, max_items=40)
    hint = suggest_match(format_name, SUFFIXES_BY_FORMAT)
    raise DocprismError(f"format is '{format_name}', but must be one of {formats}.{hint}")


def _require_existing_path(user_path: str, key: str) -> str:
    """Return `user_path` with ~ expanded; raise DocprismError for `key` if it is missing."""
    path = Path(user_path).expanduser()
    if path.exists():
        return str(path)
    missing_path = next(part for part in (path, *path.parents) if part.parent.exists())
    siblings = [entry.name for entry in missing_path.parent.glob("*")]
    hint = "Give a file or directory." if key == "path" else f"Correct the key '{key}'."
    raise DocprismError(
        f"{user_path} does not exist (looked for {path.absolute()})."
        f"{suggest_match(missing_path.name, siblings)} {hint}"
    )


def _validate_source_keys(source: Source, entry: dict[str, Any]) -> None:
    """Raise DocprismError if the keys of `entry` conflict with each other or with `source`."""
    if source.path != STDIN and get_source_format(source) in ("docstrings", *MATRIX_FORMATS):
        misplaced_keys = [key for key in TABLE_ONLY_KEYS if key in entry]
        if misplaced_keys:
            raise DocprismError(
                f"'{misplaced_keys[0]}' is for tables, and this is not one. Remove it."
            )
    if any(key in entry for key in EDGE_LIST_KEYS):
        if source.rows is None or source.columns is None:
            raise DocprismError("an edge list needs both 'rows' and 'columns'.")
        if misplaced_keys := [key for key in DOCUMENT_COLUMN_KEYS if key in entry]:
            raise DocprismError(f"'{misplaced_keys[0]}' does not apply to an edge list. Remove it.")
    if source.text_unit == "passage":
        if source.path != STDIN and is_matrix_source(source):
            raise DocprismError("passages need texts, and this is a matrix. Remove 'text_unit'.")
        if misplaced_keys := [key for key in ("vectors", "partitions") if entry.get(key)]:
            raise DocprismError(
                f"'{misplaced_keys[0]}' has a row for each document, and text_unit is passage. "
                "Remove one of the two keys."
            )
    if source.delimiter is not None and len(source.delimiter) != 1:
        raise DocprismError("'delimiter' must be one character, or the word tab.")
    try:
        codecs.lookup(source.encoding or "utf-8")
    except LookupError:
        raise DocprismError(
            f"the encoding '{source.encoding}' is not known. Try utf-8, utf-16 or cp1252."
        ) from None
