"""Fuzz tests: the parsers, without `translate_read_errors`, raise only `DocprismError`.

Each input is a mutation of a valid one. The valid one must parse correctly, and a minimum fraction
of the mutations must parse too, so a parser that rejects everything fails.
"""

from contextlib import suppress
from random import Random

import pytest

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.chunk_concatenation import concatenate_chunks
from docprism.readers.documents.text_extraction import extract_document
from docprism.readers.edge_lists import build_edge_corpus
from docprism.readers.matrix_files import parse_cluto
from docprism.readers.tabular.table_documents import convert_table_to_chunk
from docprism.readers.tabular.table_formats import parse_table

TABLES = {  # each holds two documents
    "csv": 'Export\n\nid,text\n1,"a b, c"\n2,d e\n',
    "lines": "a b c\nd e f\n",
    "json": '{"data": [{"id": 1, "text": "a b"}, {"id": 2, "text": "c"}]}',
    "ris": "TY  - JOUR\nTI  - a\n b\nER  - \nTY  - JOUR\nAB  - c\nER  - \n",
    "wos": "PT J\nAU a\n   b\nTI a\nER\nPT J\nTI c\nER\nEF",
    "pubmed": "PMID- 1\nTI  - a\n      b\n\nPMID- 2\nTI  - c\n",
    "bibtex": '@book{a, title={\\\'e b}}\n@book{b, title="c"}',
    "mbox": "From a 1:00\nSubject: a\nDate: 2 Mar 2026 1:00\n\nb\n\nFrom a 1:00\nTo: c\n\nd",
    "whatsapp": "1/3/26, 1:00 - A: b\nc\n1/3/26, 1:00 - A: d\n",
}
FILES = {
    "a": "Server: x\nContent-Type: text/html; charset=koi8-r\n\n<p>kept",
    "a.eml": "Subject: =?utf-8?b?YQ==?=\nContent-Type: multipart/mixed; boundary=X\n\n--X\n"
    "Content-Type: text/html; charset=latin-1\nContent-Transfer-Encoding: base64\n\n"
    "a2VwdA==\n--X--",
    "a.html": "<meta charset=koi8-r><script>x</script><p>kept",
    "a.xml": "<?xml version='1.0'?><a>&eacute;<![CDATA[kept]]></a>",
    "a.txt": "ID=1\nDATASET=x\nHTML=<p>kept",
}
FRAGMENTS = [*",;\t\"'\n\r[]{}:\\<>&", "text", "1", "-1", "nan", "é", "=?", "a b c d e"]
MUTATION_COUNT = 3000


def generate_mutations(valid_text):
    """Yield seeded mutations of `valid_text`. Hypothesis would be ten times slower than parsing."""
    rng = Random(valid_text)
    for _ in range(MUTATION_COUNT):
        content = valid_text.encode()
        for _ in range(rng.randint(1, rng.randint(1, 6))):
            fragment = rng.choice(
                [rng.choice(FRAGMENTS).encode(), rng.randbytes(rng.randint(0, 2))]
            )
            offset = rng.randint(0, len(content))
            content = content[:offset] + fragment + content[offset + rng.randint(0, 6) :]
        yield content


def measure_accepted_fraction(parse, valid_text):
    accepted_count = 0
    for content in generate_mutations(valid_text):
        with suppress(DocprismError):
            parse(content)
            accepted_count += 1
    return accepted_count / MUTATION_COUNT


@pytest.mark.long
@pytest.mark.parametrize("file_format", TABLES)
def test_table_parsers_handle_mutated_input(file_format):
    def count_rows(content):
        table = parse_table(file_format, content, Source())
        row_count = len(table.row_numbers)
        assert all(len(column.load()) == row_count for column in table.columns)
        corpus = concatenate_chunks([convert_table_to_chunk(table, Source())], Source())
        assert len(set(corpus.ids)) == row_count
        return row_count

    assert count_rows(TABLES[file_format].encode()) == 2
    assert measure_accepted_fraction(count_rows, TABLES[file_format]) > (
        0.02 if file_format == "json" else 0.3
    )


def test_edge_list_reader_handles_mutated_input():
    def parse_matrix(content):
        table = parse_table("csv", content, source)
        matrix = build_edge_corpus(table, source).to_matrix()
        assert matrix.sum() == len(table.row_numbers)
        return matrix.toarray().tolist()

    source, valid_text = Source(rows=1, columns=2), "a,x\na,y\nb,x\n"
    assert parse_matrix(valid_text.encode()) == [[1, 1], [1, 0]]
    assert measure_accepted_fraction(parse_matrix, valid_text) > 0.1


@pytest.mark.parametrize("name", FILES)
def test_document_extraction_handles_mutated_input(name):
    def extract_text(content):
        return extract_document(name, content, Source()).text

    assert "kept" in extract_text(FILES[name].encode())
    assert measure_accepted_fraction(extract_text, FILES[name]) > 0.9


def test_cluto_parser_handles_mutated_input():
    def parse_matrix(content):
        matrix = parse_cluto(content, Source())
        assert (matrix.indices < matrix.shape[1]).all()
        return matrix

    valid_text = "2 2 2\n1 2\n2 1\n"
    assert parse_matrix(valid_text.encode()).toarray().tolist() == [[2, 0], [0, 1]]
    assert measure_accepted_fraction(parse_matrix, valid_text) > 0.01
