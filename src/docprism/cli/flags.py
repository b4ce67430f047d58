"""Config keys as flags. Each takes its name and its help from the key's declaration."""

import argparse
import re
from pathlib import Path
from typing import Any

from docprism.config.keys import (
    BOOLEAN_SCHEMA,
    CATEGORIES_SCHEMA,
    COLUMN_LIST_SCHEMA,
    COLUMN_SCHEMA,
    WORD_LIST_SCHEMA,
    Key,
    get_keys,
)
from docprism.config.settings import (
    AnalyzerSettings,
    CategorySettings,
    Collection,
    CollectionDefaults,
    Settings,
    Source,
)


def _get_flag_keys(*sections: type) -> dict[str, Key]:
    return {name: key for name, key in get_keys(*sections).items() if key.help}


COLLECTION_KEYS = _get_flag_keys(Source, AnalyzerSettings, CategorySettings, Collection)
TOP_LEVEL_KEYS = _get_flag_keys(CollectionDefaults, Settings)
SCORING_KEYS = "label", "labels", "keep"
ASSIGN_KEYS = {
    name: key for name, key in _get_flag_keys(Source).items() if name not in SCORING_KEYS
}
ASSIGN_KEYS["embeddings"] = TOP_LEVEL_KEYS["embeddings"]._replace(help="a moved encoder's path")
LIST_SCHEMAS = WORD_LIST_SCHEMA, CATEGORIES_SCHEMA  # their flags take a file or the items
FILE_NAME_PATTERN = re.compile(r"/|\.\w{2,4}$")


def format_flag(name: str) -> str:
    """Return the flag for the config key `name`."""
    return "--" + name.replace("_", "-")


def add_flags(parser: argparse.ArgumentParser, title: str, keys: dict[str, Key]) -> None:
    """Add a flag for each of `keys` to `parser`, in a group called `title`."""
    group = parser.add_argument_group(title)
    for name, key in keys.items():
        is_repeatable = key.schema in LIST_SCHEMAS or key.schema.get("type") in ("array", "object")
        action = "append" if is_repeatable else "store"
        help_text = key.help.replace("%", "%%") + ("; may be repeated" if is_repeatable else "")
        group.add_argument(
            format_flag(name), action=action, metavar=_get_metavar(key), help=help_text
        )
        if "_" in name:  # as messages and configs spell it
            group.add_argument(f"--{name}", action=action, help=argparse.SUPPRESS)


def _get_metavar(key: Key) -> str | None:
    if key.schema in (COLUMN_SCHEMA, COLUMN_LIST_SCHEMA):
        return "COLUMN"
    if key.schema == WORD_LIST_SCHEMA:
        return "FILE|WORD,WORD"
    if key.schema == CATEGORIES_SCHEMA:
        return "FILE|NAME,NAME"
    if key.schema.get("type") == "object":
        return "NAME=FILE"
    if key.schema == BOOLEAN_SCHEMA or "enum" in key.schema:
        return "|".join(key.schema.get("enum", ("true", "false")))
    if key.is_path:
        return "PATH"
    return "N" if key.schema.get("type") == "integer" else None


def get_user_keys(options: argparse.Namespace, keys: dict[str, Key]) -> dict[str, Any]:
    """Return the `keys` that are set in `options`, as config values still to be validated."""
    values = {name: getattr(options, name) for name in keys}
    return {
        name: _parse_value(keys[name], value) for name, value in values.items() if value is not None
    }


def _parse_value(key: Key, value: Any) -> Any:
    """Return the config value for `value`, a flag's string or list of strings."""
    if key.schema == WORD_LIST_SCHEMA:
        first_item = value[0]
        if len(value) == 1 and (
            FILE_NAME_PATTERN.search(first_item) or Path(first_item[:255]).is_file()
        ):
            return first_item
        return re.findall(r"[^,\s]+", ",".join(value))
    if key.schema == CATEGORIES_SCHEMA:
        if len(value) > 1:  # so a name may have a comma
            return value
        names = value[0].split(",")
        return value[0] if len(names) == 1 or Path(value[0][:255]).is_file() else names
    if key.schema.get("type") == "object":
        pairs = (entry.partition("=") for entry in value)
        return {name if file else Path(name).stem: file or name for name, _, file in pairs}
    return value
