"""Timing of each reader on a small input and on one ten times as large."""

import csv
import gzip
import html
import json
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import docx
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse as sp
import vl_convert
from harness import make_temp_directory, print_row, time_call

from docprism.config.settings import Source
from docprism.readers.source_reader import read_corpus

RECORD_TEMPLATES = {
    "ris": "TY  - JOUR\nTI  - Paper {}\nAB  - {}\nER  - \n",
    "ciw": "PT J\nTI Paper {}\nAB {}\nER\n",
    "nbib": "PMID- {}\nAB  - {}\n\n",
    "bib": "@article{{key{},\n abstract = {{{} }}}}\n",
    "mbox": "From a@b Mon Mar  2 10:00:00 2026\nSubject: Mail {}\n\n{}\n\n",
    "whatsapp.txt": "01/03/2026, 10:00 - Member {}: {}\n",
    "pages.jsonl": '{{"data": [{{"id": {0}, "text": "the text of record {0}"}}]}}\n',
    "stray-quotes.tsv": '{0}\t"the stray quote of row {0} is never closed\n',
}


def _write_directories(directory: Path, texts: list[str]) -> Iterator[tuple[str, Source]]:
    """Write `texts` as directories and archives in `directory`; yield each name and source."""
    document = docx.Document()
    document.add_paragraph(texts[0])
    document.save(str(directory / "one.docx"))
    svg = f'<svg xmlns="http://www.w3.org/2000/svg" width="900" height="40"><text y="20">{html.escape(texts[0])}</text></svg>'  # noqa: E501
    contents_by_suffix = {
        "txt": [text.encode() for text in texts],
        "html": [f"<html><p>{text}</p>".encode() for text in texts],
        "eml": [f"From: a@b\nSubject: s\n\n{text}".encode() for text in texts],
        "docx": [(directory / "one.docx").read_bytes()] * (len(texts) // 100),
        "pdf": [vl_convert.svg_to_pdf(svg)] * (len(texts) // 100),
    }
    for suffix, contents in contents_by_suffix.items():
        (directory / suffix).mkdir()
        for number, content in enumerate(contents):
            (directory / suffix / f"{number}.{suffix}").write_bytes(content)
        yield f"directory of {suffix}", Source(str(directory / suffix))
    for archive_format in "zip", "gztar":
        yield (
            archive_format,
            Source(shutil.make_archive(str(directory / "a"), archive_format, directory / "txt")),
        )


def _write_files(directory: Path, texts: list[str]) -> Iterator[tuple[str, Source]]:
    """Write `texts` in each single-file format in `directory`; yield each name and source."""
    with (directory / "t.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    (directory / "t.csv.gz").write_bytes(gzip.compress((directory / "t.csv").read_bytes(), 1))
    (directory / "t.txt").write_text("\n".join(texts))
    (directory / "t.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    (directory / "t.json").write_text(json.dumps([{"text": text} for text in texts]))
    pq.write_table(pa.table({"text": texts}), directory / "t.parquet")
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for text in ["text", *texts]:
        sheet.append([text])
    workbook.save(directory / "t.xlsx")
    for suffix, template in RECORD_TEMPLATES.items():
        (directory / f"t.{suffix}").write_text(
            "".join(template.format(*pair) for pair in enumerate(texts))
        )
    matrix = sp.random_array((len(texts), 5000), density=0.005, format="csr", rng=0).ceil()
    scipy.io.mmwrite(directory / "t.mtx", matrix)
    sp.save_npz(directory / "t.npz", matrix)
    lines = (
        " ".join(f"{column + 1} 1" for column in row_columns)
        for row_columns in np.split(matrix.indices, matrix.indptr[1:-1])
    )
    (directory / "t.mat").write_text("\n".join([f"{len(texts)} 5000 {matrix.nnz}", *lines]))
    yield from ((path.name[2:], Source(str(path))) for path in sorted(directory.glob("t.*")))
    np.savetxt(directory / "edges.csv", np.column_stack(matrix.nonzero()), "%d", ",")
    yield "edge list", Source(str(directory / "edges.csv"), rows=1, columns=2)


def benchmark_readers(shared_directory: Path) -> None:
    """Print seconds for 2,000 and 20,000 documents (1% as many PDF and DOCX), and their ratio."""
    texts = pq.read_table(shared_directory / "data/text/agnews.parquet")["text"].to_pylist() * 3
    durations: dict[str, list[float]] = {}
    for document_count in 2000, 20_000:
        for name, source in (
            *_write_directories(make_temp_directory(), texts[:document_count]),
            *_write_files(make_temp_directory(), texts[:document_count]),
        ):
            durations.setdefault(name, []).append(time_call(partial(read_corpus, source), 2))
    for name, (small_seconds, large_seconds) in durations.items():
        print_row(name, small_seconds, large_seconds, f"{large_seconds / small_seconds:.1f}")
