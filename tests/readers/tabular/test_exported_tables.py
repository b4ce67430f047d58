"""Tables as survey tools, databases and spreadsheets export them."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.chunk_concatenation import concatenate_chunks
from docprism.readers.corpus import apply_unredacted_notes
from docprism.readers.corpus_summary import format_preview
from docprism.readers.side_tables import read_partition
from docprism.readers.source_reader import read_arrow_table, read_corpus
from docprism.readers.tabular import json_tables, table
from docprism.readers.tabular.table_documents import convert_table_to_chunk
from docprism.readers.tabular.table_formats import parse_table
from support import generate_documents, require_shared_path

TEXTS = [f"{text}." for _, text in generate_documents(12)]
NUMBERED = list(enumerate(TEXTS, start=1))
CHECKBOX_OPTIONS = [
    "The app on my phone or tablet",
    "The shop near my home",
    "A call to the help line",
]


def format_csv(*rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def read_content(directory, name, content, **keys):
    (directory / name).write_text(content, encoding="utf-8", newline="")
    return read_corpus(Source(str(directory / name), **keys))


def get_texts(corpus):
    return corpus.documents["text"].to_pylist()


def make_dated_rows(*extra_cells):
    return [[f"2026-03-{number:02} 10:00:00", 100, *extra_cells, text] for number, text in NUMBERED]


HEADERS = {
    "long questions": format_csv(
        ["Sent", "Score", "Which did you use? (tick all)", "Tell us what went wrong that day"],
        *make_dated_rows("The app on my phone or tablet;The shop near my home"),
    ),
    "three rows": format_csv(
        ["StartDate", "Progress", "Q1"],
        ["Start Date", "Progress", "What went wrong with your order?"],
        ['{"ImportId":"startDate"}', '{"ImportId":"progress"}', '{"ImportId":"QID1"}'],
        *make_dated_rows(),
    ),
    "two rows": format_csv(
        ["V1", "V2", "Q1"], ["Date", "Percent", "Please say more"], *make_dated_rows()
    ),
    "questions under codes": format_csv(
        ["Q1", "Q2"], ["Was it late?", "What went wrong?"], *(["Yes", text] for text in TEXTS)
    ),
    "names spelt out under codes": format_csv(
        ["ResponseId", "Q1"],
        ["Response ID", "Say more."],
        *([f"R_{number}", text] for number, text in NUMBERED),
    ),
    "a request beside dates in words": format_csv(
        ["Sent", "Tell us what went wrong"],
        *([f"Mar {number}, 2026", text] for number, text in NUMBERED),
    ),
    "options under questions": format_csv(
        ["Start Date", "Collector", "Which did you use?", "", "What went wrong?"],
        ["", "", "App", "Shop", "Open-Ended Response"],
        *make_dated_rows("App", "Shop"),
    ),
    "a preamble": "Exported by,Ann\nRows,12\n\n"
    + format_csv(["sent", "score", "Complaint"], *make_dated_rows()),
    "a year as a name": format_csv(["when", "2026", "text"], *make_dated_rows()),
    "none": format_csv(*make_dated_rows()),
    "none, and a missing number": format_csv(["n/a", "n/a", TEXTS[0]], *make_dated_rows()[1:]),
    "none, and a first row of blanks": format_csv(["", "", TEXTS[0]], *make_dated_rows()[1:]),
    "one, then a row of blanks": format_csv(
        ["a", "b", "c"], ["", "", TEXTS[0]], *make_dated_rows()[1:]
    ),
    "none, and a short first row": format_csv([TEXTS[0]], *([text, "x"] for text in TEXTS[1:])),
}


@pytest.mark.parametrize("name", HEADERS)
def test_header_detection_preserves_all_rows(tmp_path, name):
    assert get_texts(read_content(tmp_path, "t.csv", HEADERS[name])) == TEXTS


COLUMNS = {
    "Sent": lambda number: f"2026-03-{number:02}",
    "Score": lambda number: number % 5,
    "Region": lambda number: ("North", "South")[number % 2],
    "Who": "user{}".format,
}


@given(
    st.lists(st.sampled_from([*COLUMNS, "Said"]), unique=True).filter(
        lambda names: "Said" in names
    ),
    st.sampled_from(",;\t"),
    st.booleans(),
    st.booleans(),
)
@settings(max_examples=60)
def test_any_column_layout_yields_one_document_per_row(names, delimiter, has_header, has_title):
    rows = [
        [text if name == "Said" else COLUMNS[name](number) for name in names]
        for number, text in NUMBERED
    ]
    leading_rows = [["Export"], []] * (has_title and has_header and len(names) > 1) + [
        names
    ] * has_header
    parsed_table = parse_table(
        "csv", format_csv(*leading_rows, *rows, delimiter=delimiter).encode(), Source()
    )
    assert (
        get_texts(concatenate_chunks([convert_table_to_chunk(parsed_table, Source())], Source()))
        == TEXTS
    )


@pytest.mark.parametrize("header", [[], ["Feedback"], ["What went wrong with your order?"]])
def test_single_column_preserves_commas_and_stray_quotes(tmp_path, header):
    expected = [text.replace(" ", ", ", number % 3) for number, text in NUMBERED * 2]
    assert get_texts(read_content(tmp_path, "t.csv", "\n".join(header + expected))) == expected
    expected[2], expected[19] = f'"{expected[2]}', f'{expected[19]}"'
    assert get_texts(read_content(tmp_path, "t.csv", "\n".join(header + expected))) == expected


def test_flag_column_named_text_is_not_selected(tmp_path):
    content = format_csv(["Text", "Message"], *(["no", text] for text in TEXTS))
    assert get_texts(read_content(tmp_path, "t.csv", content)) == TEXTS


def test_whitespace_line_does_not_end_header(tmp_path):
    assert (
        get_texts(read_content(tmp_path, "t.csv", HEADERS["three rows"].replace("\n", "\n  \n")))
        == TEXTS
    )


@pytest.mark.parametrize("column", ["Q1", "What went wrong with your order?"])
def test_column_is_selectable_by_any_header_row(tmp_path, column):
    assert (
        get_texts(read_content(tmp_path, "t.csv", HEADERS["three rows"], text=(column,))) == TEXTS
    )


def test_data_row_with_common_column_name_is_not_header(tmp_path):
    rows = [["praise", text] for text in TEXTS]
    rows[4] = ["comment", "Fine"]
    assert get_texts(read_content(tmp_path, "t.csv", format_csv(*rows))) == [
        text for _, text in rows
    ]


@pytest.mark.parametrize("names", [["Authors", "Abstract", "Fund"], ["Wer", "Inhalt", "Geld"]])
def test_rows_wider_than_header_are_rejected(tmp_path, names):
    rows = [["Ann", text, "A", *["B"] * (number > 2)] for number, text in NUMBERED]
    with pytest.raises(DocprismError, match="row 4 has 4 cells where the table has 3 columns"):
        read_content(tmp_path, "t.csv", format_csv(names, *rows))


def format_references(number):
    return "; ".join(
        f"Voss A., {text}, ({1990 + number + index}) Rev. {index}" for index, text in NUMBERED
    )


@pytest.mark.parametrize(
    ("name", "make_cell"),
    [
        ("References", format_references),
        ("Used", lambda number: ", ".join((CHECKBOX_OPTIONS * 4)[number % 3 :])),
        ("Used", lambda number: ";".join((CHECKBOX_OPTIONS * 4)[number % 3 :])),
        ("Notice", lambda number: "This message is meant only for you " * 9),
        (
            "Links",
            lambda number: " ".join(
                f"https://example.org/page/{number}/{index}" for index in range(50)
            ),
        ),
    ],
)
def test_text_detection_prefers_distinct_prose_to_word_count(tmp_path, name, make_cell):
    content = format_csv(
        ["id", name, "Said"], *([number, make_cell(number), text] for number, text in NUMBERED)
    )
    corpus = read_content(tmp_path, "t.csv", content)
    assert (get_texts(corpus), corpus.text_columns) == (TEXTS, ["the column 'Said'"])


def test_text_detection_prefers_repeated_prose_to_names(tmp_path):
    content = format_csv(
        ["id", "Who", "Said"], *([number, text[:14].title(), TEXTS[0]] for number, text in NUMBERED)
    )
    assert read_content(tmp_path, "t.csv", content).text_columns == ["the column 'Said'"]


@pytest.mark.parametrize(
    "make_cell",
    [
        lambda number: "UK",
        lambda number: number % 8,
        lambda number: "x" * number * (number % 2),
        "A; B{}".format,
    ],
)
def test_invalid_id_column_falls_back_to_row_numbers(tmp_path, make_cell):
    content = format_csv(["ID", "text"], *([make_cell(number), text] for number, text in NUMBERED))
    corpus = read_content(tmp_path, "t.csv", content)
    assert corpus.ids == [str(number) for number, _ in NUMBERED]
    assert "does not hold ids" in corpus.notes[0]


@pytest.mark.parametrize("delimiter", ["\t", ",", ";"])
@pytest.mark.parametrize(
    ("open_row", "close_row"), [(2, 9), (2, 3), (0, 11), (5, None), (11, None)]
)
def test_stray_quotes_do_not_merge_rows(tmp_path, delimiter, open_row, close_row):
    expected = [
        '"' * (index == open_row) + text + ' 15"' * (index == close_row)
        for index, text in enumerate(TEXTS)
    ]
    lines = [
        f"{number}{delimiter}{text}" for number, text in [("id", "text"), *enumerate(expected)]
    ]
    corpus = read_content(tmp_path, "t.csv", "\n".join(lines))
    assert get_texts(corpus) == expected
    assert corpus.notes == [f"rows with a stray or undoubled quote were mended: {open_row + 2}"]


@pytest.mark.parametrize(
    ("raw_cell", "expected"),
    [
        ('"he said "hi" to me"', 'he said "hi" to me'),
        ('"he said "hi", then left"', 'he said "hi", then left'),
        ('"a 15", or so"', 'a 15", or so'),
        ('"it ends in "this""', 'it ends in "this"'),
        ('"he said \\"hi\\",\\"bye\\" in C:\\tmp"', 'he said "hi","bye" in C:\\tmp'),
        ('"a "first" line\n\nand, a second"', 'a "first" line\n\nand, a second'),
        ('"never closed, sadly', '"never closed, sadly'),
    ],
)
def test_unescaped_quotes_are_repaired(tmp_path, raw_cell, expected):
    content = f'id,text,n\n1,"a, b",5\n2,{raw_cell},6\n3,"c, d",7\n'
    assert get_texts(read_content(tmp_path, "t.csv", content)) == ["a, b", expected, "c, d"]


def test_fully_quoted_lines_are_split(tmp_path):
    lines = format_csv(["id", "text"], [1, "late, again"], [2, "broken"]).splitlines()
    corpus = read_content(tmp_path, "t.csv", format_csv(*zip(lines)))
    assert get_texts(corpus) == ["late, again", "broken"]
    assert "quotes around the whole line" in corpus.notes[0]


CELLS = st.lists(st.sampled_from([*'"",;\n\\\'', " ", "word", "é", ", "]), max_size=9).map("".join)


@given(st.lists(CELLS, min_size=1, max_size=6), st.sampled_from(",;\t"), st.booleans())
def test_csv_round_trip(cells, delimiter, quote_all):
    cells = [f"a{cell}" for cell in cells]
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    content = format_csv(["id", "text"], *enumerate(cells), delimiter=delimiter, quoting=quoting)
    assert parse_table("csv", content.encode(), Source()).load_column(1).to_pylist() == cells


@given(st.lists(st.tuples(*[st.sampled_from(["", '"'])] * 3), min_size=1, max_size=8))
def test_unquoted_tsv_preserves_rows_with_arbitrary_quotes(quotes):
    lines = [
        f"{number}\t{start}one {middle}two three four five{end}"
        for number, (start, middle, end) in enumerate(quotes)
    ]
    parsed_table = parse_table("csv", "\n".join(["id\ttext", *lines]).encode(), Source())
    assert parsed_table.load_stripped_column(0) == [str(number) for number in range(len(quotes))]
    assert {cell.replace('"', "") for cell in parsed_table.load_stripped_column(1)} == {
        "one two three four five"
    }


RECORDS = [{"key": number, "body": text} for number, text in NUMBERED]
PAGES = [RECORDS[:5], RECORDS[5:], []]
NESTED = {
    "pages": [{"data": page, "meta": {"next": "x"}, "users": [{"n": "Ann"}]} for page in PAGES],
    "an array of pages": [[{"count": 3, "results": page} for page in PAGES]],
    "an array to a line": PAGES,
    "deep": [{"took": 3, "hits": {"hits": [{"_source": record} for record in RECORDS]}}],
    "described": [{"id": 7, "about": "what the desk was told in March", "rows": RECORDS}],
    "two lists": [{"train": PAGES[0], "test": PAGES[1]}],
    "records with lists": [{"said": text, "tags": [{"name": "a"}]} for text in TEXTS],
    "by column": [{"n": dict(NUMBERED) | dict.fromkeys(range(1, 13), 0), "body": dict(NUMBERED)}],
    "lists by column": [{"n": list(range(12)), "body": TEXTS}],
    "by id": [{f"k{number}": {"body": text} for number, text in NUMBERED}],
    "split": [{"columns": ["n", "body"], "index": list(range(12)), "data": NUMBERED}],
    "pages with ids": [{"id": "request", "items": page} for page in PAGES[:2]],
    "pages with prose": [{"status": "it all went well this time", "data": p} for p in PAGES[:2]],
    "deeper": [{"data": {"viewer": {"shop": {"reviews": {"nodes": RECORDS}}}}}],
    "texts by id": [{f"k{number}": text for number, text in NUMBERED}],
    "a row to a line": NUMBERED,
    "a sheet's values": [{"range": "A1:B13", "values": [["id", "body"], *NUMBERED]}],
    "formatted": [
        {"text": [text.split(" ", 1)[0], {"type": "b", "text": text.split(" ", 1)[1]}]}
        for text in TEXTS
    ],
    "one list of texts": [{"texts": TEXTS}],
}


@pytest.mark.parametrize("name", NESTED)
def test_nested_json_records_are_detected(tmp_path, name):
    assert (
        get_texts(read_content(tmp_path, "t.json", "\n".join(map(json.dumps, NESTED[name]))))
        == TEXTS
    )


@pytest.mark.parametrize(
    ("values", "column"),
    [
        (NESTED["pages"], "data.body"),
        (NESTED["pages"], "body"),
        ([{"data": {"text": text, "other": text[::-1]}} for text in TEXTS], "data.text"),
        ([{"data": {"text": text}} for text in TEXTS], "data"),
        (
            [{"id": number, "turns": [{"who": "a", "said": text}]} for number, text in NUMBERED],
            "turns.said",
        ),
    ],
)
def test_dotted_name_selects_nested_field(tmp_path, values, column):
    content = "\n".join(map(json.dumps, values))
    assert get_texts(read_content(tmp_path, "t.jsonl", content, text=(column,))) == TEXTS
    if "meta" not in values[0] and "turns" not in values[0]:
        pq.write_table(pa.Table.from_pylist(values), tmp_path / "t.parquet")
        assert get_texts(read_corpus(Source(str(tmp_path / "t.parquet"), text=(column,)))) == TEXTS
        assert (
            get_texts(read_arrow_table(pa.Table.from_pylist(values), Source(text=(column,))))
            == TEXTS
        )


@given(
    st.lists(
        st.dictionaries(st.sampled_from("abc"), st.text('a"\\\né\u2028 ', max_size=4)),
        min_size=2,
        max_size=9,
    ),
    st.sampled_from([None, 1]),
)
def test_json_parsing_is_independent_of_block_and_batch_size(records, indent):
    content = "\n".join(json.dumps(record, indent=indent) for record in records).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_tables, "BLOCK_LENGTH", 5)
        patch.setattr(table, "BATCH_SIZE", 2)
        parsed_table = parse_table("jsonl", content, Source())
    assert {
        name: parsed_table.load_column(index).to_pylist()
        for index, name in enumerate(parsed_table.column_names)
    } == {name: [record.get(name) for record in records] for name in set().union(*records)}


def test_rare_fields_are_limited_unless_requested():
    lines = (json.dumps({"text": "a b", f"key{number}": "x"}) for number in range(3000))
    parsed_table = parse_table("jsonl", "\n".join(lines).encode(), Source(carry=("key2999",)))
    assert len(parsed_table.columns) < 110
    assert parsed_table.load_stripped_column(parsed_table.get_column_index("key2999", "carry"))[
        -2:
    ] == [
        None,
        "x",
    ]


def test_unused_invalid_parquet_column_is_ignored(tmp_path):
    invalid_utf8 = pa.array([b"\xff"] * 12)
    timestamps = pa.array([{"t": 1}] * 12, pa.struct([("t", pa.timestamp("ns"))]))
    columns = {
        "thumb": invalid_utf8,
        "meta": timestamps,
        "odd": invalid_utf8.view(pa.string()),
        "body": TEXTS,
    }
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    assert get_texts(read_corpus(Source(str(tmp_path / "t.parquet")))) == TEXTS
    with pytest.raises(DocprismError, match="the column 'odd' is not UTF-8 text"):
        read_corpus(Source(str(tmp_path / "t.parquet"), text=("odd",)))


LONG_TEXT = "word " * 20_000


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        ([LONG_TEXT] * 200, {}),
        ([[LONG_TEXT] * 20] * 10, {}),
        ([LONG_TEXT] * 200, {"use_dictionary": False}),
        ([LONG_TEXT] * 200, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
        ([""] * 200_000, {}),
    ],
    ids=["a dictionary", "in lists", "compressed", "shared prefixes", "many rows"],
)
def test_parquet_above_expansion_limit_is_rejected(tmp_path, monkeypatch, cells, options):
    pq.write_table(pa.table({"text": cells}), tmp_path / "t.parquet", compression="zstd", **options)
    monkeypatch.setattr(size_limits, "EXPANSION_THRESHOLD_BYTES", 1_000_000)
    with pytest.raises(size_limits.SizeLimitError, match="expands to over"):
        read_corpus(Source(str(tmp_path / "t.parquet")))


def test_workbook_fills_merged_cells_and_ignores_hidden_sheets(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["Export"], ["label", "text"], ["a", "one"], [None, "two"], [], ["b", "three"]]:
        workbook.active.append(row)
    for cells in "A1:B1", "A3:A5":
        workbook.active.merge_cells(cells)
    workbook.create_sheet("Lookup").append(["text"])
    workbook["Lookup"].append(["hidden"])
    workbook["Lookup"].sheet_state = "hidden"
    workbook.save(path := str(tmp_path / "t.xlsx"))
    columns = read_corpus(Source(path)).documents.to_pydict()
    assert (columns["label"], columns["text"]) == (["a", "a", "b"], ["one", "two", "three"])
    assert get_texts(read_corpus(Source(path, sheet="lookup"))) == ["hidden"]


def test_small_sheet_is_reported_as_skipped(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    data_sheet = workbook.create_sheet("Answers")
    for text in ["text", *TEXTS * 2]:
        data_sheet.append([text])
    workbook.save(path := str(tmp_path / "t.xlsx"))
    corpus = read_corpus(Source(path))
    assert (get_texts(corpus), [name for name, _ in corpus.skipped]) == (TEXTS * 2, ["Sheet"])


def test_only_unredacted_notes_contain_input_text(tmp_path):
    rows = format_csv(["SECRET a", "SECRET b"], *(["x", text] for text in TEXTS))
    (tmp_path / "l.csv").write_text("id,label\n1,a\nSECRET,b\n")
    keys = {"labels": str(tmp_path / "l.csv"), "carry": (1,)}
    corpus = read_content(tmp_path, "t.csv", "SECRET title\n" + rows, **keys)
    redacted_text = repr(
        (corpus.notes, corpus.text_columns, corpus.column_keys, list(corpus.passthrough_columns))
    )
    assert "secret" not in redacted_text.lower()
    assert str(tmp_path) not in redacted_text
    assert corpus.text_columns == ["column 2"]
    assert all(
        "SECRET" in note for note in apply_unredacted_notes(corpus.notes, corpus.unredacted_notes)
    )
    # The stored key still finds its column, which detection would not select.
    (tmp_path / "new.csv").write_text(format_csv(["Secret B", "other"], ["short", TEXTS[0]]))
    fitted_source = Source("documents.csv", text=tuple(corpus.column_keys["text"]))
    assert get_texts(read_corpus(Source(str(tmp_path / "new.csv")), fitted_source)) == ["short"]


def test_inferred_header_appears_only_in_unredacted_output(tmp_path):
    corpus = read_content(
        tmp_path, "t.csv", format_csv(["Received", "Score", "Narrative"], *make_dated_rows())
    )
    notes = apply_unredacted_notes(corpus.notes, corpus.unredacted_notes)
    assert notes == ["the text was taken from the column 'Narrative'"]
    assert corpus.notes == ["row 1 was taken as the header", "the text was taken from column 3"]
    expected_prefix = """12 documents from the column 'Narrative'; the first is "word word"""
    assert format_preview(corpus, 12, "word " * 50).startswith(expected_prefix)
    assert format_preview(corpus, 12, "word " * 50).endswith('word…"')
    assert format_preview(corpus, 12, None) == "12 documents from column 3"


def test_read_partition_handles_repeats_and_rejects_duplicate_ids(tmp_path):
    (tmp_path / "a.csv").write_text("Repeat;ID;Cluster\n2;a;1\n2;b;-1\n1;a;x\n1;b;\n")
    expected = {1: {"a": "x", "b": None}, 2: {"a": "1", "b": None}}
    assert read_partition(str(tmp_path / "a.csv"), Source()) == expected
    pq.write_table(pa.table({"id": [7, 8], "cluster": [0.0, -1.0]}), tmp_path / "b.parquet")
    assert read_partition(str(tmp_path / "b.parquet"), Source()) == {0: {"7": "0", "8": None}}
    (tmp_path / "c.csv").write_text("id,cluster\na,1\na,2\n")
    with pytest.raises(DocprismError, match="row 3 gives the id 'a' a second cluster"):
        read_partition(str(tmp_path / "c.csv"), Source())


@pytest.mark.parametrize("template", ["{:.1f}", "{:.2f}", "{:.0E}", "{:.18e}"])
def test_read_partition_accepts_integers_in_float_notation(tmp_path, template):
    rows = [
        f"{name},{template.format(number)},{template.format(1)}"
        for name, number in (("a", 2), ("b", -1))
    ]
    (tmp_path / "a.csv").write_text("\n".join(["id,cluster,repeat", *rows]))
    assert read_partition(str(tmp_path / "a.csv"), Source()) == {1: {"a": "2", "b": None}}


def test_sample_exports_yield_expected_document_count():
    paths = [
        path for path in require_shared_path("cases/exports").iterdir() if path.name != "ragged.csv"
    ]
    document_counts = {path.name: len(read_corpus(Source(str(path))).documents) for path in paths}
    assert set(document_counts.values()) == {45}, document_counts


SCORED_ROWS = [["North", number % 5, text] for number, text in NUMBERED]
SCORED_HEADER = ["Region", "Weight", "Said"]


@pytest.mark.parametrize(
    "extra_rows",
    [
        [["discrete", "continuous", "string"], ["class", "", "meta include=True"]],
        [["North South", "c", "s"], ["class", "weight", "m"]],
        [["d", "c", "string"], ["", "", ""]],
        [["varchar(9)", "int", "text"]],
        [["", "kg", ""]],
        [["-", "%", "(free text)"]],
    ],
)
@pytest.mark.parametrize("title", ["", "Export\n"])
def test_type_role_and_unit_rows_are_part_of_header(tmp_path, title, extra_rows):
    content = title + format_csv(SCORED_HEADER, *extra_rows, *SCORED_ROWS, delimiter="\t")
    corpus = read_content(tmp_path, "t.tab", content)
    assert get_texts(corpus) == TEXTS
    assert "were taken as the header" in corpus.notes[bool(title)]


@pytest.mark.parametrize(
    "last_row",
    [["Total", 23, ""], [3, "Total", ""], ["Summe:", "1.234,5", "12 Texte"], ["(12 rows)", "", ""]],
)
def test_row_of_totals_is_reported_as_skipped(tmp_path, last_row):
    corpus = read_content(tmp_path, "t.csv", format_csv(SCORED_HEADER, *SCORED_ROWS, last_row))
    assert (get_texts(corpus), corpus.skipped) == (TEXTS, [("row 14", "a row of totals")])


@pytest.mark.parametrize("last_row", [["Total", 2, "too slow"], ["North", 2, "Total"]])
def test_last_row_with_text_is_a_document(tmp_path, last_row):
    corpus = read_content(tmp_path, "t.csv", format_csv(SCORED_HEADER, *SCORED_ROWS, last_row))
    assert get_texts(corpus) == [*TEXTS, last_row[2]]


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.csv", format_csv(SCORED_HEADER, *SCORED_ROWS)), ("t.json", json.dumps(TEXTS) + "\n")],
)
def test_code_fence_is_no_row(tmp_path, name, content):
    assert get_texts(read_content(tmp_path, name, f"```{name[2:]}\n{content}```\n")) == TEXTS


@pytest.mark.parametrize("title", ["", "Export, March\n"])
@pytest.mark.parametrize(
    "header", ["Name, first name;Amount, EUR;Comment, if any", "Wer, genau;Betrag, EUR;Was, bitte"]
)
def test_commas_inside_semicolon_separated_cells_do_not_split(tmp_path, title, header):
    expected = [text.replace(" ", ", ", 1) for text in TEXTS]
    rows = (f"Ash, A;{number},5;{text}" for number, text in enumerate(expected))
    assert (
        get_texts(read_content(tmp_path, "t.csv", title + "\n".join([header, *rows]))) == expected
    )


@pytest.mark.parametrize("names", [["Title", "Abstract Note"], ["Article Title", "Abstract"]])
def test_title_and_abstract_are_joined_unless_fit_chose_one(tmp_path, names):
    rows = [[f"Salt {number}", text * (number % 3 > 0)] for number, text in NUMBERED]
    content = format_csv(["Publication Title", *names], *(["Tides", *row] for row in rows))
    assert get_texts(read_content(tmp_path, "t.csv", content)) == list(map("\n".join, rows))
    corpus = read_corpus(Source(str(tmp_path / "t.csv")), Source("documents.csv", text=(names[1],)))
    assert get_texts(corpus) == [abstract for _, abstract in rows]


LONG_TEXTS = [" ".join([text] * 5) for text in TEXTS]


def test_full_text_is_preferred_to_abstract(tmp_path):
    content = format_csv(["Abstract", "Story"], *zip(TEXTS, LONG_TEXTS, strict=True))
    assert get_texts(read_content(tmp_path, "t.csv", content)) == LONG_TEXTS


@pytest.mark.parametrize(
    ("texts", "other_cells", "expected"),
    [
        (TEXTS, LONG_TEXTS, "is much longer"),
        (["", "", *TEXTS[2:]], TEXTS, "is filled in where the text is blank"),
        (TEXTS, TEXTS, None),
        (["", "", *TEXTS[2:]], ["North"] * 12, None),
    ],
)
def test_unread_prose_column_gets_note(tmp_path, texts, other_cells, expected):
    content = format_csv(["text", "Other"], *zip(texts, other_cells, strict=True))
    notes = read_content(tmp_path, "t.csv", content).notes
    assert len(notes) == bool(expected)
    assert all(f"the column 'Other' was not read, but {expected}" in note for note in notes)
    assert read_content(tmp_path, "t.csv", content, text=("text",)).notes == []
    pq.write_table(pa.table({"text": texts, "Other": other_cells}), tmp_path / "a.parquet")
    assert read_corpus(Source(str(tmp_path / "a.parquet"))).notes == notes
    assert read_corpus(Source(str(tmp_path))).notes[1:] == notes


@pytest.mark.parametrize(
    ("name", "document_count", "first_words"),
    [
        ("focus-group.txt", 240, "And then the croissant."),
        ("meeting.vtt", 40, "That beekeeper feeds"),
        ("cp1251.csv", 45, "Моя карта"),
        ("typed-header.tab", 40, "Our apiary stores"),
        ("zotero.csv", 40, "Smoker and propolis"),
        ("summary-beside-story.csv", 60, "That hive inspects"),
        ("endnote.xml", 40, "Smoker and propolis"),
        ("news-download.txt", 24, "Honey and pollen of the colony\nOur colony"),
        ("header-names.mbox", 4, "late parcel\nThe parcel"),
    ],
)
def test_sample_files_yield_expected_documents(name, document_count, first_words):
    texts = get_texts(read_corpus(Source(str(require_shared_path(f"cases/open/{name}")))))
    assert (len(texts), texts[0][: len(first_words)]) == (document_count, first_words)
    assert all(map(str.strip, texts))
