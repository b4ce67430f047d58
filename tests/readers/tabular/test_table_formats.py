"""Table formats, column selection and error messages."""

import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.source_reader import read_corpus

ROWS = [
    {"id": "007", "label": "NA", "text": "Café crème, très bon; merci"},
    {"id": "8", "label": "b", "text": 'two "quoted"\nlines of text'},
    {"id": "9", "label": None, "text": "nan"},
    {"id": "10", "label": "b", "text": ""},
]
REFERENCE_CSV = (
    'id,label,text\n007,NA,"Café crème, très bon; merci"\n'
    '8,b,"two ""quoted""\nlines of text"\n9,,nan\n10,b,\n'
)
SEMICOLONS = REFERENCE_CSV.replace(",", ";").replace("crème;", "crème,")


def read_content(directory, name, content, **keys):
    path = directory / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_corpus(Source(str(path), **keys))


FILE_VARIANTS = {
    "clean.csv": REFERENCE_CSV,
    "semicolons.csv": SEMICOLONS,
    "tabs.tsv": REFERENCE_CSV.replace(",", "\t").replace("crème\t", "crème,"),
    "windows.csv": SEMICOLONS.replace("\n", "\r\n").encode("cp1252"),
    "notepad.csv": REFERENCE_CSV.encode("utf-16"),
    "bom.CSV": REFERENCE_CSV.encode("utf-8-sig"),
    "blank-rows.csv": "\n" + REFERENCE_CSV.replace("9,,", "\n,,\n9,,") + "\n\n",
    "spaces-line.csv": REFERENCE_CSV + "   \n",
    "label-case.csv": REFERENCE_CSV.replace("10,b", "10,B"),
    "title.csv": "Tickets, March\n\n" + REFERENCE_CSV,
    "padded-title.csv": "Export;;\n;;\n" + SEMICOLONS,
    "excel-hint.csv": "sep=;\n" + SEMICOLONS,
    "header-case.csv": REFERENCE_CSV.replace("id,label,text", " ID ,Label, TEXT"),
    "comments.csv": "# Export\n# of, the, help, desk\n" + REFERENCE_CSV,
    "joined.csv": "\ufeff" + REFERENCE_CSV.replace("9,,", "\ufeffid,label,text\n9,,"),
    "text-named-as-a-workbook.xls": REFERENCE_CSV,
    "table-named-as-text.txt": REFERENCE_CSV,
    "no-suffix": SEMICOLONS,
    "json-named-as-a-table.csv": json.dumps(ROWS),
    "arrays.json": json.dumps([list(ROWS[0]), *(list(row.values()) for row in ROWS)]),
    "packed.csv.gz": gzip.compress(REFERENCE_CSV.encode()),
    "array.json": json.dumps(ROWS, indent=1),
    "wrapped.json": json.dumps({"total": 4, "data": ROWS}),
    "lines.jsonl": "\n\n".join(map(json.dumps, ROWS)),
    "lines.jsonl.gz": gzip.compress("\n".join(map(json.dumps, ROWS)).encode()),
}


@pytest.mark.parametrize("name", FILE_VARIANTS)
def test_all_file_variants_yield_same_rows(tmp_path, name):
    assert read_content(tmp_path, name, FILE_VARIANTS[name]).documents.to_pylist() == ROWS


def test_parquet_and_workbook_yield_same_rows(tmp_path):
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "t.parquet")
    workbook = openpyxl.Workbook()
    for row in [["My export"], [], ["Id", "Label", "Text"], *(list(row.values()) for row in ROWS)]:
        workbook.active.append([8 if cell == "8" else cell for cell in row])
    workbook.save(tmp_path / "t.xlsx")
    workbook.save(tmp_path / "misnamed.csv")
    for name in "t.parquet", "t.xlsx", "misnamed.csv":
        assert read_corpus(Source(str(tmp_path / name))).documents.to_pylist() == ROWS
    workbook.create_sheet("Other").append(["text"])
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(DocprismError, match=r"Sheet, Other.*'sheet'"):
        read_corpus(Source(str(tmp_path / "t.xlsx")))


def test_mixed_encodings_are_decoded_per_line(tmp_path):
    content = "text\ncafé crème\ntrès bon\n".encode() + "thé\n".encode("cp1252")
    texts = read_content(tmp_path, "t.csv", content).documents["text"].to_pylist()
    assert texts == ["café crème", "très bon", "thé"]


def test_id_none_overrides_id_column(tmp_path):
    content = "id,text\n7,a\n8,b\n7,c\n"
    with pytest.raises(DocprismError, match="or to none to number the rows"):
        read_content(tmp_path, "t.csv", content)
    assert read_content(tmp_path, "t.csv", content, id="none").ids == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("id,label\n1,a\n2,b,c\n3,d\n", "row 3 has 3 cells"),
        ("id,label\n1,a\n1,b\n", "share the id"),
        ("id,label\n1,a\n".encode("utf-16-le").decode(), "UTF-16"),
    ],
)
def test_side_table_error_omits_config_hints(tmp_path, labels, cause):
    (tmp_path / "l.csv").write_text(labels)
    with pytest.raises(DocprismError, match=f"l.csv: .*{cause}.*in CSV.$") as error_info:
        read_content(tmp_path, "t.csv", "text\nlate\n", labels=str(tmp_path / "l.csv"))
    assert "et '" not in str(error_info.value)


def test_missing_value_markers_remain_text(tmp_path):
    corpus = read_content(tmp_path, "t.csv", "id,text\n1,NA\n2,null\n3,nan\n")
    assert corpus.documents["text"].to_pylist() == ["NA", "null", "nan"]


def test_long_cell_is_not_truncated(tmp_path):
    text = "word, word\n" * 20_000
    corpus = read_content(tmp_path, "t.csv", f'id,text\n1,"{text}"\n2,short\n')
    assert corpus.documents["text"].to_pylist() == [text, "short"]


def test_headerless_columns_are_selected_by_number(tmp_path):
    content = "a;'First; title';the first long body\nb;Second;'it''s the second long body'\n" * 3
    corpus = read_content(tmp_path, "t.csv", content, text=(2, 3), label=1)
    assert corpus.documents.to_pylist()[:2] == [
        {"id": "1", "label": "a", "text": "First; title\nthe first long body"},
        {"id": "2", "label": "b", "text": "Second\nit's the second long body"},
    ]


def test_text_column_is_detected_unless_ambiguous(tmp_path):
    corpus = read_content(
        tmp_path, "t.csv", "name,Complaint\nann,the parcel came late again\nbo,it broke at once\n"
    )
    assert corpus.documents["text"][1].as_py() == "it broke at once"
    assert "the text was taken from the column 'Complaint'" in corpus.notes
    with pytest.raises(DocprismError, match=r"candidates are: asked.*told.*Set 'text'"):
        read_content(
            tmp_path, "t.csv", "asked,told\nwhere is it now,it is not here\nwho is he,he is Bob\n"
        )


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        ("text\nlate, again\nbroken, sadly\n", {}),
        (',text\n0,"late, again"\n1,"broken, sadly"\n', {}),
        ('review,"late, again"\nreview,"broken, sadly"\n', {"text": (2,)}),
        ('n,text\n1,"late, again"\nn,text\n2,"broken, sadly"\n', {}),
    ],
    ids=["one column", "a data frame's index", "a label like a name", "joined exports"],
)
def test_header_detection_handles_ambiguous_rows(tmp_path, content, keys):
    texts = read_content(tmp_path, "t.csv", content, **keys).documents["text"].to_pylist()
    assert texts == ["late, again", "broken, sadly"]


def test_text_file_yields_one_document_per_line(tmp_path):
    corpus = read_content(tmp_path, "t.txt", 'one, "two\r\n\r\nthree\n')
    assert corpus.documents["text"].to_pylist() == ['one, "two', "three"]


def test_tsv_preserves_unescaped_quotes(tmp_path):
    corpus = read_content(
        tmp_path, "t.tsv", 'id\ttext\n1\t"Weird Al" sings\n2\t"open\n3\ta 5" disk\n'
    )
    assert corpus.documents["text"].to_pylist() == ['"Weird Al" sings', '"open', 'a 5" disk']


def test_keep_also_filters_passthrough_columns(tmp_path):
    content = "label,text,Day\na,one,mon\nb,two,tue\na,three,wed\n"
    corpus = read_content(tmp_path, "t.csv", content, carry=("day",), keep=("A",))
    assert corpus.ids == ["1", "3"]
    assert corpus.passthrough_columns["Day"].to_pylist() == ["mon", "wed"]


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("t.csv", "id,text\n7,a\n8,b\n7,c\n", {}, "t.csv: rows 2 and 4 share the id '7'"),
        (
            "t.csv",
            "id,Message\n1,a\n",
            {"text": ("body",)},
            r"no column 'body' \(available: id, Message",
        ),
        ("t.csv", "id,text\n1,a\n2,b,c\n3,d\n", {}, "row 3 has 3 cells"),
        ("t.csv", 'id,text\n1,"a"\n2,"open\nand on\n3,d\n', {}, "row 3 has an unmatched quote"),
        ("t.csv", "label,text\nsport,a\n", {"keep": ("sprot",)}, "Did you mean 'sport'"),
        ("t.csv", "text\né\n".encode("cp1252"), {"encoding": "utf-8"}, "the file is not utf-8"),
        ("t.xls", "<table><tr><td>a", {}, "a web page or XML under a workbook's name"),
        ("t.html", "<p>late", {}, "is one document.*Give their directory"),
        ("t.csv", "", {}, "the file is empty"),
        ("t.jsonl", '{"text": "a"}\n{"text": }\n', {}, "line 2 is not JSON"),
        ("t.parquet", "PAR1 and no more", {}, "t.parquet: the file cannot be read"),
    ],
)
def test_invalid_input_error_names_cause(tmp_path, name, content, keys, message):
    with pytest.raises(DocprismError, match=message):
        read_content(tmp_path, name, content, **keys)


def test_size_limits_reject_oversized_input(tmp_path, monkeypatch):
    monkeypatch.setattr(size_limits, "EXPANSION_THRESHOLD_BYTES", 10_000)
    with pytest.raises(DocprismError, match="expands to over"):
        read_content(tmp_path, "t.csv.gz", gzip.compress(b"text\n" + b"a" * 5_000_000))
    monkeypatch.setattr(size_limits, "MAX_DOCUMENT_BYTES", 100)
    with pytest.raises(DocprismError, match=r"row 1 has .* one document may have"):
        read_content(tmp_path, "t.json", json.dumps(["a" * 200]))
