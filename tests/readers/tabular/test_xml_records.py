"""XML of records is a table, and is parsed without its DTD."""

import gzip

import pytest

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.source_reader import read_corpus
from support import generate_documents

TEXTS = [f"{text}." for _, text in generate_documents(12)]
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
# A template for the file, and one for each record.
LAYOUTS = {
    "elements": ("<all><count>12</count>{}</all>", "<post><by>Ann</by><said>{}</said></post>"),
    "attributes": ("<posts>{}</posts>", '<row Score="1" Body="{}"/>'),
    "plain": ("<texts>{}</texts>", "<entry>{}</entry>"),
    "no root": ("{}", "<DOC><DOCNO>a</DOCNO><TEXT>{}</TEXT></DOC>"),
    "named fields": (
        "<result>{}</result>",
        '<doc><str name="by">A</str><str name="s">{}</str></doc>',
    ),
    "namespace": (
        '<feed xmlns="urn:a">{}</feed>',
        "<entry><summary><![CDATA[{}]]></summary></entry>",
    ),
    "feed": (
        "<rss><channel><description>All the news</description>{}</channel></rss>",
        "<item><a><id>1</id></a><b><id>2</id></b><description>{}</description></item>",
    ),
}
ENDNOTE_RECORD = (
    "<record><contributors><authors><author>Ash, A</author><author>Oak, B</author></authors>"
    "</contributors><titles><title><style>H</style><style>2</style><style>O</style></title>"
    "<secondary-title>Tides</secondary-title></titles><dates><year>2020</year></dates>"
    "<electronic-resource-num>10.1/a</electronic-resource-num><abstract>{}</abstract></record>"
)
PUBMED_RECORD = (
    "<PubmedArticle><MedlineCitation><Article><Journal><JournalIssue><PubDate><Year>2020</Year>"
    "</PubDate></JournalIssue><Title>Tides</Title></Journal><ArticleTitle>H<sub>2</sub>O"
    '</ArticleTitle><Abstract><AbstractText Label="AIM">{}</AbstractText></Abstract><AuthorList>'
    "<Author><LastName>Ash, A</LastName></Author><Author><LastName>Oak, B</LastName></Author>"
    "</AuthorList></Article></MedlineCitation><PubmedData><ArticleIdList><ArticleId>7</ArticleId>"
    "<ArticleId>10.1/a</ArticleId></ArticleIdList></PubmedData></PubmedArticle>"
)


def format_xml(file_template, record_template, texts=TEXTS):
    return DECLARATION + file_template.format("\n".join(map(record_template.format, texts)))


def read_content(directory, content, fitted_source=None, **keys):
    (directory / "a.xml").write_text(content, encoding="utf-8")
    return read_corpus(Source(str(directory / "a.xml"), **keys), fitted_source)


def get_texts(corpus):
    return corpus.documents["text"].to_pylist()


@pytest.mark.parametrize("name", LAYOUTS)
def test_records_are_found_in_fit_and_in_new_file_of_one_record(tmp_path, name):
    corpus = read_content(tmp_path, format_xml(*LAYOUTS[name]))
    assert (get_texts(corpus), corpus.skipped) == (TEXTS, [])
    fitted_source = Source("documents.xml")._replace(**corpus.column_keys)
    for texts in TEXTS, TEXTS[:1]:
        content = format_xml(*LAYOUTS[name], texts)
        assert get_texts(read_content(tmp_path, content, fitted_source)) == texts


@pytest.mark.parametrize("record", [ENDNOTE_RECORD, PUBMED_RECORD])
def test_references_have_standard_columns(tmp_path, record):
    content = format_xml("<xml><records>{}</records></xml>", record)
    corpus = read_content(tmp_path, content * 2, carry=("year", "authors", "source", "doi"))
    assert get_texts(corpus) == [f"H2O\n{text}" for text in TEXTS * 2]
    cells = [column[0].as_py() for column in corpus.passthrough_columns.values()]
    assert cells == ["2020", "Ash, A; Oak, B", "Tides", "10.1/a"]
    assert corpus.documents["label"].null_count == 24
    ris_source = Source("documents.ris", text=("title", "abstract"))
    assert len(read_content(tmp_path, content, ris_source).documents) == 12


def test_declared_encoding_applies_to_gzipped_file(tmp_path):
    content = format_xml(*LAYOUTS["plain"], ["да", "нет"]).replace("UTF-8", "koi8-r")
    (tmp_path / "a.xml.gz").write_bytes(gzip.compress(content.encode("koi8-r")))
    assert get_texts(read_corpus(Source(str(tmp_path / "a.xml.gz")))) == ["да", "нет"]


def test_declared_entities_are_not_expanded(tmp_path):
    (tmp_path / "other.txt").write_text("external")
    doctype = (
        f'<!DOCTYPE a [<!ENTITY x SYSTEM "{(tmp_path / "other.txt").as_uri()}">'
        '<!ENTITY y "internal">]>'
    )
    content = f"{doctype}<a><p>&x; &y;</p><p>caf&eacute; &amp;&#11;tea&#10;pot</p></a>"
    assert get_texts(read_content(tmp_path, content)) == ["&x; &y;", "café & tea\npot"]


def test_truncated_file_is_rejected(tmp_path):
    with pytest.raises(DocprismError, match="line 13 is not well-formed XML"):
        read_content(tmp_path, format_xml(*LAYOUTS["elements"])[:-30])


def test_other_nested_elements_are_reported_as_skipped(tmp_path):
    content = format_xml("<all>{}\n<book><said>more</said></book></all>", LAYOUTS["elements"][1])
    assert read_content(tmp_path, content).skipped == [("<book> on line 14", "not a <post>")]


def test_model_of_whole_files_reads_one_document(tmp_path):
    corpus = read_content(tmp_path, format_xml(*LAYOUTS["plain"]), Source("documents"))
    assert get_texts(corpus) == ["\n".join(TEXTS)]


def test_few_exports_in_directory_are_one_table(tmp_path):
    for name in "a.xml", "b.xml":
        (tmp_path / name).write_text(format_xml(*LAYOUTS["elements"]))
    assert get_texts(read_corpus(Source(str(tmp_path)))) == TEXTS * 2
