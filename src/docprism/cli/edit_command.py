"""`docprism edit`: validates the edits, publishes the edited model, and updates the outputs."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from docprism.cli.snakemake_process import run_workflow, validate_run
from docprism.cluster.model.edits import Edit, EditLog, Learn, parse_edit
from docprism.errors import CorruptFileError, DocprismError
from docprism.storage import paths
from docprism.storage.checkpoints import (
    MODEL_FILE,
    read_collection_edits,
    read_current_checkpoint,
    read_edits,
)
from docprism.storage.file_io import read_json, write_json
from docprism.storage.model_inputs import deserialize_source, read_model_fields
from docprism.workflow.outputs import history, privacy
from docprism.workflow.outputs.edit_replay import apply_edits
from docprism.workflow.outputs.manifest import delete_corrupt_cache
from docprism.workflow.outputs.outdated import mark_model_outdated
from docprism.workflow.plan.fingerprints import fingerprint_code
from docprism.workflow.plan.refit_plan import MODES_KEY, POST_EDIT_RULES, Mode
from docprism.workflow.runtime import locks
from docprism.workflow.terminal import format_final_summary, print_message

Requests = list[tuple[str, str]]  # (flag, value), in command-line order


def edit_collection(directory: Path, requests: Requests) -> int:
    """Apply `requests` to the collection at `directory`, and return the exit code."""
    directory = directory.resolve()
    last_run = _read_last_run(directory)
    working_directory = directory.parent.parent
    config = {key: value for key, value in last_run["config"].items() if key != privacy.KEY}
    if directory.name not in config["collections"]:
        raise DocprismError(f"{directory} has been renamed. Give it its old name, or run again.")
    validate_run(working_directory, config)
    markers = (
        _get_sibling_path(directory, name, paths.UNFINISHED_MARKER)
        for name in config["collections"]
    )
    is_cached = last_run.get("code") == fingerprint_code() and not any(map(Path.exists, markers))
    if not (is_cached and _try_commit_edits(directory, requests, last_run)):
        print_message("Bringing the cached steps up to date first. The clusters stay as they are.")
        with locks.lock_results(working_directory):
            for name in config["collections"]:
                history.prepare_checkpoints(directory.with_name(name))
        if not (read_current_checkpoint(directory) or read_collection_edits(directory).edits):
            raise DocprismError(f"the last run in {directory} did not finish. Run it again first.")
        modes = dict.fromkeys(config["collections"], "preserve")
        if exit_code := run_workflow(working_directory, config | {MODES_KEY: modes}):
            return exit_code
        _commit_edits(directory, requests, last_run)
    # Only these rules run, so an edit neither reads nor fits again, whatever else has changed.
    config[MODES_KEY] = {name: _read_last_mode(directory, name) for name in config["collections"]}
    if exit_code := run_workflow(working_directory, config, ["--allowed-rules", *POST_EDIT_RULES]):
        print_message(
            f"The edits are saved. To finish the other outputs, run: docprism edit {directory}"
        )
        return exit_code
    print(format_final_summary(working_directory), flush=True)
    paths.get_collection_path(directory, paths.EDIT_JOURNAL).unlink()
    return 0


def _get_sibling_path(directory: Path, collection_name: str, pattern: str) -> Path:
    """Return the path for `pattern` in `collection_name`, a sibling of `directory`."""
    return paths.get_collection_path(directory.with_name(collection_name), pattern)


def _read_last_run(directory: Path) -> dict[str, Any]:
    """Return the config and the code fingerprint of the last finished run in `directory`."""
    for pattern in paths.RUN_CONFIG, paths.EDIT_JOURNAL:  # a kill may leave only the journal
        with suppress(CorruptFileError):
            return read_json(paths.get_collection_path(directory, pattern))
    raise DocprismError(
        f"{directory} does not hold a finished run. Give results/COLLECTION; "
        "if release 0.1 wrote it or its work/ was deleted, run it again first."
    )


def _read_last_mode(directory: Path, collection_name: str) -> Mode:
    fit_path = _get_sibling_path(directory, collection_name, paths.FIT_METADATA)
    return "keep" if fit_path.is_file() and read_json(fit_path)["kept_scheme"] else "fit"


def _try_commit_edits(directory: Path, requests: Requests, last_run: Mapping[str, Any]) -> bool:
    """Commit the `requests`, and return False instead if a cached file has to be rebuilt."""
    try:
        _commit_edits(directory, requests, last_run)
    except CorruptFileError as error:
        if not delete_corrupt_cache(directory.parent, error.path):
            raise
        return False
    return True


def _commit_edits(directory: Path, requests: Requests, last_run: Mapping[str, Any]) -> None:
    """Apply `requests` to edits.txt and the model in `directory`, atomically.

    A journal, which also stores `last_run`, lets a repeated command detect that they are applied.
    """
    journal_path = paths.get_collection_path(directory, paths.EDIT_JOURNAL)
    with locks.lock_results(directory.parents[1]):
        fit_metadata = read_json(paths.get_collection_path(directory, paths.FIT_METADATA))
        fingerprint = fit_metadata["fingerprint"]
        stored_log = read_collection_edits(directory)
        journal = read_json(journal_path) if journal_path.is_file() else {}
        file_logs = [read_edits(Path(value)) for kind, value in requests if kind == "file"]
        request_key = repr((requests, file_logs))
        is_repeated = requests and journal.get("requests") == request_key
        if is_repeated and journal.get("edits") == str(stored_log):
            print_message(
                "This edit was made before its command was interrupted, so it is not made again."
            )
            return
        edits = _apply_requests(stored_log.edits, requests, directory, fingerprint)
        if stored_log.edits and stored_log.fingerprint:
            fingerprint = stored_log.fingerprint
        edit_log = EditLog(fingerprint, edits)
        with history.create_staging_directory(directory) as staging:
            checkpoint = apply_edits(edit_log, directory, Path(staging) / MODEL_FILE)
            # A comment after an edit that is undone moves to the end.
            comments = tuple((min(index, len(edits)), line) for index, line in stored_log.comments)
            edits_text = str(checkpoint.edits._replace(comments=comments))
            write_json(journal_path, {**last_run, "requests": request_key, "edits": edits_text})
            history.publish_checkpoint(directory, checkpoint, print_message, edits_text)
        if edits != stored_log.edits:
            mark_model_outdated(directory)
        for edit in checkpoint.edits.edits[len(stored_log.edits) :]:
            if isinstance(edit, Learn):
                source = deserialize_source(
                    read_model_fields(paths.find_model_path(directory))["source"]
                )
                print_message(
                    f"Other {source.text_unit}s that followed your moves: {edit.moved_count:,}."
                )


def _apply_requests(
    stored_edits: list[Edit], requests: Requests, directory: Path, fingerprint: str
) -> list[Edit]:
    """Return `stored_edits`, with the edits in `requests` appended or undone."""
    edits = list(stored_edits)
    edits_path = paths.get_collection_path(directory, paths.EDITS)
    for kind, value in requests:
        if kind == "undo":
            if not value.isdecimal() or not 0 < int(value) <= len(edits):
                raise DocprismError(
                    f"cannot undo {value}: there are {len(edits)} edits in {edits_path}."
                )
            del edits[-int(value) :]
        elif kind == "file":
            edits += _read_new_edits(Path(value), edits, fingerprint)
        else:
            edits.append(parse_edit(kind, value))
    return edits


def _read_new_edits(path: Path, applied_edits: list[Edit], fingerprint: str) -> list[Edit]:
    """Return the edits in the file at `path` that are not yet in `applied_edits`."""
    edit_log = read_edits(path)
    if not edit_log.applies_to(fingerprint):
        raise DocprismError(
            f"{path} was made for other clusters than these. "
            "Give the results whose report it came from."
        )
    new_edits = edit_log.list_unapplied(applied_edits)
    if skipped_count := len(edit_log.edits) - len(new_edits):
        print_message(
            f"{skipped_count} of the {len(edit_log.edits)} edits in {path} were already applied, "
            "and are skipped. To make one again, give it as a flag."
        )
    return new_edits
