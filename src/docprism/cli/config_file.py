"""Reads, overrides and saves the config of `docprism run`."""

import zlib
from pathlib import Path
from typing import Any

import yaml

from docprism.cli.flags import format_flag
from docprism.config.collections import PATH_KEYS
from docprism.config.resolution import apply_defaults
from docprism.config.validation import validate_config
from docprism.errors import DocprismError, prefix_errors
from docprism.storage import paths
from docprism.workflow.outputs import privacy
from docprism.workflow.outputs.manifest import rename_with_number

FILE_HEADER = "# Edit this file, then: docprism run --configfile THIS_FILE  (written as {:08x})\n"


def read_config(path: Path) -> dict[str, Any]:
    """Return the validated config at `path`, with absolute paths.

    A relative path is resolved in the current directory or, if missing there, in the file's.
    """
    with prefix_errors(str(path)):
        try:
            config = validate_config(yaml.safe_load(path.read_bytes()))
        except yaml.YAMLError as error:
            reason = " ".join(str(error).replace('in "<byte string>",', "at").split())
            raise DocprismError(
                f"the file cannot be read as YAML ({reason}). Indent with plain spaces, "
                "and save it as UTF-8."
            ) from None
    for entry in (config, *config.get("collections", {}).values()):
        entry |= _resolve_paths(entry, path.parent)
    return config


def _resolve_paths(keys: dict[str, Any], base_directory: Path) -> dict[str, Any]:
    """Return the path-valued `keys`, made absolute, since the workflow runs elsewhere."""

    def resolve_path(name: str) -> str:
        path = Path(name).expanduser()
        if not path.exists() and (base_directory / name).exists():
            path = base_directory / name
        return str(path.absolute())

    def is_encoder_directory(key: str, value: str) -> bool:
        is_keyword = value.strip().lower() in ("auto", "none", "")
        return key == "embeddings" and not is_keyword and Path(resolve_path(value)).is_dir()

    resolved_config: dict[str, Any] = {}
    for key, value in keys.items():
        if key in PATH_KEYS and isinstance(value, dict):
            resolved_config[key] = {name: resolve_path(file) for name, file in value.items()}
        elif isinstance(value, str) and (key in PATH_KEYS or is_encoder_directory(key, value)):
            resolved_config[key] = resolve_path(value)
    return resolved_config


def apply_flags(
    config: dict[str, Any], collection_keys: dict[str, Any], top_level_keys: dict[str, Any]
) -> dict[str, Any]:
    """Return `config` with its defaults, overridden by `top_level_keys`.

    `collection_keys` override each collection that reads files.
    """
    if collection_keys and "collections" not in config:
        raise DocprismError(
            f"{format_flag(min(collection_keys))} describes your documents. Give their PATH too."
        )
    config = config | top_level_keys | _resolve_paths(top_level_keys, Path())
    collection_keys = collection_keys | _resolve_paths(collection_keys, Path())
    overridden_keys = top_level_keys.keys() - {"clusters"}  # a collection keeps its k
    if "collections" in config:
        config["collections"] = {
            name: {key: entry[key] for key in entry if key not in overridden_keys}
            | ({} if "from" in entry else collection_keys)
            for name, entry in config["collections"].items()
        }
    merged_config = apply_defaults(config)
    if config.get(privacy.KEY) is None:  # the results directory decides
        del merged_config[privacy.KEY]
    return {"collections": merged_config.pop("collections"), **merged_config}


def save_config(working_directory: Path, config: dict[str, Any]) -> None:
    """Write `config` in `working_directory`. A config that the user edited is renamed first."""
    path = working_directory / paths.LAUNCHER_CONFIG
    if path.exists():
        header, _, body = path.read_bytes().partition(b"\n")
        if header + b"\n" != FILE_HEADER.format(zlib.crc32(body)).encode():
            print(f"Your edited config is kept as {rename_with_number(path)}.")
    working_directory.mkdir(parents=True, exist_ok=True)
    # A saved `true` would later override a `false` that is still in effect.
    config = {key: value for key, value in config.items() if (key, value) != (privacy.KEY, True)}
    body = yaml.safe_dump(config, sort_keys=False, allow_unicode=True).encode()
    path.write_bytes(FILE_HEADER.format(zlib.crc32(body)).encode() + body)
