"""The docs' links, configs, commands and file names agree with the repository."""

import re
import shlex

import pytest
import yaml

from docprism.cli.main import _build_parser
from docprism.cli.unknown_arguments import reject_unknown_arguments
from docprism.config.validation import validate_config
from support import ROOT

PAGE_PATHS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "config/README.md"])
CODE_BLOCK_PATTERN = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def read_prose(path):
    return CODE_BLOCK_PATTERN.sub("", path.read_text("utf-8"))


def list_code_blocks(*languages):
    """Return the content of each code block in one of `languages`, on any page."""
    return [
        content
        for path in PAGE_PATHS
        for language, content in CODE_BLOCK_PATTERN.findall(path.read_text("utf-8"))
        if language in languages
    ]


def list_anchors(path):
    """Return the anchors that GitHub generates for the headings of the page at `path`."""
    headings = re.findall(r"^#+ (.*)", read_prose(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def is_valid_link(page_path, link):
    filename, _, anchor = link.partition("#")
    target_path = page_path.parent / filename if filename else page_path
    return target_path.exists() and (not anchor or anchor in list_anchors(target_path))


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: str(path.relative_to(ROOT)))
def test_relative_links_resolve(page_path):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", read_prose(page_path))
    assert [link for link in links if not is_valid_link(page_path, link)] == []


def test_config_examples_match_schema():
    configs = map(yaml.safe_load, list_code_blocks("yaml"))
    # The other examples are Snakemake profiles.
    configs = [config for config in configs if "cluster-generic-submit-cmd" not in config]
    assert configs
    for config in configs:
        validate_config(config)


def test_command_examples_parse():
    script = "".join(list_code_blocks("console", "sh")).replace("\\\n", " ")
    command_lines = re.findall(r"^(?:\$ |.*\| )?docprism ([a-z]+ [^>|\n]*)", script, re.MULTILINE)
    assert command_lines
    parser = _build_parser()
    for command_line in command_lines:
        options, other_arguments = parser.parse_known_args(shlex.split(command_line, comments=True))
        reject_unknown_arguments(options.command, options.command_flags, other_arguments)


def test_source_files_in_contributing_exist():
    patterns = re.findall(r"`([\w/*]+\.(?:py|smk|toml))`", read_prose(ROOT / "CONTRIBUTING.md"))
    source_paths = [ROOT / "pyproject.toml"]
    for directory in "src", "scripts", "workflow", "tests":
        source_paths += (ROOT / directory).rglob("*")
    missing_patterns = [
        pattern for pattern in patterns if not any(path.match(pattern) for path in source_paths)
    ]
    assert patterns
    assert missing_patterns == []
