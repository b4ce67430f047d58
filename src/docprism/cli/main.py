"""The command line. Each command imports its libraries on demand."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import docprism
from docprism.cli.flags import (
    ASSIGN_KEYS,
    COLLECTION_KEYS,
    TOP_LEVEL_KEYS,
    add_flags,
    get_user_keys,
)
from docprism.cli.unknown_arguments import reject_unknown_arguments
from docprism.errors import DocprismError

EDIT_FLAGS = {
    "merge": ("2,5", "join clusters; the lowest number stays, and 2,5=NAME names the result"),
    "rename": ("3=NAME", "give a cluster, or a subcluster such as 3a, a name of your own"),
    "split": ("4[:PARTS]", "divide a cluster, into two unless told; the largest part stays 4"),
    "move": ("ID=7", "put the document with this id, or its passage ID@START, into a cluster"),
    "adopt": ("2[=NAME]", "make a cluster of a theme that a run with --model proposed"),
    "regroup": ("5,6=GROUP", "put clusters into a group: its number, a name, 'new' or 'none'"),
    "rename-group": ("2=NAME", "give a group a name of your own"),
    "file": ("EDITS", "make the edits in this file, such as one saved from the report"),
}


def _add_edit_flags(parser: argparse.ArgumentParser) -> None:
    """Add the edit flags, which append (flag, value) to one list, since their order matters."""

    def add_flag(kind: str, **options: Any) -> None:
        parser.add_argument(
            f"--{kind}",
            dest="requests",
            action="append",
            type=lambda value: (kind, value),
            **options,
        )

    for kind, (metavar, help_text) in EDIT_FLAGS.items():
        add_flag(kind, metavar=metavar, help=help_text)
    parser.add_argument(
        "--learn",
        dest="requests",
        action="append_const",
        const=("learn", ""),
        help="take the moved documents as examples, and move those that are like them",
    )
    add_flag(
        "undo", metavar="N", nargs="?", const="1", help="take back the last edit, or the last N"
    )


def _build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="docprism", description="Topical clusters from raw documents."
    )
    parser.add_argument("--version", action="version", version=f"docprism {docprism.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    run = commands.add_parser(
        "run",
        help="cluster a folder, archive or table, and write a report",
        usage="docprism run [PATH] [-k K] [-o DIR] [FLAG ...]",
        epilog="Other flags, such as -n, go to Snakemake. Put them after PATH.",
        allow_abbrev=False,
    )
    run.add_argument("path", nargs="?", metavar="PATH", help="the documents (default: a demo)")
    run.add_argument(
        "-k", "--clusters", action="append", metavar="K", help="how many clusters (default: auto)"
    )
    run.add_argument("-o", "--output", type=Path, metavar="DIR", help="default: docprism-out")
    run.add_argument(
        "--configfile", type=Path, metavar="FILE", help="a config, which flags override"
    )
    run.add_argument("-c", "--cores", metavar="N", help="default: all")
    run.add_argument("--profile", help="slurm, generic, or a Snakemake profile of your own")
    run.add_argument(
        "--refit", action="store_true", help="fit new clusters although the collection has edits"
    )
    add_flags(run, "the documents", COLLECTION_KEYS)
    add_flags(run, "the run", TOP_LEVEL_KEYS)

    assign = commands.add_parser("assign", help="assign new documents with a stored model")
    assign.add_argument("results", metavar="RESULTS/COLLECTION")
    assign.add_argument("path", type=Path, metavar="PATH", help="- is standard input")
    assign.add_argument(
        "--table",
        default="assignments",
        metavar="NAME",
        help="what to print: assignments, or with passages also memberships or passages",
    )
    add_flags(assign, "the documents", ASSIGN_KEYS)

    edit = commands.add_parser(
        "edit",
        help="merge, split, rename and regroup clusters, and move documents",
        epilog="Flags may be repeated, and apply in the order given. All are kept in edits.txt.",
    )
    edit.add_argument("results", type=Path, metavar="RESULTS/COLLECTION")
    _add_edit_flags(edit)

    search = commands.add_parser(
        "search",
        help="find documents by meaning",
        usage="docprism search RESULTS/COLLECTION (QUERY | --similar-to ID) [--limit N]",
    )
    search.add_argument("results", type=Path, metavar="RESULTS/COLLECTION")
    # With nargs="?", Python 3.11 would not accept a QUERY that follows a flag.
    search.add_argument("query", metavar="QUERY", help="a word or a sentence").required = False
    search.add_argument("--similar-to", metavar="ID", help="a document, in place of a query")
    search.add_argument("--limit", type=int, metavar="N", help="how many documents (default: 10)")
    add_flags(search, "the encoder", {"embeddings": ASSIGN_KEYS["embeddings"]})

    topics = commands.add_parser("topics", help="show the soft clusters of some items")
    topics.add_argument("axes", type=Path, metavar="RESULTS/COLLECTION/topics/METHOD-AXES")
    topics.add_argument("items", nargs="+", metavar="ITEM")
    for command in commands.choices.values():
        command.set_defaults(command_flags=list(command._option_string_actions))
    return parser


def _dispatch_command(options: argparse.Namespace, snakemake_args: list[str]) -> int:
    """Run the subcommand in `options`, and return its exit code."""
    if options.command in ("run", "edit") and sys.platform.startswith("win"):
        raise DocprismError(
            f"docprism {options.command} needs Linux or macOS. On Windows, install and run it "
            "in WSL, the Windows Subsystem for Linux ('wsl --install')."
        )
    if options.command == "run":
        from docprism.cli.run_command import launch_run  # noqa: PLC0415

        return launch_run(options, snakemake_args)
    if options.command == "edit":
        from docprism.cli.edit_command import edit_collection  # noqa: PLC0415

        return edit_collection(options.results, options.requests or [])
    if options.command == "search":
        from docprism.cli.search_command import print_nearest_documents  # noqa: PLC0415

        print_nearest_documents(
            options.results, options.query, options.similar_to, options.limit, options.embeddings
        )
        return 0
    from docprism.cli.query_commands import print_assignments, print_item_topics  # noqa: PLC0415

    if options.command == "assign":
        keys = get_user_keys(options, ASSIGN_KEYS)
        print_assignments(options.results, options.path, options.table, keys)
    else:
        print_item_topics(options.axes, options.items)
    return 0


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command in `arguments`, by default `sys.argv`, and return the exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = _build_parser()
    options, snakemake_args = parser.parse_known_args(arguments)
    try:
        reject_unknown_arguments(options.command, options.command_flags, snakemake_args)
        return _dispatch_command(options, snakemake_args)
    except DocprismError as error:
        print(f"docprism: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`; the last flush must not fail too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        print(f"docprism: {error.filename or 'output'}: {error.strerror}.", file=sys.stderr)
        return 1
