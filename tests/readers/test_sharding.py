"""Reading an input in shards gives the same corpus as reading it in one job."""

import csv
import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers import table_chunks
from docprism.readers.sharding import get_input_size, plan_shards
from docprism.readers.source_reader import assemble_corpus, read_chunks, read_corpus
from docprism.readers.tabular import parquet_tables
from support import generate_documents, write_document_directory

MEGABYTES = 0.01
PAIRS = generate_documents(600)
HEADER = ["id", "label", "text", "team"]


@pytest.fixture(autouse=True)
def small_head_size(monkeypatch):
    monkeypatch.setattr(table_chunks, "HEAD_BYTES", 12_000)


def make_edge_case_rows(seed=0):
    """Return rows with quotes, commas, row-like lines in cells, and labels that differ in case."""
    rng = np.random.default_rng(seed)
    suffixes = [
        "",
        "",
        ' said "so", twice',
        "\nd9,sea,not a row,b\nnor this",
        '\n"',
        ",\n\n",
        " café",
    ]
    return [
        [
            f"d{number}",
            label.upper() if number < 90 else label,
            text + rng.choice(suffixes),
            "ab"[number % 2],
        ]
        for number, (label, text) in enumerate(PAIRS)
    ]


def format_csv(rows, **options):
    csv.writer(stream := io.StringIO(), **options).writerows(rows)
    return stream.getvalue()


def format_jsonl(rows, **options):
    return "".join(
        json.dumps(dict(zip(HEADER, row, strict=True)), **options) + "\n" for row in rows
    )


def plan_test_shards(path, **keys):
    return plan_shards(Source(str(path), **keys), get_input_size(path), MEGABYTES)


def read_sharded_corpus(path, min_chunk_count=3, **keys):
    source = Source(str(path), **keys)
    chunks = [
        chunk
        for shard in plan_test_shards(path, **keys)
        for chunk in read_chunks(source, None, shard)
    ]
    assert len(chunks) >= min_chunk_count
    return assemble_corpus(chunks, source)


def assert_sharded_equals_unsharded(path, min_chunk_count=3, **keys):
    corpus, expected = (
        read_sharded_corpus(path, min_chunk_count, **keys),
        read_corpus(Source(str(path), **keys)),
    )
    assert corpus.documents.to_pylist() == expected.documents.to_pylist()
    assert (corpus.passthrough_columns, corpus.skipped) == (
        expected.passthrough_columns,
        expected.skipped,
    )
    assert (corpus.text_columns, corpus.column_keys) == (
        expected.text_columns,
        expected.column_keys,
    )
    return corpus


FILES = {
    "a.csv": lambda rows: format_csv([HEADER, *rows]).encode(),
    "excel.csv": lambda rows: format_csv([HEADER, *rows], delimiter=";").encode("cp1252"),
    "quoted.tsv": lambda rows: format_csv([HEADER, *rows], delimiter="\t", quoting=1).encode(
        "utf-8-sig"
    ),
    "a.csv.gz": lambda rows: gzip.compress(format_csv([HEADER, *rows]).encode()),
    "a.jsonl": lambda rows: format_jsonl(rows).encode(),
    "indented.json": lambda rows: format_jsonl(rows, indent=2).encode(),
    "a.jsonl.gz": lambda rows: gzip.compress(format_jsonl(rows).encode()),
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", FILES)
def test_sharded_file_round_trip(tmp_path, name, seed):
    rows = make_edge_case_rows(seed)
    (tmp_path / name).write_bytes(FILES[name](rows))
    corpus = assert_sharded_equals_unsharded(tmp_path / name, carry=("team",))
    expected = [{"id": id_, "label": label.lower(), "text": text} for id_, label, text, _ in rows]
    assert corpus.documents.to_pylist() == expected


@pytest.mark.parametrize("group_bytes", [100, 10**9])
def test_parquet_sharding_is_independent_of_row_groups(tmp_path, monkeypatch, group_bytes):
    monkeypatch.setattr(parquet_tables, "LARGE_ROW_GROUP_BYTES", group_bytes)
    table = pa.table(list(map(list, zip(*make_edge_case_rows(), strict=True))), HEADER)
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=250)
    assert (
        assert_sharded_equals_unsharded(tmp_path / "a.parquet", keep=("sea",)).ids
        == table["id"][1::3].to_pylist()
    )


def test_sharding_handles_single_column_headerless_and_line_files(tmp_path):
    (tmp_path / "one.csv").write_text(
        format_csv([["text"], *([row[2]] for row in make_edge_case_rows())])
    )
    (tmp_path / "bare.csv").write_text(
        format_csv([number, text] for number, (_, text) in enumerate(PAIRS))
    )
    (tmp_path / "lines.txt").write_text("".join(f"{text}\n" for _, text in PAIRS))
    for name in "one.csv", "bare.csv", "lines.txt":
        assert assert_sharded_equals_unsharded(tmp_path / name).ids == [
            str(number + 1) for number in range(len(PAIRS))
        ]


@pytest.mark.parametrize("columns", [["text"], ["id", "text"]])
def test_sharding_handles_multiline_cells_with_trailing_newline(tmp_path, columns):
    """The closing quote of such a cell starts a line, as an opening quote does."""
    texts = [
        "".join(f"{text}\n" for _, text in PAIRS[number : number + 15]) for number in range(200)
    ]
    rows = ([f"d{number}", text][-len(columns) :] for number, text in enumerate(texts))
    (tmp_path / "a.csv").write_text(format_csv([columns, *rows]))
    assert (
        assert_sharded_equals_unsharded(tmp_path / "a.csv").documents["text"].to_pylist() == texts
    )


def test_sharded_quote_repair_matches_unsharded(tmp_path):
    quotes = ['"' * (number % 70 == 9) for number in range(len(PAIRS))]
    lines = [f"{number}\t{quotes[number]}{text}\n" for number, (_, text) in enumerate(PAIRS)]
    (tmp_path / "a.tsv").write_text("id\ttext\n" + "".join(lines))
    assert len(assert_sharded_equals_unsharded(tmp_path / "a.tsv").ids) == len(PAIRS)


def test_unsplittable_file_is_read_by_first_shard(tmp_path):
    (tmp_path / "a.csv").write_bytes(format_csv([HEADER, *make_edge_case_rows()]).encode("utf-16"))
    (tmp_path / "a.json").write_text(json.dumps([{"text": text} for _, text in PAIRS], indent=0))
    for name in "a.csv", "a.json":
        assert len(assert_sharded_equals_unsharded(tmp_path / name, min_chunk_count=1).ids) == len(
            PAIRS
        )


def test_shard_boundary_inside_cell_is_rejected(tmp_path):
    rows = [[text] for _, text in PAIRS]
    rows[400] = ["\n".join(text for _, text in PAIRS[:400])]
    (tmp_path / "a.csv").write_text(format_csv([["text"], *rows]))
    with pytest.raises(DocprismError, match=r"cannot be cut into shards.*raise 'shard_megabytes'"):
        read_sharded_corpus(tmp_path / "a.csv")


def test_errors_in_later_chunks_report_their_location(tmp_path):
    rows = make_edge_case_rows()
    rows[550][0] = "d3"
    (tmp_path / "a.csv").write_text(format_csv([HEADER, *rows]))
    with pytest.raises(DocprismError, match="rows 5 and 552 share the id 'd3'"):
        read_sharded_corpus(tmp_path / "a.csv")
    lines = format_jsonl(make_edge_case_rows()).splitlines(keepends=True)
    lines[499] = "{oops}\n"
    (tmp_path / "a.jsonl").write_text("".join(lines))
    with pytest.raises(
        DocprismError, match=r"counting from line \d+, line \d+ is not"
    ) as error_info:
        read_sharded_corpus(tmp_path / "a.jsonl")
    start, line = [
        int(token) for token in str(error_info.value).replace(",", "").split() if token.isdecimal()
    ][:2]
    assert start + line - 1 == 500


def test_passthrough_field_may_be_absent_from_early_chunks(tmp_path):
    records = (
        {"text": text} | ({"team": "a"} if number > 500 else {})
        for number, (_, text) in enumerate(PAIRS)
    )
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    corpus = assert_sharded_equals_unsharded(tmp_path / "a.jsonl", carry=("team",))
    assert corpus.passthrough_columns["team"].null_count == 501
    with pytest.raises(DocprismError, match="there is no column 'taem'"):
        read_sharded_corpus(tmp_path / "a.jsonl", carry=("taem",))


def test_sharded_document_directory_skips_images_and_tables(tmp_path):
    write_document_directory(tmp_path / "all" / "train", PAIRS[:90])
    write_document_directory(tmp_path / "all" / "test", PAIRS[90:150])
    (tmp_path / "all/train/about.csv").write_text(format_csv([HEADER, *make_edge_case_rows()]))
    (tmp_path / "all/train/zoo.png").write_bytes(bytes(50_000))
    corpus = assert_sharded_equals_unsharded(tmp_path)
    assert (len(corpus.ids), len(corpus.skipped)) == (150, 2)
    assert set(corpus.documents["label"].to_pylist()) == {"farm", "sea", "sky"}


def test_sharded_table_directory_handles_mixed_file_sizes(tmp_path):
    rows = make_edge_case_rows()
    for number in range(12):
        (directory := tmp_path / "export" / ("old" if number < 7 else "new")).mkdir(
            0o777, True, True
        )
        file_rows = [
            [row_id, *row[2:]] for row_id, row in enumerate(rows[: 600 if number == 3 else 40])
        ]
        (directory / f"page{number}.csv").write_text(
            format_csv([["id", "body", "team"], *file_rows])
        )
    (tmp_path / "export/staff.csv").write_text(format_csv([["name"], *[["someone else"]] * 3000]))
    (tmp_path / "README.txt").write_text("About these files.")
    corpus = assert_sharded_equals_unsharded(tmp_path, text=("body",), carry=("file",))
    assert (corpus.ids[0], corpus.ids[-1]) == ("new/page7.csv#0", "old/page6.csv#39")
    with pytest.raises(DocprismError, match=r"no column 'bdoy' \(available: id, body"):
        read_sharded_corpus(tmp_path, text=("bdoy",))
    with pytest.raises(DocprismError, match=r"have different text columns.*Set 'text'"):
        read_sharded_corpus(tmp_path)


def test_first_file_header_applies_to_all_shards(tmp_path):
    rows = [[number, text] for number, (_, text) in enumerate(PAIRS)]
    for file_index in range(10):
        file_rows = [["id", "body"]] * (file_index == 0) + rows[60 * file_index :][:60]
        (tmp_path / f"part{file_index}.csv").write_text(format_csv(file_rows))
    assert assert_sharded_equals_unsharded(tmp_path).ids == list(map(str, range(600)))


def test_new_files_change_only_adjacent_shards(tmp_path):
    write_document_directory(tmp_path, PAIRS)
    old_shards = set(plan_test_shards(tmp_path))
    for number in range(6):
        (tmp_path / "sea" / f"300-{number}.txt").write_text(PAIRS[number][1])
    new_shards = set(plan_test_shards(tmp_path))
    assert len(old_shards) > 25
    assert 1 <= len(new_shards - old_shards) <= 3
