"""Recursive directory traversal in reading order, which skips docprism's output."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from docprism.common import results_directory
from docprism.common.results_directory import RESULTS, is_results_directory
from docprism.errors import DocprismError
from docprism.readers.filesystem.file_names import is_system_name

RUN_FILE_PATTERN = re.compile(r"\.snakemake|docprism(\.\d+)?\.yaml")


def get_natural_sort_key(name: str) -> list[list[str]]:
    """Return a sort key for the path `name` that orders "page2" before "page10"."""
    key = []
    for part in name.split("/"):
        tokens = re.split(r"(\d+)", part)
        padded_tokens = (token.zfill(30) if token.isdecimal() else token for token in tokens)
        key.append([*padded_tokens, "", part])
    return key


EntrySelector = Callable[[str, list[os.DirEntry[str]]], list[os.DirEntry[str]]]


def make_entry_selector(
    as_tables: bool, first_file: str = "", last_file: str = ""
) -> EntrySelector:
    """Return a selector that sorts entries and keeps those from `first_file` to `last_file`.

    The order is natural if `as_tables`, else by code point. An empty bound is open.
    """

    def get_sort_key(name: str) -> Any:
        return get_natural_sort_key(name) if as_tables else unicodedata.normalize("NFC", name)

    def select_entries(prefix: str, entries: list[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
        min_key, max_key = (
            get_sort_key(bound.removeprefix(prefix).partition("/")[0])
            if bound and bound.startswith(prefix)
            else None
            for bound in (first_file, last_file)
        )
        keyed_entries = sorted((get_sort_key(entry.name), entry.name, entry) for entry in entries)
        return [
            entry for key, _, entry in keyed_entries if (min_key or key) <= key <= (max_key or key)
        ]

    return select_entries


def walk_directory(
    directory: str,
    selector: EntrySelector | None = None,
    prefix: str = "",
    ancestors: frozenset[str] = frozenset(),
) -> Iterator[tuple[str, os.DirEntry[str] | Path]]:
    """Yield (relative path, entry) for each file under `directory`, and each system directory.

    docprism's output is skipped, so results may be stored inside a collection. A user's file among
    the results is yielded with the results directory as its entry, so it is not read. `selector`
    filters and orders each listing; `prefix` and `ancestors` are recursion state.
    """
    try:
        entries = list(os.scandir(directory))
    except OSError as error:
        raise DocprismError(f"cannot list {directory}: {error.strerror}.") from None
    ancestors |= {os.path.realpath(directory)}
    if Path(directory, results_directory.RECORDS_MARKER).exists():
        entries = [entry for entry in entries if not RUN_FILE_PATTERN.fullmatch(entry.name)]
    for child in selector(prefix, entries) if selector else entries:
        # A DirEntry is faster, but raises for a symlink to itself.
        entry = Path(child.path) if child.is_symlink() else child
        if not entry.is_dir() or is_system_name(entry.name):
            yield prefix + entry.name, entry
        elif entry.name == RESULTS and is_results_directory(Path(entry)):
            for name in _find_user_files(Path(entry)):
                yield f"{prefix}{entry.name}/{name}", entry
        elif os.path.realpath(entry) not in ancestors:  # a symlink may form a cycle
            yield from walk_directory(child.path, selector, f"{prefix}{entry.name}/", ancestors)


def _find_user_files(results: Path) -> Iterator[str]:
    """Yield the files under `results` that docprism has not written and is not writing."""
    written_files = set(results_directory.list_written_files(results, results))
    for directory, subdirectories, names in os.walk(results):
        subdirectories[:] = [name for name in subdirectories if not is_system_name(name)]
        for file in (Path(directory, name) for name in names if not is_system_name(name)):
            is_legacy = results_directory.LEGACY_OUTPUT_PATTERN.fullmatch(file.name)
            if file in written_files or is_legacy or file.suffix in (".parquet", ".log"):
                continue
            if results_directory.is_public_output(results, file):
                yield file.relative_to(results).as_posix()
