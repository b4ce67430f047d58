"""Text extraction, and directories and archives of documents."""

import base64
import io
import shutil
import tarfile
import zipfile

import docx
import pytest
import vl_convert
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers import size_limits
from docprism.readers.documents.text_extraction import extract_document
from docprism.readers.source_reader import read_corpus
from docprism.text.token_sequence import split_paper_tokens
from docprism.workflow.outputs import manifest
from support import generate_documents, require_shared_path, write_document_directory


def extract_tokens(content, name="page"):
    content = content.encode() if isinstance(content, str) else content
    return " ".join(split_paper_tokens(extract_document(name, content, Source()).text))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1", "cp1252"])
def test_all_encodings_yield_same_tokens(encoding):
    assert extract_tokens("Un café, naïve Straße".encode(encoding)) == "un café naïve straße"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("<h1>One</h1><p>two</p><li>three", "one two three"),
        ("<b>c</b>at<br>caf&eacute;", "cat café"),
        ("<html><script>var x</script><style>p {color: red}</style>kept<!-- no -->", "kept"),
        (
            "Server: NCSA\r\nContent-type: text/html\r\n\r\nSaved <i>page",
            "saved page",
        ),
        ("From: a@b\nNewsgroups: rec.autos\nSubject: Old\n cars\n\nThe body", "old cars the body"),
        (" stray!path\nSubject: Hi\nFrom: a@b\n\nbody", "hi body"),
        ("Note: this is no mail\nand goes on", "note this is no mail and goes on"),
        ("if a<b and c>d then", "if a b and c d then"),
    ],
)
def test_markup_and_headers_are_stripped(content, expected):
    assert extract_tokens(content) == expected


def test_mime_email_is_decoded_without_attachments():
    body = base64.b64encode("grüße".encode("latin-1")).decode()
    email_content = (
        "From: a@b\nSubject: =?utf-8?q?caf=C3=A9?=\nContent-Type: multipart/mixed; boundary=X\n\n"
        "--X\nContent-Type: text/plain; charset=latin-1\n"
        f"Content-Transfer-Encoding: base64\n\n{body}\n"
        "--X\nContent-Type: text/plain\nContent-Disposition: attachment\n\nsecret\n--X--\n"
    )
    assert extract_tokens(email_content, "m.eml") == "café grüße"


RUSSIAN = "привет мир".encode("koi8-r")
MAIL = b"From: a@b\nSubject: %b\nContent-Type: text/plain; charset=%b\n%b\n%b"
PRINTABLE = b"Content-Transfer-Encoding: quoted-printable\n"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.html", b'<meta charset="koi8-r"><p>' + RUSSIAN, "привет мир"),
        ("a.html", '<meta charset="koi8-r"><p>привет мир', "привет мир"),
        ("a", b"Server: x\nContent-Type: text/html; charset=KOI8-R\n\n" + RUSSIAN, "привет мир"),
        ("a.xml", b'<?xml version="1.0" encoding="koi8-r"?><a>%b</a>' % RUSSIAN, "привет мир"),
        ("a.eml", MAIL % (RUSSIAN, b"koi8-r", b"", RUSSIAN), "привет мир привет мир"),
        ("a.eml", MAIL % (b"", b"iso-2022-jp", b"", "東京".encode("iso-2022-jp")), "東京"),
        ("a.eml", MAIL % (b"", b"utf-8", PRINTABLE, "мир caf=C3=A9".encode()), "мир café"),
        ("a.eml", MAIL % (b"", b"no-such", b"", b"caf\xe9"), "café"),
        ("a.eml", "Subject: мир =?utf-8?q?caf=C3=A9?=\n\nbody", "мир café body"),
        ("a.eml", "Subject: мир\r\nTo: a\r\n\r\nbody".encode("utf-16"), "мир body"),
        ("a.eml", "From: a\nX-Spam: no\n \n more\nSubject: hi\n\nbody", "hi body"),
        ("a.eml", "From: a\nSubject: hi\n \n the body", "hi the body"),
        ("a.eml", "\ufeff\nFrom: a\nSubject: hi\n\nbody", "hi body"),
        ("a.emlx", "17   \nSubject: hi\n\nbody<plist>flags</plist>", "hi body"),
        ("1.", "Message-ID: <a>\nDate: Monday\nFrom: ann\n\nbody", "body"),
        ("1", "From: a\nSubject: hi\n \n a b c d e\nLines: 1\n\nf", "hi a b c d e f"),
        ("a.xhtml", '<html><script src="a.js"/><title/><p>real text</p></html>', "real text"),
        ("a.xml", "<d><h>rises</h><t>Prices</t><![CDATA[a < story]]></d>", "rises prices a story"),
        ("a.xml", "<d><i>c</i>af&eacute; <![CDATA[<p>in</p>]]></d><d>more</d>", "café in more"),
        ("a.xml", '<!DOCTYPE d [<!ENTITY e "x">]><!-- <no> --><d>R & D</d>', "r d"),
    ],
)
def test_extract_document_handles_charsets_email_and_xml(name, content, expected):
    assert extract_tokens(content, name) == expected


WORDS = st.sampled_from(["tide", "café", "мир"])


def make_markup_strategy(format_word, format_element):
    """Return a strategy for pairs of nested markup and the words that it contains."""

    def wrap_children(children):
        markup = format_element("".join(markup for markup, _ in children))
        return markup, [word for _, child_words in children for word in child_words]

    leaves = WORDS.map(lambda word: (format_element(format_word(word)), [word]))
    return st.recursive(leaves, lambda child: st.lists(child).map(wrap_children), max_leaves=8)


def format_split_word(word):
    return f"<b>{word[0]}</b>&#{ord(word[1])};{word[2:]}<!--no-->"


@given(make_markup_strategy(format_split_word, "<div>{}</div>".format))
def test_markup_preserves_each_word_exactly_once(pair):
    markup, expected = pair
    assert extract_tokens(markup, "a.html") == extract_tokens(markup, "a.xml") == " ".join(expected)


def test_docx_text_accepts_tracked_changes():
    format_run = "<w:r><w:t>{} </w:t></w:r>".format
    text_box = f"<w:txbxContent><w:p>{format_run('box')}</w:p></w:txbxContent>"
    paragraph = (
        f'<w:p {nsdecls("w")} xmlns:mc="urn:mc"><w:ins>{format_run("inserted")}</w:ins>'
        f"<w:moveFrom>{format_run('gone')}</w:moveFrom><w:smartTag>{format_run('smart')}</w:smartTag>"
        f"<w:sdt><w:sdtContent>{format_run('control')}</w:sdtContent></w:sdt>"
        f"<w:fldSimple>{format_run('field')}</w:fldSimple>"
        f"<w:r><mc:Choice>{text_box}</mc:Choice><mc:Fallback>{text_box}</mc:Fallback></w:r></w:p>"
    )
    document, content = docx.Document(), io.BytesIO()
    document.element.body.insert(0, parse_xml(paragraph))
    document.save(content)
    assert extract_tokens(content.getvalue(), "a.docx") == "inserted smart control field box"


def test_extract_document_reads_markdown_pdf_and_docx():
    assert extract_tokens("# Title\n[link](https://example.org/x)", "a.md") == "title link"
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="200" height="40"><text y="20" font-family="Liberation Sans">hello page</text></svg>'  # noqa: E501
    assert extract_tokens(vl_convert.svg_to_pdf(svg), "a.PDF") == "hello page"
    document, content = docx.Document(), io.BytesIO()
    document.add_paragraph("first")
    document.add_table(1, 1).cell(0, 0).text = "cell"
    document.save(content)
    assert extract_tokens(content.getvalue(), "a.docx") == "first cell"


@pytest.mark.parametrize("letter_spacing", [0, 8])
def test_letter_spacing_does_not_split_chinese_words_in_pdf(letter_spacing):
    expected = "蜜蜂采集花粉。"
    codes = {65 + index: ord(character) for index, character in enumerate(expected)}
    mapping = "".join(f"<{code:02x}> <{code_point:04x}> " for code, code_point in codes.items())
    operators = "".join(f"({chr(code)}) Tj {8 + letter_spacing} 0 Td " for code in codes)
    content = (
        "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        "2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        "3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 50]/Contents 4 0 R/Resources"
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Courier/ToUnicode 5 0 R>>>>>>>>endobj\n"
        f"4 0 obj<<>>stream\nBT /F 12 Tf 9 20 Td {operators}ET\nendstream endobj\n"
        f"5 0 obj<<>>stream\n{len(codes)} beginbfchar {mapping}endbfchar\nendstream endobj\n"
        "trailer<</Root 1 0 R>>"
    )
    assert extract_document("a.pdf", content.encode(), Source()).text == expected


def test_banksearch_header_supplies_label(tmp_path):
    for name, label, page in ("A0001", "Commercial Banks", "loans"), ("D0001", "Java", "café"):
        content = f"ID={name}\r\nURL=http://x\r\nDATASET={label}\r\nHTML=<p>{page}</p>"
        (tmp_path / f"{name}.txt").write_bytes(content.encode("latin-1"))
    [row] = read_corpus(Source(str(tmp_path), keep=("Java",))).documents.to_pylist()
    assert (row["id"], row["label"], row["text"].strip()) == ("D0001.txt", "Java", "café")


@pytest.mark.parametrize("archive_format", ["zip", "gztar", "xztar"])
def test_archive_and_directory_yield_same_corpus(tmp_path, archive_format):
    directory = write_document_directory(tmp_path / "mes données", generate_documents(9))
    archive = shutil.make_archive(str(tmp_path / "a"), archive_format, tmp_path, "mes données")
    expected = read_corpus(Source(directory)).documents
    assert read_corpus(Source(archive)).documents == expected
    assert expected.to_pylist()[0] == {
        "id": "farm/000.txt",
        "label": "farm",
        "text": generate_documents(9)[0][1],
    }


def test_non_documents_are_reported_as_skipped(tmp_path):
    write_document_directory(tmp_path, generate_documents(3))
    skipped_names = [
        ".DS_Store",
        "__MACOSX/farm/._a.txt",
        "sea/Thumbs.db",
        "sky/a.png",
        "sky/b",
        "sky/c.pdf",
    ]
    for name in skipped_names:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"\x89PNG\0\0\0")
    (tmp_path / "sea/loop").symlink_to(tmp_path)
    corpus = read_corpus(Source(str(tmp_path)))
    assert corpus.documents["label"].to_pylist() == ["farm", "sea", "sky"]
    assert len(corpus.skipped) == len(skipped_names)
    assert dict(corpus.skipped)["sky/c.pdf"].startswith("not a readable .pdf")


def test_self_referential_symlink_is_skipped(tmp_path):
    write_document_directory(tmp_path, generate_documents(3))
    (tmp_path / "self.txt").symlink_to("self.txt")
    corpus = read_corpus(Source(str(tmp_path)))
    assert len(corpus.ids) == 3
    assert corpus.skipped == [("self.txt", "a broken link or not a regular file")]


def test_only_docprism_results_directory_is_excluded(tmp_path):
    write_document_directory(tmp_path, [("results", "a lab report"), ("methods", "a recipe")])
    (tmp_path / ".snakemake").mkdir()
    (tmp_path / ".snakemake/docprism-records").touch()
    manifest.initialize_results_directory(results_directory := tmp_path / "out/results")
    with manifest.track_outputs(results_directory, [results_directory / "new-table.csv"]):
        for name in "new-table.csv", "model.parquet", "mine.txt":
            (results_directory / name).write_text("words")
    corpus = read_corpus(Source(str(tmp_path)))
    assert corpus.ids == ["methods/001.txt", "results/000.txt"]
    [(name, reason)] = corpus.skipped
    assert (name, "own folder of results" in reason) == ("out/results/mine.txt", True)


def test_no_documents_error_lists_skipped_files(tmp_path):
    for name in "a.doc", "b.doc", "README.txt":
        (tmp_path / name).write_text("words")
    with pytest.raises(DocprismError, match=r"every file was left out.*a.doc, b.doc: .*as DOCX\."):
        read_corpus(Source(str(tmp_path)))


def test_zip_skips_corrupt_member_and_decodes_unflagged_utf8_names(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.zip", "w") as archive:
        for name, text in ("a/1.txt", "good"), ("a/2.txt", "WHOLE"), ("cafXX/3.txt", "fine"):
            archive.writestr(name, text)
    path.write_bytes(path.read_bytes().replace(b"WHOLE", b"HOLED").replace(b"XX", "é".encode()))
    corpus = read_corpus(Source(str(path)))
    assert corpus.documents["label"].to_pylist() == ["a", "café"]
    assert [name for name, _ in corpus.skipped] == ["a/2.txt"]


def test_labels_come_from_directory_depth_or_side_table(tmp_path):
    for split in "train", "test":
        write_document_directory(tmp_path / "c" / split, generate_documents(2))
    read_labels = lambda **keys: read_corpus(Source(**keys)).documents["label"].to_pylist()  # noqa: E731
    assert read_labels(path=str(tmp_path / "c")) == ["farm", "sea", "farm", "sea"]
    assert read_labels(path=str(tmp_path / "c"), label=1) == ["test", "test", "train", "train"]
    assert read_labels(path=str(tmp_path / "c/test/farm")) == [None]
    (tmp_path / "l.csv").write_text("file;label\n001.txt;wet\n")
    assert read_labels(path=str(tmp_path / "c/test"), labels=str(tmp_path / "l.csv")) == [
        None,
        "wet",
    ]


def test_archives_are_not_extracted_and_respect_size_limit(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    with tarfile.open(tmp_path / "in/a.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("../escape.txt")
        member.size = 3_000_000
        archive.addfile(member, io.BytesIO(b"a" * member.size))
    with zipfile.ZipFile(tmp_path / "in/a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("../escape.txt", b"a" * 3_000_000)
    for name in "a.tar.gz", "a.zip":
        assert read_corpus(Source(str(tmp_path / "in" / name))).ids == ["escape.txt"]
    assert not list(tmp_path.rglob("escape.txt"))
    monkeypatch.setattr(size_limits, "EXPANSION_THRESHOLD_BYTES", 10_000)
    for name in "a.tar.gz", "a.zip":
        with pytest.raises(DocprismError, match="expands to over"):
            read_corpus(Source(str(tmp_path / "in" / name)))


@pytest.mark.parametrize(
    ("name", "expected_count"),
    [
        ("raw/20news-bydate.tar.gz", 18_846),
        ("raw/webkb.tar.xz", 8282),
        ("raw/bbc.zip", 2225),
        ("raw/agnews.csv", 7600),
        ("raw/banking77.csv", 10_003),
        ("raw/10kgnad.csv", 1028),
        ("matrices/re0.mat", 1504),
        ("matrices/classic.mat", 7094),
    ],
)
def test_real_datasets_yield_expected_document_count(name, expected_count):
    corpus = read_corpus(Source(str(require_shared_path(f"data/{name}"))))
    assert (len(corpus.documents), corpus.skipped) == (expected_count, [])
