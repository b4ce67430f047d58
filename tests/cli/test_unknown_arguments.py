"""An unknown flag gives one line, and Snakemake's own flags pass through."""

import pytest

from docprism.cli import run_command
from docprism.cli.flags import COLLECTION_KEYS, TOP_LEVEL_KEYS, format_flag
from docprism.cli.main import main
from docprism.cli.unknown_arguments import reject_unknown_arguments
from docprism.workflow.runtime.snakemake_adapter import list_snakemake_flags


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run t.csv --stopwords a", "no flag --stopwords. Did you mean --stop-words?"),
        ("run --cluster=3 t.csv", "no flag --cluster. Did you mean --clusters?"),
        ("run t.csv -n --dry-rn", "no flag --dry-rn. Did you mean --dry-run?"),
        ("run t.csv -seed 3", "no flag -seed. Did you mean --seed?"),
        ("run t.csv --seed-words a", "no flag --seed-words. Did you mean --"),
        ("run t.csv --out x", "no flag --out. Did you mean --output"),
        ("run t.csv --retries x", "Snakemake's argument --retries"),
        ("run t.csv -z", "no flag -z. See docprism run --help."),
        ("search results/c ship --limt 3", "no flag --limt. Did you mean --limit?"),
        ("edit results/c --dry-run", "no flag --dry-run."),
        ("search results/c lost card", "unexpected argument 'card'. Put a value"),
    ],
)
def test_unknown_argument_gives_one_line(command, message, capsys):
    assert main(command.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    "flags", ["-np", "-j4", "--dry-r", "--config seed=-1", "--rerun-triggers=mtime", "-- --target"]
)
def test_snakemake_arguments_are_passed_on(flags, monkeypatch):
    calls = []
    monkeypatch.setattr(run_command, "launch_run", lambda _, arguments: calls.append(arguments))
    main(["run", "t.csv", "-k", "2", *flags.split()])
    assert calls == [flags.split()]


def test_no_snakemake_flag_is_shadowed_or_rejected(monkeypatch):
    monkeypatch.setattr("docprism.cli.unknown_arguments.check_snakemake_values", lambda _: None)
    snakemake_flags = list_snakemake_flags()
    key_flags = set(map(format_flag, COLLECTION_KEYS | TOP_LEVEL_KEYS))
    assert len(snakemake_flags) > 100
    assert key_flags.isdisjoint(snakemake_flags)
    reject_unknown_arguments("run", key_flags, snakemake_flags)
