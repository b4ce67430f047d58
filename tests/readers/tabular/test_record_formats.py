"""Bibliographic exports, mailboxes and chats yield one document per record."""

import mailbox
import textwrap
from base64 import b64encode
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.chunk_concatenation import concatenate_chunks
from docprism.readers.source_reader import read_corpus
from docprism.readers.tabular.table_documents import convert_table_to_chunk
from docprism.readers.tabular.table_formats import parse_table

PASSTHROUGH_COLUMNS = "year", "authors", "source"
# For each suffix: the preamble, a record template, and the indent of continuation lines.
EXPORTS = {
    "ris": (
        "Provider: A library\n\n",
        "TY  - JOUR\nAU  - Ash, A\nAU  - Oak, B\nT1  - {}\nPY  - 2020///\nJO  - Tides\n"
        "ID  - 1\nN2  - {}\nER  -\nNL  - Tides\n\nLink to the full text\n\n",
        "",
    ),
    "ciw": (
        "\ufeffFN A database\nVR 1.0\n",
        "PT J\nAU Ash, A\n   Oak, B\nTI {}\nSO Tides\nID SEA; SALT\nAB {}\nPY 2020\nER\n\n",
        "   ",
    ),
    "nbib": (
        "\n",
        "PMID- 1\nDP  - 2020 Mar 3\nTI  - {}\nAB  - {}\nFAU - Ash, A\nFAU - Oak, B\n"
        "JT  - Tides\n\n",
        "      ",
    ),
    "enw": (
        "",
        "%0 Article\n%A Ash, A\n%A Oak, B\n%T {}\n%J Tides\n%D 2020\n%X {}\n\n",
        "",
    ),
    "bib": (
        "Scopus\nEXPORT DATE: 1 May 2026\n\n",
        "@ARTICLE{{Ash 2020,\n author = {{Ash, A and Oak, B}},\n Title = {{{{{}}}}},\n"
        ' journal = "Tides", year = 2020,\n abstract = {{{}}}\n}}\n',
        "  ",
    ),
    "tsv": (
        "PT\tAU\tTI\tSO\tID\tAB\tPY\n",
        "J\tAsh, A; Oak, B\t{}\tTides\tSEA; SALT\t{}\t2020\t\n",
        None,
    ),
}
WORDS = st.lists(st.sampled_from(["tide", "café", "50%", "a-b", "x;", "of,"]), max_size=9)


def format_export(suffix, papers):
    preamble, template, indent = EXPORTS[suffix]
    separator = " " if indent is None else f"\n{indent}"
    wrapped_text = (
        [separator.join(textwrap.wrap(text, 12, break_on_hyphens=False)) for text in paper]
        for paper in papers
    )
    return preamble + "".join(template.format(*paper) for paper in wrapped_text)


def get_normalized_texts(corpus):
    return [" ".join(text.split()) for text in corpus.documents["text"].to_pylist()]


@pytest.mark.parametrize("suffix", EXPORTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_reference_format_is_detected_by_suffix_or_content(tmp_path, suffix, encoding):
    content = format_export(suffix, [("Salt marsh", "Tides rise at the café"), ("No abstract", "")])
    for name in f"refs.{suffix}", "refs.txt", "refs", "misnamed.ris":
        (tmp_path / name).write_text(content.lstrip("\ufeff"), encoding, newline="\r\n")
        corpus = read_corpus(Source(str(tmp_path / name), carry=PASSTHROUGH_COLUMNS))
        assert get_normalized_texts(corpus) == ["Salt marsh Tides rise at the café", "No abstract"]
        assert corpus.ids == ["1", "2"]
        assert corpus.text_columns == ["the column 'title'", "the column 'abstract'"]
        assert [corpus.passthrough_columns[key][1].as_py() for key in PASSTHROUGH_COLUMNS] == [
            "2020",
            "Ash, A; Oak, B",
            "Tides",
        ]


@given(st.sampled_from(list(EXPORTS)), st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=4))
def test_reference_formats_preserve_all_words(suffix, words):
    papers = [(" ".join(["On", *title]), " ".join(abstract)) for title, abstract in words]
    table = parse_table("lines", format_export(suffix, papers).encode(), Source())
    assert get_normalized_texts(
        concatenate_chunks([convert_table_to_chunk(table, Source())], Source())
    ) == [" ".join(paper).strip() for paper in papers]


def test_bibtex_converts_latex_and_skips_malformed_entries(tmp_path):
    (tmp_path / "a.bib").write_text(
        "@book{a, title={{M\\\"{u}ller}'s \\emph{caf\\'e} \\& 5% of $\\alpha$}}\n"
        "@book{b, title={never {closed}\n"
        "@book{c, title={last}}\n"
    )
    corpus = read_corpus(Source(str(tmp_path / "a.bib")))
    assert get_normalized_texts(corpus) == ["Müller's café & 5% of α", "last"]
    assert corpus.skipped == [("line 2", "a damaged entry")]


def write_mbox(path, bodies):
    mbox = mailbox.mbox(path)
    for body in bodies:
        email_message = EmailMessage()
        email_message["From"], email_message["Subject"] = "ann@example.org", "Grüße"
        email_message["Date"] = "Mon, 2 Mar 2026 10:00:00 +0000"
        email_message.set_content(body)
        mbox.add(email_message)
    mbox.close()


@given(
    st.lists(st.lists(st.sampled_from(["From here", "To: me", "\n", "é"])), min_size=1, max_size=3)
)
def test_mbox_round_trip(tmp_path_factory, body_lines):
    bodies = ["\n".join(lines) for lines in body_lines]
    write_mbox(path := tmp_path_factory.mktemp("mail") / "Inbox", bodies)
    corpus = read_corpus(Source(str(path), carry=("date",)))
    assert get_normalized_texts(corpus) == [" ".join(["Grüße", *body.split()]) for body in bodies]
    assert corpus.passthrough_columns["date"][0].as_py() == "2026-03-02 10:00:00+00:00"


def test_mailboxes_are_read_with_or_without_other_documents(tmp_path):
    write_mbox(tmp_path / "Inbox", ["one", "two"])
    write_mbox(tmp_path / "sent.mbox", ["three"])
    corpus = read_corpus(Source(str(tmp_path), carry=("file",)))
    assert get_normalized_texts(corpus) == ["Grüße one", "Grüße two", "Grüße three"]
    assert corpus.passthrough_columns["file"].to_pylist() == ["Inbox", "Inbox", "sent.mbox"]
    write_mbox(tmp_path / "single", ["four"])
    corpus = read_corpus(Source(str(tmp_path)))
    assert (corpus.ids, corpus.skipped) == (["Inbox#1", "Inbox#2", "sent.mbox", "single"], [])


DATE_BY_TIMESTAMP = {
    "01/03/2026, 10:00 - ": "01/03/2026",
    "3/1/26, 9:05\u202fPM - ": "3/1/26",
    "1/3/26, 9:05 p. m. - ": "1/3/26",
    "01.03.26 um 10.00 - ": "01.03.26",
    "2026/3/1 下午9:05 - ": "2026/3/1",
    "[01.03.26, 10:00:09] ": "01.03.26",
    "[10:00, 01/03/2026] ": "01/03/2026",
    "01/03/26, 10:00:09: ": "01/03/26",
}


@given(
    st.sampled_from(list(DATE_BY_TIMESTAMP)),
    st.lists(st.lists(WORDS, max_size=3), min_size=1, max_size=4),
)
def test_whatsapp_export_yields_only_text_messages(timestamp, lines):
    messages = ["\n".join(["Hi: there", *map(" ".join, extra_lines)]) for extra_lines in lines]
    media = "\u200eimage omitted" if "[" in timestamp else "<Media omitted>"
    chat = ["Ann joined", *(f"Bo Marsh: {text}" for text in messages), f"Ann: {media}"]
    chat[1] += " <This message was edited>"
    chat.append("Ann: IMG-1.jpg (file attached)")
    table = parse_table("lines", "\n".join(timestamp + line for line in chat).encode(), Source())
    corpus = concatenate_chunks([convert_table_to_chunk(table, Source())], Source())
    assert get_normalized_texts(corpus) == [" ".join(text.split()) for text in messages]
    assert len(corpus.skipped) == 3
    assert set(table.load_stripped_column(table.get_column_index("date", "carry"))) == {
        DATE_BY_TIMESTAMP[timestamp]
    }


@pytest.mark.parametrize(
    "record",
    [
        "RT Journal Article\nT1 Tides {0}\nAB Of the sea\n\n",
        "{0}. Tides, 2020.\n\nOf the sea.\n\nAuthor information:\nDOI: 10.1/{0}\nPMID: {0}\n\n",
    ],
)
def test_unknown_multiline_record_format_is_rejected(tmp_path, record):
    (tmp_path / "a.txt").write_text(content := "".join(map(record.format, range(5))))
    with pytest.raises(DocprismError, match=r"multi-line records.*as RIS or CSV"):
        read_corpus(Source(str(tmp_path / "a.txt")))
    lines = get_normalized_texts(read_corpus(Source(str(tmp_path / "a.txt"), format="lines")))
    assert lines == list(filter(None, content.splitlines()))


def test_text_file_among_references_is_skipped(tmp_path):
    (tmp_path / "a.ris").write_text(format_export("ris", [("Salt", "marsh")] * 2))
    (tmp_path / "b.txt").write_text(format_export("ciw", [("Sea", "wall")] * 2))
    (tmp_path / "search.txt").write_text("What we searched for")
    corpus = read_corpus(Source(str(tmp_path), carry=("year",)))
    assert get_normalized_texts(corpus) == ["Salt marsh"] * 2 + ["Sea wall"] * 2
    assert [name for name, _ in corpus.skipped] == ["search.txt"]


@pytest.mark.parametrize(
    "first_line",
    ["From the start: it was late", "TY  - thank you", "@ann {sigh}", "2026-03-01 10:00:00 - a: b"],
)
def test_partial_signature_match_is_read_as_lines(tmp_path, first_line):
    (tmp_path / "a.txt").write_text(f"{first_line}\nsecond line\n")
    assert get_normalized_texts(read_corpus(Source(str(tmp_path / "a.txt")))) == [
        " ".join(first_line.split()),
        "second line",
    ]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.pst", r"an Outlook mailbox \(.pst\).*readpst"), ("a.xyz", "Set 'format' to one of")],
)
def test_unsupported_format_error_includes_hint(tmp_path, name, message):
    (tmp_path / name).write_text("something")
    with pytest.raises(DocprismError, match=message):
        read_corpus(Source(str(tmp_path / name)))


def test_bibtex_evaluates_macros_groups_and_letter_commands(tmp_path):
    (tmp_path / "a.bib").write_text(
        '@string{Sea = "North" # " Sea"}\n'
        '@book{a, title = "Stra\\ss e of the " # sea # { #1},\n'
        " abstract = {Mart\\'\\i n, Gau{\\ss} law},\n"
        " author = {{Barnes and Noble} and\n Ash, A AND Oak, B}, month = jan}\n"
    )
    corpus = read_corpus(Source(str(tmp_path / "a.bib"), carry=("authors",)))
    assert get_normalized_texts(corpus) == ["Straße of the North Sea #1 Martín, Gauß law"]
    assert corpus.passthrough_columns["authors"][0].as_py() == "Barnes and Noble; Ash, A; Oak, B"


def test_pubmed_doi_is_found_in_any_identifier(tmp_path):
    (tmp_path / "a.nbib").write_text(
        "PMID- 1\nTI  - Salt\nLID - e12 [pii]\nAID - S01 [pii]\nAID - 10.1/a [doi]\n"
    )
    corpus = read_corpus(Source(str(tmp_path / "a.nbib"), carry=("doi",)))
    assert corpus.passthrough_columns["doi"].to_pylist() == ["10.1/a"]


@pytest.mark.parametrize(
    "first_line", ["X-Spam.Score: 1", "X_Tag+Id: 7", ">From ann Mon Mar  2 10:00:00 2026"]
)
def test_mbox_accepts_any_legal_first_header(tmp_path, first_line):
    message = f"From a@b Mon Mar  2 10:00:00 2026\n{first_line}\nTo: b\nSubject: late\n\nagain\n\n"
    (tmp_path / "a.mbox").write_text(message * 3)
    assert get_normalized_texts(read_corpus(Source(str(tmp_path / "a.mbox")))) == ["late again"] * 3


@pytest.mark.parametrize(
    ("charset", "encoding", "expected"),
    [("gb2312", "gbk", "朱镕基"), ("gb2312", "gbk", "什么"), ("windows-874", "cp874", "บัตร…")],
)
def test_encoded_subject_is_decoded_across_words(tmp_path, charset, encoding, expected):
    content = expected.encode(encoding)
    words = [f"=?{charset}?B?{b64encode(part).decode()}?=" for part in (content[:1], content[1:])]
    subject = "\n ".join(words)
    (tmp_path / "a.mbox").write_text(f"From a@b 10:00\nSubject: Re: {subject} ok\n\n")
    corpus = read_corpus(Source(str(tmp_path / "a.mbox")))
    assert get_normalized_texts(corpus) == [f"Re: {expected} ok"]


def test_nexis_download_yields_title_and_body(tmp_path):
    article = (
        "\n    {0} of 2 DOCUMENTS\n\n    The Courier\n\n    March {0}, 2019 Friday\n"
        "    Edition 1\n\n"
        "Salt marsh\n\nBYLINE: Ann Lee\n\nLENGTH: 5 words\n\nLONDON: Tides\nrise.\n\nAgain.\n\n"
        "LOAD-DATE: May 2, 2019\n\nSUBJECT: SEA (90%)\n\n    Copyright 2019 Courier\n"
    )
    (tmp_path / "a.txt").write_text("Terms: sea\n" + article.format(1) + article.format(2))
    corpus = read_corpus(Source(str(tmp_path / "a.txt"), carry=("source", "date", "byline")))
    assert get_normalized_texts(corpus) == ["Salt marsh LONDON: Tides rise. Again."] * 2
    cells = [column[1].as_py() for column in corpus.passthrough_columns.values()]
    assert cells == ["The Courier", "March 2, 2019", "Ann Lee"]
