"""CSV on standard output, in UTF-8 whatever the locale."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from docprism.storage.file_io import print_csv


def print_csv_rows(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Print `rows` under the header `columns`."""
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as output:
        print_csv(output, columns, rows)
