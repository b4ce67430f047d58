"""pyproject.toml agrees with the imports, with the pinned versions and with users' libraries."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from support import ROOT, run_process

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SPECIFIERS = {
    canonicalize_name(requirement.name): requirement.specifier
    for requirement in map(Requirement, PROJECT["dependencies"])
}
LOADED_BY_SNAKEMAKE = {"snakemake-executor-plugin-cluster-generic"}
OPTIONAL_MODULES = {
    Requirement(requirement).name.replace("-", "_")
    for requirement in PROJECT["optional-dependencies"]["encoders"]
}
PEER_PACKAGES = {"sentence-transformers", "transformers", "bertopic", "umap-learn", "hdbscan"}


def find_imported_modules():
    """Yield the top-level module of each import in the source, including those in functions."""
    for path in [*ROOT.glob("src/**/*.py"), *ROOT.glob("scripts/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                yield node.module.partition(".")[0]


def parse_pins(text):
    """Return the version of each package in the requirements file content `text`."""
    return dict(line.split("==") for line in text.splitlines() if not line.startswith("#"))


def resolve_versions(directory, requirements):
    """Return the newest compatible versions for `requirements`. Nothing is installed."""
    (directory / "requirements.in").write_text("\n".join(requirements))
    command = [sys.executable, "-m", "uv", "pip", "compile", "--no-annotate", "requirements.in"]
    return parse_pins(run_process([*command, "--python", sys.executable], cwd=directory).stdout)


def test_required_packages_match_the_imports():
    distributions = packages_distributions()
    modules = set(find_imported_modules()) - sys.stdlib_module_names - {"docprism"}
    assert modules >= OPTIONAL_MODULES
    modules -= {*OPTIONAL_MODULES, "pandas"}  # imported only to handle a pandas object
    imported = {canonicalize_name(distributions[module][0]) for module in modules}
    # Snakemake itself requires its plugin interfaces, and bounds their versions.
    imported = {name for name in imported if not name.startswith("snakemake-interface-")}
    assert imported == SPECIFIERS.keys() - LOADED_BY_SNAKEMAKE


def test_required_packages_have_a_lower_bound_and_a_pin_in_range():
    pins = parse_pins((ROOT / "envs/requirements.txt").read_text())
    for requirement in PROJECT["dependencies"]:
        assert re.match(r"[\w-]+>=", requirement), (
            "the Makefile reads the lower bound after the name"
        )
    for name, specifier in SPECIFIERS.items():
        assert pins[name] in specifier, name


def test_snakemake_range_is_the_tested_minor_version():
    tested = Version(parse_pins((ROOT / "envs/requirements.txt").read_text())["snakemake"])
    for minor in tested.minor - 1, tested.minor + 1:
        assert f"{tested.major}.{minor}" not in SPECIFIERS["snakemake"]


@pytest.mark.install
def test_resolves_beside_current_sentence_transformers_and_bertopic(tmp_path):
    # Without these pins, the resolver would avoid a conflict by choosing old releases.
    pins = {
        name: version
        for name, version in resolve_versions(tmp_path, PEER_PACKAGES).items()
        if name in PEER_PACKAGES or name in SPECIFIERS
    }
    requirements = [*PROJECT["dependencies"], *map("==".join, pins.items())]
    assert pins.items() <= resolve_versions(tmp_path, requirements).items()
