"""Rejects, in one line, the arguments that neither a command nor Snakemake accepts."""

import re
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from itertools import takewhile
from pathlib import Path

from docprism.common.results_directory import RESULTS
from docprism.errors import DocprismError
from docprism.workflow.runtime.snakemake_adapter import check_snakemake_values, list_snakemake_flags

FLAG_PATTERN = re.compile(r"(--?[^\W\d][^\s=]*)(?:=.*)?", re.DOTALL)
TYPO_SIMILARITY = 0.75  # from here, an abbreviation of a Snakemake flag is a typo of one of ours
MIN_SUGGESTION_SIMILARITY = 0.6


def reject_unknown_arguments(
    command: str, command_flags: Collection[str], arguments: Sequence[str]
) -> None:
    """Raise for `arguments`, which `command` did not parse, unless `run` passes them to Snakemake.

    `command_flags` are the flags of `command`, of which the nearest is suggested.
    """
    matches = map(FLAG_PATTERN.fullmatch, takewhile("--".__ne__, arguments))
    flags = [match[1] for match in matches if match]
    snakemake_flags = list_snakemake_flags() if flags and command == "run" else []
    for flag in flags:
        if not _is_snakemake_flag(flag, snakemake_flags, command_flags):
            suggestion = _suggest_flag(flag, command_flags, snakemake_flags)
            raise DocprismError(
                f"there is no flag {flag}. {suggestion or f'See docprism {command} --help.'}"
            )
    if snakemake_flags:
        check_snakemake_values(arguments)
    if arguments and command != "run":
        raise DocprismError(
            f"unexpected argument {arguments[0]!r}. Put a value that has spaces in quotes, or see "
            f"docprism {command} --help."
        )
    if arguments and Path(arguments[0]).exists() and not arguments[0].startswith(RESULTS):
        raise DocprismError(
            f"give one PATH, not also {arguments[0]}. Several collections go in a config file."
        )


def _is_snakemake_flag(
    flag: str, snakemake_flags: Collection[str], command_flags: Collection[str]
) -> bool:
    """Return whether `flag` is one of `snakemake_flags`, or an unambiguous abbreviation of one."""
    if flag in snakemake_flags:
        return True
    if not flag.startswith("--"):  # further short flags or a value may be attached, as in -np
        return flag[:2] in snakemake_flags and f"-{flag}" not in command_flags
    is_abbreviation = sum(name.startswith(flag) for name in snakemake_flags) == 1
    return is_abbreviation and not _find_intended_flag(flag, command_flags)


def _find_intended_flag(flag: str, command_flags: Collection[str]) -> str | None:
    """Return the one of `command_flags` that `flag` misspells or abbreviates, if any."""
    completions = (name for name in sorted(command_flags) if name.startswith(flag))
    return _find_nearest_flag(flag, command_flags, TYPO_SIMILARITY) or next(completions, None)


def _suggest_flag(
    flag: str, command_flags: Collection[str], snakemake_flags: Collection[str]
) -> str | None:
    """Return a question that names the flag nearest to `flag`, preferring `command_flags`."""
    nearest_flag = (
        _find_intended_flag(flag, command_flags)
        or _find_nearest_flag(flag, snakemake_flags, TYPO_SIMILARITY)
        or _find_nearest_flag(flag, command_flags, MIN_SUGGESTION_SIMILARITY)
    )
    return nearest_flag and f"Did you mean {nearest_flag}?"


def _find_nearest_flag(flag: str, flags: Collection[str], min_similarity: float) -> str | None:
    names = [name[2:] for name in flags if name.startswith("--") and "_" not in name]
    matches = get_close_matches(flag.lstrip("-").lower(), names, 1, min_similarity)
    return f"--{matches[0]}" if matches else None
