"""The name that `docprism run PATH` gives its collection."""

import re
from pathlib import Path
from typing import Any

from docprism.config.collections import RESERVED_COLLECTION_NAMES
from docprism.errors import DocprismError
from docprism.workflow.outputs import input_provenance
from docprism.workflow.outputs.manifest import list_visible_names
from docprism.workflow.plan.refit_plan import conflicts_with_edits

MAX_NAME_LENGTH = 60


def build_collection_entry(
    path: str, keys: dict[str, Any], results: Path, refit: bool = False
) -> dict[str, dict[str, Any]]:
    """Return the config's `collections` for the input at `path` with the collection `keys`.

    The name avoids other inputs' directories in `results`. With `refit`, edits are no conflict.
    """
    input_path = Path(path).expanduser().resolve()
    if input_path.suffix.lower() in (".yaml", ".yml"):
        raise DocprismError(f"{path} is a config. Give it as: --configfile {path}")
    return {_choose_name(input_path, keys, results, refit): {"path": str(input_path)}}


def _choose_name(input_path: Path, keys: dict[str, Any], results: Path, refit: bool) -> str:
    """Return the previous name of `input_path`, or else the first candidate that is available."""
    sheet, model = keys.get("sheet"), keys.get("model")
    names = _list_candidates(input_path, sheet, len(list_visible_names(results)))
    if model is not None:
        names = [_avoid_model_conflict(results / name, model, refit) for name in names]
    provenance = input_provenance.describe_path_input(results, input_path, sheet)
    provenances = input_provenance.read_input_provenance(results)
    for name in names:
        if name in provenances and provenance.is_same_input(provenances[name]):
            return name
    return next(name for name in names if input_provenance.is_directory_available(results / name))


def _avoid_model_conflict(directory: Path, model: str, refit: bool) -> str:
    """Return the name of `directory`, plus "-sorted" until a run with `model` can use it."""
    holds_model = Path(model).expanduser().resolve().is_relative_to(directory.resolve())
    if holds_model or (not refit and conflicts_with_edits(model, directory)):
        return _avoid_model_conflict(directory.with_name(f"{directory.name}-sorted"), model, refit)
    return directory.name


def _list_candidates(input_path: Path, sheet: str | None, used_count: int) -> list[str]:
    """Return names in order of preference, more than `used_count` of them.

    For june/data.2024.csv: data, data-2024, june-data-2024, data-2024-2 and so on.
    """
    name = input_path.name.lstrip(".")
    stem = name if input_path.is_dir() else Path(name.removesuffix(".gz")).stem.removesuffix(".tar")
    full_name = _sanitize_name(f"{stem}-{sheet}" if sheet else stem)
    base_names = [
        _sanitize_name(name.split(".")[0]),
        full_name,
        _sanitize_name(f"{input_path.parent.name}-{full_name}"),
    ]
    return base_names + [f"{full_name}-{number}" for number in range(2, used_count + 4)]


def _sanitize_name(text: str) -> str:
    name = re.sub(r"[^\w-]+", "-", text).strip("-")[:MAX_NAME_LENGTH]
    if not name or name.lower() in RESERVED_COLLECTION_NAMES:
        return f"{name}-documents".lstrip("-")
    return name
