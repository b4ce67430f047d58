"""Reading of a file as many records, where it could also be one document: XML and transcripts."""

from contextlib import suppress

from docprism.config.input_formats import SPLIT_FORMATS, get_table_keys
from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.documents.text_extraction import ExtractedDocument
from docprism.readers.documents.transcripts import is_transcript
from docprism.readers.tabular.table import Table
from docprism.readers.tabular.table_formats import parse_table
from docprism.readers.tabular.xml_tables import NoRecordsError


def is_split_requested(source: Source, fitted_source: Source | None) -> bool:
    """Return whether the keys of `source`, or the fit's format, ask for records.

    `carry` does not, since the documents must be the same with and without it.
    """
    formats = source.format, fitted_source and fitted_source.format
    return bool(get_table_keys(source._replace(carry=()))) or any(
        name in SPLIT_FORMATS for name in formats
    )


def split_single_document(
    document: ExtractedDocument, source: Source, fitted_source: Source | None
) -> tuple[Table, str] | None:
    """Return the result of `split_document`, or None if `fitted_source` expects whole files."""
    if fitted_source is None or is_split_requested(source, fitted_source):
        return split_document(document, source, fitted_source)
    if fitted_source.text and document.markup:  # the fit was on the rows of another format
        with suppress(DocprismError):
            split = split_document(document, source, fitted_source)
            has_columns = split and all(map(split[0].find_columns, fitted_source.text))
            return split if split and (has_columns or split[0].default_text_columns) else None
    return None


def split_document(
    document: ExtractedDocument, source: Source, fitted_source: Source | None
) -> tuple[Table, str] | None:
    """Return the records or turns of `document` and their format, or None if it has none."""
    content = (document.markup or document.text).encode(errors="replace")
    fitted_text = fitted_source.text if fitted_source else ()
    source = source._replace(encoding="utf-8", text=source.text or fitted_text)
    if document.is_xml:
        with suppress(NoRecordsError):
            return parse_table("xml", content, source._replace(format="xml")), "xml"
        return None
    is_expected = "transcript" in (source.format, fitted_source and fitted_source.format)
    if not is_transcript(document.markup or document.text, is_expected):
        return None
    return parse_table("transcript", content, source._replace(format="transcript")), "transcript"
