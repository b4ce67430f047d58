"""Reading leaves the host program's global state unchanged."""

import csv
import logging

from docprism.config.settings import Source
from docprism.readers.tabular.table_formats import parse_table


def test_long_field_is_read_without_changing_csv_field_limit():
    expected = "word " * 50_000
    original_limit = csv.field_size_limit(1000)
    try:
        table = parse_table("csv", f'id,text\n1,"{expected}"\n'.encode(), Source())
        assert csv.field_size_limit() == 1000
    finally:
        csv.field_size_limit(original_limit)
    assert table.load_column(1).to_pylist() == [expected]


def test_bibtex_reader_logs_nothing_and_restores_log_level(caplog):
    caplog.set_level(logging.INFO, "bibtexparser")
    table = parse_table("bibtex", b"@a{x, title={open\n@a{y, title={Closed}}\n", Source())
    assert len(table.skipped) == 1
    assert not caplog.records
    assert logging.getLogger("bibtexparser").level == logging.INFO
