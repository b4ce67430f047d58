"""The commands that read stored results and print CSV."""

from itertools import chain
from pathlib import Path
from typing import Any

from docprism.cli.csv_output import print_csv_rows
from docprism.common.formula_escaping import count_escaped_ids
from docprism.decomposition.topics.item_lookup import find_top_clusters
from docprism.estimator.results import Results
from docprism.readers.corpus import apply_unredacted_notes
from docprism.storage import paths, result_tables
from docprism.storage.file_io import convert_records_to_rows, iter_csv_rows
from docprism.storage.membership_files import read_memberships
from docprism.workflow.terminal import print_message


def print_assignments(directory: str, input_path: Path, table: str, keys: dict[str, Any]) -> None:
    """Print the clusters that the model in `directory` assigns to the input at `input_path`.

    `table` is one of DOCUMENT_TABLES.
    `keys` are the read options and `embeddings`. Notes are written to standard error.
    """
    results = Results(directory, keys.pop("embeddings", "auto"))
    results.validate_table(table, keys)
    corpus, aggregate = results.predict_path(input_path, **keys)
    tables, prediction = results.iterate_tables(table, corpus, aggregate), aggregate.documents
    first_table = next(tables)
    rows = chain.from_iterable(map(iter_csv_rows, chain([first_table], tables)))
    print_csv_rows(first_table.column_names, rows)
    notes = apply_unredacted_notes(corpus.notes, corpus.unredacted_notes)
    notes += [f"left out {name!r}: {reason}" for name, reason in corpus.skipped]
    of_total = f"of {len(corpus.documents):,} documents"
    if unassigned_count := (prediction.clusters < 0).sum():
        notes.append(
            f"{unassigned_count:,} {of_total} have no known term or no answer, and no cluster"
        )
    if outlier_count := prediction.outliers.sum():
        notes.append(f"{outlier_count:,} {of_total} fit no cluster well: see 'outlier'")
    if escaped_count := count_escaped_ids(corpus.documents["id"]):
        notes.append(
            f"the ids of {escaped_count:,} {of_total} gained a leading ', so that no spreadsheet "
            "runs a formula. The rows are in input order; to join on id, remove that character"
        )
    for note in notes:
        print_message(note)


def print_item_topics(directory: Path, items: list[str]) -> None:
    """Print the top soft clusters of `items` in the topics at `directory`."""
    records = find_top_clusters(*read_memberships(directory / Path(paths.MEMBERSHIPS).name), items)
    columns = result_tables.ITEM_CLUSTER_COLUMNS
    print_csv_rows(columns, convert_records_to_rows(columns, records))
