"""Declares config keys, and derives their JSON schemas, defaults and values."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, TypeAlias, TypeVar

Schema: TypeAlias = dict[str, Any]  # its description completes the sentence "It must be ..."
Section = TypeVar("Section", bound=tuple[Any, ...])


class Key(NamedTuple):
    """The `Annotated` metadata that makes a field a config key, with its name and default."""

    schema: Schema
    help: str = ""  # for the command line
    is_path: bool = False
    alias: str | None = None  # the key's name, if it differs from the field's


def build_integer_schema(minimum: int = 1, maximum: int | None = None) -> Schema:
    """Return the schema of an integer from `minimum` to `maximum`, inclusive."""
    schema = {
        "type": "integer",
        "minimum": minimum,
        "description": f"a whole number from {minimum}",
    }
    if maximum is None:
        return schema
    return schema | {"maximum": maximum, "description": f"{schema['description']} to {maximum}"}


def build_enum_schema(*choices: str) -> Schema:
    """Return the schema of one of `choices`."""
    return {"enum": list(choices)}


def build_list_schema(item: Schema, description: str, min_items: int = 0) -> Schema:
    """Return the schema of a list of at least `min_items` values that match `item`."""
    return {"type": "array", "items": item, "minItems": min_items, "description": description}


def allow_keyword(schema: Schema, keyword: str) -> Schema:
    """Return a schema that accepts `keyword` or a value that matches `schema`."""
    return {
        "anyOf": [schema, {"const": keyword}],
        "description": f"{keyword} or {schema['description']}",
    }


def build_dict_schema(value: Schema, example: str) -> Schema:
    """Return the schema of a mapping such as `example`, from any names to the schema `value`."""
    return build_section_schema(example) | {"additionalProperties": value}


def build_section_schema(example: str, *sections: type, **overrides: Any) -> Schema:
    """Return the schema of a mapping with the keys of `sections`, updated with `overrides`."""
    keys = {name: key.schema for section in sections for name, key in get_keys(section).items()}
    return {
        "type": "object",
        "description": f"a mapping such as {example}",
        "additionalProperties": False,
        "properties": keys,
        **overrides,
    }


TEXT_SCHEMA: Schema = {"type": "string", "minLength": 1, "description": "text"}
BOOLEAN_SCHEMA: Schema = {"type": "boolean", "description": "true or false"}
COUNT_SCHEMA = build_integer_schema(1, 100_000)
SIZE_SCHEMA = build_integer_schema(1, 5000)
COLUMN_SCHEMA: Schema = {
    "type": ["string", "integer"],
    "minimum": 1,
    "description": "a column's name or its number from 1",
}
COLUMN_LIST_SCHEMA = build_list_schema(COLUMN_SCHEMA, "a column or a list of columns")
WORD_LIST_SCHEMA: Schema = {
    "type": ["string", "array"],
    "items": TEXT_SCHEMA,
    "description": "a list of words or a file's path",
}
CATEGORIES_SCHEMA: Schema = {
    "type": ["string", "array"],
    "minLength": 1,
    "minItems": 1,
    "items": {
        "type": ["string", "number", "object"],
        "description": "a name, or a mapping such as {name: Billing, keywords: [invoice]}",
        "additionalProperties": False,
        "required": ["name"],
        "properties": {
            **dict.fromkeys(("name", "description", "group"), TEXT_SCHEMA | {"minLength": 0}),
            "keywords": WORD_LIST_SCHEMA | {"description": "a list of words"},
        },
    },
    "description": "a list of names or a codebook's path",
}


@cache
def _get_declarations(section: type) -> dict[str, tuple[str, Key]]:
    """Return the field name and `Key` of each config key of `section`, by key name."""
    return {
        key.alias or field: (field, key)
        for field, hint in section.__annotations__.items()
        for key in getattr(hint, "__metadata__", ())
    }


def get_keys(*sections: type) -> dict[str, Key]:
    """Return the keys that `sections` declare, by name."""
    return {
        name: key for section in sections for name, (_, key) in _get_declarations(section).items()
    }


def get_defaults(*sections: Any) -> dict[str, Any]:
    """Return the default values of the keys of `sections`, as they are written in a config."""
    return {
        name: list(default) if isinstance(default, tuple) else default
        for section in sections
        for name, (field, _) in _get_declarations(section).items()
        if (default := section._field_defaults.get(field)) is not None
    }


def build_section(section: type[Section], values: Mapping[str, Any], **overrides: Any) -> Section:
    """Return a `section` from validated `values`; the fields in `overrides` override them."""
    fields = {
        field: _freeze_value(values[name], key.schema)
        for name, (field, key) in _get_declarations(section).items()
        if name in values
    }
    return section(**fields | overrides)


def _freeze_value(value: Any, schema: Schema) -> Any:
    """Return a list `value` as a tuple, sorted and deduplicated if `schema` lists sizes."""
    if not isinstance(value, list | tuple):
        return value
    is_set_of_sizes = schema.get("anyOf", [schema])[0].get("items") == SIZE_SCHEMA
    return tuple(sorted(set(value)) if is_set_of_sizes else value)
