"""Bytes are decoded by the config's encoding, as UTF-8, by a declared charset, or by detection."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docprism.config.settings import Source
from docprism.readers.decoding import decode_text, open_text_stream
from docprism.readers.source_reader import read_corpus

SENTENCES = {
    "cp1250": "Moje karta stále nepřišla, prosím pošlete mi novou. Děkuji za odpověď.\n",
    "cp1251": "Моя карта до сих пор не пришла, пришлите новую.\n",
    "cp1252": "Ma carte n’est pas arrivée, où est-elle passée ? Ça coûte 5 €.\n",
    "gb18030": "我的银行卡还没有收到，请再给我寄一张新的。\n",
}


@pytest.mark.parametrize("ascii_line_count", [0, 2000])
@pytest.mark.parametrize("encoding", SENTENCES)
def test_decode_detects_legacy_encoding(encoding, ascii_line_count):
    expected = "My card has not arrived.\n" * ascii_line_count + SENTENCES[encoding] * 30
    assert decode_text(expected.encode(encoding), Source()) == expected


@pytest.mark.parametrize("encoding", SENTENCES)
def test_csv_in_windows_code_page_is_read_as_in_utf8(tmp_path, encoding):
    expected = [f"{SENTENCES[encoding].strip()} {number}" for number in range(12)]
    rows = [f"{number};{text}" for number, text in enumerate(expected)]
    (tmp_path / "a.csv").write_bytes("\r\n".join(["id;text", *rows]).encode(encoding))
    assert read_corpus(Source(str(tmp_path / "a.csv"))).documents["text"].to_pylist() == expected


@given(st.sampled_from(["", "%PDF-", "+AGE-", "\x1b$B", "<meta charset=koi8-r>"]), st.text())
def test_decode_preserves_valid_utf8(prefix, text):
    expected = f"{prefix} {text}"
    assert decode_text(expected.encode(), Source()) == expected


@pytest.mark.parametrize(
    ("language", "encoding", "expected"),
    [("italian", "cp1252", "Città è più"), ("czech", "cp1250", "č"), ("chinese", "gbk", "卡")],
)
def test_language_selects_code_page_but_not_over_byte_order_mark(language, encoding, expected):
    for content in expected.encode(encoding), expected.encode("utf-16"), expected.encode("utf-32"):
        assert decode_text(content, Source(language=language)) == expected


@pytest.mark.parametrize(
    ("declared", "encoding", "expected"),
    [
        ("windows-874", "cp874", "บัตร"),
        ("ISO-8859-1", "cp1252", "it’s"),
        ("iso-8859-15", "iso8859-15", "5 €"),
        ("gb2312", "gbk", "镕"),
        ("utf-8", "cp1251", SENTENCES["cp1251"]),
    ],
)
def test_decode_uses_declared_charset_unless_it_is_invalid_utf8(declared, encoding, expected):
    assert decode_text(expected.encode(encoding), Source(), declared) == expected


def test_undefined_cp1252_byte_does_not_change_other_letters():
    expected = "¿Dónde está mi tarjeta? Llegará mañana, señor.\n" * 5
    assert decode_text(expected.encode("cp1252") + b"\x8d", Source()).startswith(expected)


def test_open_text_stream_decodes_legacy_lines_appended_to_utf8():
    line = SENTENCES["cp1251"]
    assert list(open_text_stream(line.encode() * 5 + line.encode("cp1251"), Source())) == [line] * 6
