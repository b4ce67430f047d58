"""`docprism run`: from flags to a config, a run of the workflow, and its summary."""

import argparse
import csv
from pathlib import Path

from docprism.cli.collection_naming import build_collection_entry
from docprism.cli.config_file import apply_flags, read_config, save_config
from docprism.cli.flags import COLLECTION_KEYS, TOP_LEVEL_KEYS, get_user_keys
from docprism.cli.snakemake_process import run_workflow, validate_run
from docprism.common.results_directory import RESULTS
from docprism.storage import paths
from docprism.workflow.outputs.input_provenance import get_last_start
from docprism.workflow.plan.refit_plan import MODES_KEY
from docprism.workflow.terminal import format_final_summary

DEFAULT_OUTPUT = Path("docprism-out")


def launch_run(options: argparse.Namespace, snakemake_args: list[str]) -> int:
    """Run the workflow with the parsed `options` and `snakemake_args`. Return the exit code."""
    collection_keys = get_user_keys(options, COLLECTION_KEYS)
    top_level_keys = get_user_keys(options, TOP_LEVEL_KEYS)
    if options.clusters:
        top_level_keys["clusters"] = options.clusters
    directory, config_path = _resolve_locations(options)
    results = directory / RESULTS
    config = read_config(config_path) if config_path else {}
    if options.path is not None:
        config["collections"] = build_collection_entry(
            options.path, collection_keys, results, options.refit
        )
    config = apply_flags(config, collection_keys, top_level_keys)
    validate_run(directory, config, options.profile)

    saved_path = directory / paths.LAUNCHER_CONFIG
    has_saved_config = saved_path.exists()
    uses_saved_config = has_saved_config and config_path and config_path.samefile(saved_path)
    is_changed = options.path or collection_keys or top_level_keys or not uses_saved_config
    if not has_saved_config and not snakemake_args:
        save_config(directory, config)
    last_start = get_last_start(results)
    modes = {MODES_KEY: dict.fromkeys(config["collections"], "refit")} if options.refit else {}
    exit_code = run_workflow(
        directory,
        config | modes,
        snakemake_args,
        cores=options.cores,
        profile=options.profile,
        quiet=not snakemake_args,  # a user who passes Snakemake's flags expects its output
    )
    # Many of Snakemake's flags run no job, so check whether one was started.
    has_run = not snakemake_args or get_last_start(results) != last_start
    # Only a successful run replaces a saved config.
    if has_run and (not saved_path.exists() or (has_saved_config and is_changed and not exit_code)):
        save_config(directory, config)
    if exit_code or snakemake_args:
        return exit_code
    print(format_final_summary(directory))
    with (directory / paths.ANSWERS).open(encoding="utf-8") as file:
        return int(any(row["k"] == "0" for row in csv.DictReader(file)))


def _resolve_locations(options: argparse.Namespace) -> tuple[Path, Path | None]:
    """Return the working directory, and the config file, if any, that `options` select."""
    config_path: Path | None = options.configfile
    if options.output is None:
        if config_path and config_path.name == paths.LAUNCHER_CONFIG:
            return config_path.parent, config_path
        return DEFAULT_OUTPUT, config_path
    saved_path = options.output / paths.LAUNCHER_CONFIG
    if config_path is None and options.path is None and saved_path.exists():
        config_path = saved_path
    return options.output, config_path
