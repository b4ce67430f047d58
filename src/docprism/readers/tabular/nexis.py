"""Parser for the plain-text downloads of LexisNexis, with a row for each article."""

import re

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.decoding import open_text_stream
from docprism.readers.tabular.record_tables import build_table_from_records
from docprism.readers.tabular.table import Table

SEPARATOR = r"[ \t]*+(?:(?:FOCUS - )?\d+ of \d+ DOCUMENTS?|Dokument \d+ von \d+)[ \t]*\n"
SIGNATURE = rf"(?:.*+\n){{0,60}}?{SEPARATOR}"  # a cover page may come first
SEPARATOR_PATTERN = re.compile(f"^{SEPARATOR}", re.MULTILINE)
PARAGRAPH_BREAK_PATTERN = re.compile(r"\n(?:[^\S\n]*\n)+")
FIELD_PATTERN = re.compile(r"([A-ZÄÖÜ][A-ZÄÖÜ-]{2,24}):\s+(.*)", re.DOTALL)
FOOTER_FIELDS = {"load-date", "language", "publication-type", "update", "sprache", "taal", "langue"}
HEADER_FIELDS = {
    *("length", "byline", "section", "dateline", "highlight"),
    *("länge", "autor", "rubrik", "lengte", "sectie", "longueur", "rubrique", "auteur"),
}
TITLE_FIELDS = {"headline", "überschrift", "kop", "titre"}  # only old downloads label the title
DATE_PATTERN = re.compile(r"(?:\d\d?\.? \w+|\w+ \d\d?,?|\w+,?) \d{4}")


def parse_nexis(content: bytes, source: Source) -> Table:
    """Return the articles in `content` as a table, whose text is their title and body."""
    _, *articles = SEPARATOR_PATTERN.split(open_text_stream(content, source).read())
    if not articles:
        raise DocprismError("the file has no line such as '1 of 24 DOCUMENTS'. Correct 'format'.")
    table = build_table_from_records(map(_parse_article, articles), source)
    table.default_text_columns = "title", "body"
    return table


def _parse_article(article: str) -> dict[str, str]:
    """Return the fields of `article`: a source and a date, a title, a header, a body, a footer."""
    paragraphs = [" ".join(part.split()) for part in PARAGRAPH_BREAK_PATTERN.split(article)]
    paragraphs = list(filter(None, paragraphs))
    record = {"source": "", "date": "", "title": "", "body": ""}
    dates = [DATE_PATTERN.search(paragraph[:60]) for paragraph in paragraphs[1:3]]
    for index, date in enumerate(dates, start=1):
        if date and not FIELD_PATTERN.match(paragraphs[index]):
            record |= {"source": paragraphs[0], "date": date[0]}
            del paragraphs[: index + 1]
            break
    body: list[str] = []
    is_footer = False
    for paragraph in paragraphs:
        field = FIELD_PATTERN.match(paragraph)
        name = field[1].lower() if field else ""
        is_footer |= name in FOOTER_FIELDS
        # Any other label in the body is a dateline or a speaker, and so is text.
        if field and (is_footer or name in HEADER_FIELDS) and name not in record:
            record[name] = field[2]
        elif field and name in TITLE_FIELDS and not body:
            record["title"] = field[2]
        elif is_footer and paragraph.startswith(("Copyright", "©")):
            record["copyright"] = paragraph
        elif record["title"] or body or record.keys() & HEADER_FIELDS:
            body.append(paragraph)
        else:
            record["title"] = paragraph
    return record | {"body": "\n".join(body)}
