"""The installed package, outside its checkout. `make test-install` runs these tests."""

import os
import subprocess
import sys

import pytest
from tiny_encoder import write_tiny_encoder

from support import (
    ROOT,
    assert_assigned_as_stored,
    generate_documents,
    read_csv,
    run_process,
    write_csv,
)

pytestmark = pytest.mark.install


@pytest.fixture(scope="module")
def bin_directory(tmp_path_factory):
    """The bin/ of a new, never activated environment that has the wheel installed."""
    directory = tmp_path_factory.mktemp("installed")
    subprocess.run([sys.executable, "-m", "venv", directory / "env"], check=True)
    pip = directory / "env/bin/pip"
    subprocess.run([pip, "wheel", "-q", "--no-deps", "-w", directory, ROOT], check=True)
    [wheel] = directory.glob("*.whl")
    subprocess.run([pip, "install", "-q", "-c", ROOT / "envs/requirements.txt", wheel], check=True)
    return directory / "env/bin"


def get_isolated_options(directory):
    """Return subprocess options for `directory`, with no PYTHONPATH and no downloads."""
    inherited_variables = {
        name: value for name, value in os.environ.items() if name != "PYTHONPATH"
    }
    return {
        "cwd": directory,
        "env": inherited_variables | {"PATH": os.defpath, "HF_HUB_OFFLINE": "1"},
    }


def run_fit_and_assignment(bin_directory, directory):
    write_csv(directory / "my notes.csv", ["kind", "body"], generate_documents(60))
    flags = "-k", "3", "--label", "kind", "--embeddings", write_tiny_encoder(directory / "encoder")
    run_process(
        [bin_directory / "docprism", "run", "my notes.csv", *flags, "-o", "out"],
        **get_isolated_options(directory),
    )
    assert float(read_csv(directory / "out/results/tables/answers.csv")[0]["nmi"]) > 0.9
    assert (directory / "out/results/report.html").stat().st_size > 500_000
    result = run_process(
        [bin_directory / "docprism", "assign", "out/results/my-notes", "my notes.csv"],
        **get_isolated_options(directory),
    )
    assert_assigned_as_stored(result.stdout, directory / "out/results/my-notes")


def test_wheel_install_runs_and_assigns(bin_directory, tmp_path):
    run_fit_and_assignment(bin_directory, tmp_path)


def test_installed_workflow_runs_as_module(bin_directory, tmp_path):
    write_csv(tmp_path / "t.csv", ["text"], [[text] for _, text in generate_documents(60)])
    example = (ROOT / "docs/python.md").read_text().split("```snakemake\n")[1].split("```")[0]
    snakefile = example.replace('"tickets.csv"', '"t.csv", "embeddings": "none"')
    (tmp_path / "Snakefile").write_text(snakefile)
    run_process(
        [bin_directory / "snakemake", "--cores", "2", "--force-use-threads"],
        **get_isolated_options(tmp_path),
    )
    assert len(read_csv(tmp_path / "topics/results/tickets/assignments.csv")) == 60


def test_git_install_runs_and_assigns(bin_directory, tmp_path):
    subprocess.run([bin_directory / "pip", "uninstall", "-qy", "docprism"], check=True)
    subprocess.run([bin_directory / "pip", "install", "-q", f"git+{ROOT.as_uri()}"], check=True)
    run_fit_and_assignment(bin_directory, tmp_path)
