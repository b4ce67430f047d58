"""A script's fingerprint covers everything that can affect its output, and little else."""

import ast
import shutil
import sys
from importlib.metadata import packages_distributions

import pytest

from docprism.config import installation
from docprism.workflow.plan import fingerprints
from support import ROOT

SOURCES = sorted([*ROOT.glob("src/docprism/**/*.py"), *ROOT.glob("scripts/*.py")])
# They check, fetch, schedule or show, and no value in a result passes through them.
UNTRACKED_LIBRARIES = {
    "pandas",
    *("huggingface_hub", "joblib", "jsonschema", "platformdirs", "threadpoolctl", "tqdm"),
    *("snakemake", "snakemake_interface_logger_plugins"),
}
# They may be absent, and an upgrade for another program must not invalidate the default results.
OPTIONAL_LIBRARIES = {"filelock", "sentence_transformers", "torch", "transformers"}
EARLY_SCRIPTS = {"read", "learn", "count_shard", "count", "choose_texts", "embed"}


def parse_imports(file):
    """Yield the names that `file` imports, by `ast`: the reference for IMPORT_PATTERN."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{file} has a relative import"
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = {file: set(parse_imports(file)) for file in SOURCES}


def resolve_module(name):
    """Return the source files that importing `name` runs, except an implied root package."""
    parts = name.split(".")
    packages = [parts[:length] for length in range(min(2, len(parts)), len(parts) + 1)]
    candidates = [ROOT.joinpath("src", *package, "__init__.py") for package in packages]
    return {ROOT / "src" / f"{'/'.join(parts)}.py", *candidates} & IMPORTS.keys()


def find_transitive_imports(file):
    visited_paths, pending_paths = set(), [file]
    while pending_paths:
        if (file := pending_paths.pop()) not in visited_paths:
            visited_paths.add(file)
            pending_paths += [path for name in IMPORTS[file] for path in resolve_module(name)]
    return visited_paths


def test_every_library_is_tracked_or_known_not_to_affect_outputs():
    names = {name.partition(".")[0] for names in IMPORTS.values() for name in names}
    third_party = names - sys.stdlib_module_names - {"docprism"}
    assert third_party - UNTRACKED_LIBRARIES - OPTIONAL_LIBRARIES == fingerprints.LIBRARIES.keys()
    distributions = packages_distributions()
    for library, distribution in fingerprints.LIBRARIES.items():
        assert distribution in [name.lower().replace("_", "-") for name in distributions[library]]


def test_import_scan_matches_ast_for_every_script():
    scripts = sorted(ROOT.glob("scripts/*.py"))
    assert len(scripts) > 20
    for script in scripts:
        assert fingerprints.find_imported_modules(script.stem) == find_transitive_imports(script), (
            script.name
        )


def test_every_data_file_belongs_to_a_module():
    data = {file for file in ROOT.glob("src/docprism/**/*.*") if "__pycache__" not in file.parts}
    tracked_names = {
        file
        for module in SOURCES
        for file in fingerprints.find_data_files(module, module.read_text("utf-8"))
    }
    assert {file.name for file in data - tracked_names - set(SOURCES)} == {"py.typed"}


def clear_caches():
    fingerprints.fingerprint_script.cache_clear()
    fingerprints._scan_module.cache_clear()
    fingerprints._get_version.cache_clear()


@pytest.fixture
def find_invalidated_scripts(tmp_path, monkeypatch):
    """A function that calls `edit` on a copy of the code, and returns the invalidated scripts."""
    for name in "src", "scripts":
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(installation, "WORKFLOW_DIRECTORY", tmp_path)
    monkeypatch.setattr(installation, "PACKAGE_DIRECTORY", tmp_path / "src/docprism")

    def fingerprint_scripts():
        clear_caches()
        names = [script.stem for script in tmp_path.glob("scripts/*.py")]
        return {(name, fingerprints.fingerprint_script(name)) for name in names}

    def apply_edit(edit):
        original_fingerprints = fingerprint_scripts()
        edit()
        return {name for name, _ in fingerprint_scripts() - original_fingerprints}

    yield apply_edit
    clear_caches()


@pytest.mark.parametrize(
    ("file", "invalidated", "unaffected"),
    [
        (
            "analysis/layout/document_map.py",
            {"describe"},
            EARLY_SCRIPTS | {"svd", "em", "model", "predict"},
        ),
        ("report/html/assets/style/base.css", {"report"}, EARLY_SCRIPTS | {"model", "describe"}),
        ("text/stop_lists.toml", {"learn", "count_shard"}, {"svd"}),
        ("cluster/mixture/__init__.py", {"em"}, {"read", "svd"}),
        ("cluster/mixture/kmeans.py", {"em"}, EARLY_SCRIPTS | {"svd"}),
        ("embedding/encoder.py", {"embed"}, {"read", "learn", "count_shard", "em"}),
    ],
)
def test_file_edit_invalidates_only_dependent_scripts(
    find_invalidated_scripts, file, invalidated, unaffected
):
    edited_path = installation.PACKAGE_DIRECTORY / file
    changed_scripts = find_invalidated_scripts(
        lambda: edited_path.write_bytes(edited_path.read_bytes() + b"\n")
    )
    assert invalidated <= changed_scripts
    assert not unaffected & changed_scripts
    assert all(
        (installation.WORKFLOW_DIRECTORY / f"scripts/{step}.py").exists() for step in unaffected
    )


@pytest.mark.parametrize(
    ("library", "invalidated", "unaffected"),
    [("pystemmer", "count_shard", "svd"), ("onnxruntime", "embed", "count_shard")],
)
def test_library_upgrade_invalidates_only_dependent_scripts(
    find_invalidated_scripts, tmp_path, monkeypatch, library, invalidated, unaffected
):
    (tmp_path / f"{library}-99.dist-info").mkdir()
    (tmp_path / f"{library}-99.dist-info/METADATA").write_text(f"Name: {library}\nVersion: 99\n")
    changed_scripts = find_invalidated_scripts(lambda: monkeypatch.syspath_prepend(tmp_path))
    assert invalidated in changed_scripts
    assert unaffected not in changed_scripts


def test_python_upgrade_invalidates_every_script(find_invalidated_scripts, monkeypatch):
    changed_scripts = find_invalidated_scripts(
        lambda: monkeypatch.setattr(fingerprints, "PYTHON_VERSION", "3.99")
    )
    assert changed_scripts == {script.stem for script in ROOT.glob("scripts/*.py")}
