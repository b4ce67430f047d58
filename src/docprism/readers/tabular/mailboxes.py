"""Parser for mbox files, with a row for each message."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.documents.mail import HEADER_NAME, parse_email_fields
from docprism.readers.tabular.record_tables import build_table_from_records
from docprism.readers.tabular.table import Table

# A body line may also start with "From", but it has no time of day and no header follows it.
FROM_LINE = (
    r"From (?=[^\n]*\d:\d\d|(?:MAILER-DAEMON|[^\s@]+@\S+)?[- \r]*\n)[^\n]*\n"
    rf"(?:>+From [^\n]*\n)*(?!\w+://)(?={HEADER_NAME}:)"
)
MBOX_SEPARATOR = re.compile(f"^{FROM_LINE}".encode(), re.MULTILINE)
MBOX_HEADERS = "subject", "from", "to", "date", "message-id"
EMAIL_TEXT_COLUMNS = "subject", "body"


def parse_mbox(content: bytes, source: Source) -> Table:
    """Return the messages in `content` as a table with `MBOX_HEADERS` and a body column."""
    content = content.removeprefix(BOM_UTF8).lstrip()
    content = content if b"\n" in content else content.replace(b"\r", b"\n")
    if not MBOX_SEPARATOR.match(content):
        raise DocprismError("the file lacks an mbox's first line, 'From '. Set 'format'.")
    table = build_table_from_records(_iter_messages(content, source), source)
    table.default_text_columns = EMAIL_TEXT_COLUMNS
    return table


def _iter_messages(mbox: bytes, source: Source) -> Iterator[dict[str, str]]:
    """Yield the fields of each message in `mbox`, with the date in ISO 8601 if it is valid."""
    separators = [match.span() for match in MBOX_SEPARATOR.finditer(mbox)]
    ends = [*(start for start, _ in separators[1:]), len(mbox)]
    for (_, start), end in zip(separators, ends, strict=True):
        content = mbox[start:end].replace(b"\r\n", b"\n").replace(b"\n>From ", b"\nFrom ")
        record = parse_email_fields(content, MBOX_HEADERS, source)
        with suppress(ValueError, OverflowError):
            record["date"] = parsedate_to_datetime(record["date"]).isoformat(" ")
        yield record
