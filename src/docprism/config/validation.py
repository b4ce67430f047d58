"""Validates a config against its JSON schema, after coercing common variants of spelling."""

import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from docprism.config.installation import WORKFLOW_DIRECTORY
from docprism.config.keys import Schema
from docprism.config.settings import CONFIG_SCHEMA
from docprism.errors import DocprismError, format_list, suggest_match

BOOLEAN_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NUMBER_PATTERN = re.compile(r"\d+(\.\d*)?(e-?\d+)?")


@cache
def load_bundled_config(name: str) -> dict[str, Any]:
    """Return the workflow's YAML file `name`. The result is cached and must not be modified."""
    content: dict[str, Any] = yaml.safe_load((WORKFLOW_DIRECTORY / name).read_bytes())
    return content


def validate_config(
    config: object, schema: Schema = CONFIG_SCHEMA, format_key: Callable[[str], str] = str
) -> dict[str, Any]:
    """Return `config` coerced to `schema`, or raise DocprismError for its first invalid value.

    `format_key` maps a key's dotted path to its name in the message.
    """
    coerced_values: dict[str, Any] = _coerce_value(config, schema)
    for error in Draft202012Validator(schema).iter_errors(coerced_values):
        key_path = ".".join(part for part in error.absolute_path if isinstance(part, str))
        raise DocprismError(f"{format_key(key_path) or 'the config'} {_describe_error(error)}")
    return coerced_values


def _coerce_value(value: Any, schema: Mapping[str, Any]) -> Any:
    """Return `value` coerced to `schema`: letter case, scalars to lists, strings to numbers."""
    if isinstance(value, Mapping):
        return _coerce_mapping(value, schema)
    text = value.strip().lower() if isinstance(value, str) else None
    if options := schema.get("anyOf"):
        keyword = options[1]["const"]
        if keyword == text or value == [keyword]:
            return keyword
        return _coerce_value(value, options[0])
    expected_type = schema.get("type")
    if expected_type == "array" and not isinstance(value, list | tuple):
        value = value.split(",") if text and re.fullmatch(r"[\d, ]+", text) else [value]
    if isinstance(value, list | tuple):
        return [_coerce_value(item, schema.get("items", {})) for item in value]
    if "enum" in schema and text:
        choices = {choice.replace("-", ""): choice for choice in schema["enum"]}
        return choices.get(re.sub(r"[-_ ]", "", text), text)
    if expected_type == "boolean" and text:
        return BOOLEAN_WORDS.get(text, value)
    if expected_type in ("integer", "number") and text and NUMBER_PATTERN.fullmatch(text):
        value = float(text) if not text.isdecimal() else int(text)
    if expected_type == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    if expected_type == "string" and not isinstance(value, bool | None):
        return str(value)
    return value


def _coerce_mapping(mapping: Mapping[Any, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """Return `mapping` with keys normalized and values coerced to `schema`; drop null values."""
    properties, additional_schema = schema.get("properties", {}), schema.get("additionalProperties")
    coerced_values = {}
    for key, value in mapping.items():
        normalized_key = re.sub(r"[- ]", "_", str(key).strip().lower())
        if normalized_key not in properties:
            coerced_values[str(key)] = _coerce_value(value, additional_schema or {})
        elif normalized_key in coerced_values:
            raise DocprismError(f"the key '{normalized_key}' is given twice. Remove one.")
        elif value is not None:
            coerced_values[normalized_key] = _coerce_value(value, properties[normalized_key])
    return coerced_values


def _describe_error(error: ValidationError) -> str:
    """Return the message for `error`, without the name of the key that starts it."""
    schema: Any = error.schema
    actual: Any = error.instance
    if error.validator == "additionalProperties":
        properties = schema["properties"]
        unknown_key = next(key for key in actual if key not in properties)
        key_list = format_list(properties, max_items=50)
        hint = suggest_match(unknown_key, properties) or f" The keys there are: {key_list}."
        return f"has an unknown key, '{unknown_key}'.{hint}"
    if error.validator == "required":
        missing_key = next(key for key in schema["required"] if key not in actual)
        return f"needs the key '{missing_key}'."
    if "enum" in schema:
        hint = suggest_match(str(actual), schema["enum"])
        return f"is '{actual}'. It must be one of {format_list(schema['enum'])}.{hint}"
    actual_text = "empty" if actual is None else repr(actual)
    message = f"is {actual_text}. It must be {schema['description']}."
    if isinstance(actual, bool):
        message += " YAML reads words such as 'no' as text only in quotes."
    return message
