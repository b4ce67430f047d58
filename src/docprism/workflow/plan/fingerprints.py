"""Digests of what Snakemake does not track: directory contents, older copies, imported code."""

import hashlib
import os
import platform
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from docprism.config import installation
from docprism.config.installation import __version__
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.filesystem.file_names import (
    MATRIX_SIDECAR_SUFFIXES,
    find_sidecar_file,
    is_system_name,
)
from docprism.readers.filesystem.traversal import walk_directory
from docprism.storage import paths

# By the name that they are imported as: the libraries whose version can change an output.
LIBRARIES = {
    name: name
    for name in (
        *("numpy", "scipy", "numba", "pyarrow", "nltk", "regex", "selectolax", "clevercsv"),
        *("pypdfium2", "lxml", "onnx", "onnxruntime", "tokenizers", "jinja2", "xlsxwriter"),
        *("bibtexparser", "pylatexenc", "py3langid", "safetensors", "llvmlite", "chardet"),
        "sentencex",
    )
} | {
    "sklearn": "scikit-learn",
    "python_calamine": "python-calamine",
    "dateutil": "python-dateutil",
    "Stemmer": "pystemmer",
    "stop_words": "stop-words",
    "vl_convert": "vl-convert-python",
    "yaml": "pyyaml",
}
PYTHON_VERSION = "{}.{}".format(*sys.version_info)  # determines the Unicode tables and parsers
# Every Snakemake process scans the code. `ast` takes 30 times as long, so only a test uses it.
IMPORT_PATTERN = re.compile(r"(?m)^ *(?:import ([\w.]+)|from ([\w.]+) import (\([^)]*|.*))")
QUOTED_NAME_PATTERN = re.compile(r'"(\w[\w.-]*)"')
DOCSTRING_BYTES = 1_000_000


class Fingerprint(NamedTuple):
    """A digest of the metadata of some files, and their total size in bytes."""

    digest: str
    size: int


def digest_values(values: Iterable[object]) -> str:
    """Return a short digest of the `repr` of `values`."""
    return hashlib.sha256(repr(list(values)).encode()).hexdigest()[:20]


def fingerprint_files(names: Iterable[object]) -> Fingerprint:
    """Return the fingerprint of the files and directories in `names`, ignoring non-strings.

    No file is opened. The ctime detects a replacement that has the same size and mtime.
    """
    checksum = total_size = 0
    for name, stat in _iter_file_stats(names):
        metadata = (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) if stat else (0, 0, 0)
        # A sum is independent of order, so millions of files need not be held and sorted.
        checksum += int.from_bytes(hashlib.sha256(ascii((name, metadata)).encode()).digest())
        total_size += metadata[0]
    return Fingerprint(digest_values([checksum]), total_size)


def _iter_file_stats(names: Iterable[object]) -> Iterator[tuple[str, os.stat_result | None]]:
    for name in names:
        if isinstance(name, str) and Path(name).is_dir():
            with suppress(DocprismError, OSError):  # the job that reads it reports the error
                for relative_path, entry in walk_directory(name):
                    if not is_system_name(entry.name):
                        yield relative_path, entry.stat() if entry.is_file() else None
        elif isinstance(name, str) and name:
            yield name, Path(name).stat()


def fingerprint_source(source: Source) -> Fingerprint:
    """Return the fingerprint of all files that `source` reads."""
    if source.docstrings:
        origins = [spec.origin for name in source.docstrings if (spec := find_spec(name))]
        return fingerprint_files(origins)._replace(size=DOCSTRING_BYTES * len(origins))
    names = [source.path, source.labels, source.names]
    with suppress(ValueError):  # a path such as "." has no name to give a suffix
        sidecars = [find_sidecar_file(Path(source.path), kind) for kind in MATRIX_SIDECAR_SUFFIXES]
        names += [str(sidecar) for sidecar in sidecars if sidecar]
    return fingerprint_files(names)


@cache
def _get_version(library: str) -> str:
    return version(LIBRARIES[library])


def describe_environment() -> dict[str, object]:
    """Return the versions of docprism, Python and the libraries, and a digest of the code."""
    runtime = {"python": platform.python_version(), "snakemake": version("snakemake")}
    libraries = {name: _get_version(library) for library, name in LIBRARIES.items()}
    return {"docprism": __version__, "code": fingerprint_code(), "versions": runtime | libraries}


def find_data_files(module_path: Path, code: str) -> list[Path]:
    """Return the files beside `module_path` that `code` names, with the contents of directories."""
    directory = module_path.parent
    names = sorted(_list_data_names(directory) & set(QUOTED_NAME_PATTERN.findall(code)))
    entries = (directory / name for name in names)
    return [path for top in entries for path in (top, *sorted(top.rglob("*"))) if path.is_file()]


@cache
def _list_data_names(directory: Path) -> set[str]:
    """Return the entries of `directory` other than modules, packages and a wheel's `_workflow`."""
    entries = (entry for entry in directory.glob("[!_]*") if entry.suffix != ".py")
    return {entry.name for entry in entries if not (entry / "__init__.py").exists()}


class _ModuleScan(NamedTuple):
    digest: str  # of the code and its data files
    imported_paths: set[Path]
    libraries: set[str]


@cache
def _scan_module(path: Path) -> _ModuleScan:
    code = path.read_text("utf-8")
    names = set()
    for module, package, members in IMPORT_PATTERN.findall(code):
        names |= {module or package, *(f"{package}.{name}" for name in re.findall(r"\w+", members))}
    data = map(Path.read_bytes, find_data_files(path, code))
    digest = hashlib.sha256(b"".join([code.encode(), *data])).hexdigest()
    modules = _index_modules(installation.PACKAGE_DIRECTORY)
    imported_paths = {module for name in names for module in modules.get(name, ())}
    libraries = {name.partition(".")[0] for name in names} & LIBRARIES.keys()
    return _ModuleScan(digest, imported_paths, libraries)


@cache
def _index_modules(root: Path) -> dict[str, set[Path]]:
    """Return, for each module under `root`, its file and its subpackages' `__init__.py`.

    The root's `__init__.py` counts only if it is imported by name: it lazily imports every package.
    """
    modules: dict[str, set[Path]] = {}
    for directory, subdirectories, file_names in os.walk(root):
        subdirectories[:] = set(subdirectories) - {"_workflow", "__pycache__"}
        package = ".".join(Path(directory).relative_to(root.parent).parts)
        parent = package.rpartition(".")[0]
        initializers = set(modules.get(parent, ())) if parent != root.name else set()
        if "__init__.py" in file_names:
            initializers.add(Path(directory, "__init__.py"))
        modules[package] = initializers
        inherited_paths = initializers if parent else set()
        for name in file_names:
            if name.endswith(".py"):
                modules[f"{package}.{name[:-3]}"] = {Path(directory, name), *inherited_paths}
    return modules


def find_imported_modules(script: str) -> set[Path]:
    """Return the path of `script` and of all docprism modules that it imports, transitively."""
    visited_paths, frontier = set[Path](), {paths.get_script_path(script)}
    while frontier:
        visited_paths |= frontier
        frontier = (
            set().union(*(_scan_module(path).imported_paths for path in frontier)) - visited_paths
        )
    return visited_paths


@cache
def fingerprint_script(script: str) -> str:
    """Return a digest of the code, data files and library versions that `script` depends on."""
    digests, _, libraries = zip(*map(_scan_module, find_imported_modules(script)), strict=True)
    versions = map(_get_version, sorted(set().union(*libraries)))
    return digest_values([PYTHON_VERSION, *sorted(digests), *versions])


def fingerprint_code() -> str:
    """Return a digest of the fingerprints of all scripts."""
    scripts = sorted(installation.WORKFLOW_DIRECTORY.glob("scripts/*.py"))
    return digest_values(fingerprint_script(script.stem) for script in scripts)
