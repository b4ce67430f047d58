"""Parser for WhatsApp exports, with a row for each message."""

import re

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.corpus import SkippedInput
from docprism.readers.decoding import open_text_stream
from docprism.readers.tabular.record_tables import build_table_from_records
from docprism.readers.tabular.table import Table

DATE = r"\d{1,4}[./-] ?\d\d?[./-] ?\d{1,4}\.?"
MERIDIEM = r"(?:\s?[^\W\d]{1,6}\.?(?:\s?[Mm]\.?)?\s?)??"  # PM, p. m., 下午, or a word for "at"
MINUTE = rf"{MERIDIEM}\d\d?[:.]\d\d{MERIDIEM}"
SECOND = rf"{MERIDIEM}\d\d?[:.]\d\d[:.]\d\d{MERIDIEM}"
TIMESTAMP_FORMATS = (
    rf"{DATE},?\s{MINUTE}\s[-–]\s",  # Android
    rf"\[{DATE},?\s(?:{SECOND}|{MINUTE})\]\s",  # iPhone
    rf"{DATE}, {SECOND}: ",  # older iPhones
    rf"\[{MINUTE}, {DATE}\] ",  # copied from the screen
)
TIMESTAMP = rf"\u200e?(?:{'|'.join(TIMESTAMP_FORMATS)})"
SIGNATURE = rf"(?:{TIMESTAMP}.*\n){{0,9}}?{TIMESTAMP}[^:\n]{{1,80}}: "
MESSAGE_PATTERN = re.compile(rf"(?P<stamp>{TIMESTAMP})(?:(?P<author>[^:\n]{{1,80}}):(?:\s|$))?")
DATE_PATTERN = re.compile(rf"(?<![\d:.]){DATE}(?=,?\s|\])")
EDITED_MARKER_PATTERN = re.compile(r"\u200e?<This message was edited>\Z")
# In every locale, Android puts media placeholders in <>, and iOS prefixes them with U+200E.
MEDIA_OR_NOTICE_PATTERN = re.compile(
    r"<[^<>]*>\Z|\u200e|null\Z|(This message was|You) deleted( this message)?\Z"
    r"|[^\n]{1,200}\.\w{3,4} \([^()\n]{1,30}\)\Z"
)


def parse_whatsapp(content: bytes, source: Source) -> Table:
    """Return the messages in `content` as a table. Media and system notices are skipped."""
    messages: list[tuple[int, re.Match[str], list[str]]] = []
    for line_number, line in enumerate(open_text_stream(content, source), start=1):
        if match := MESSAGE_PATTERN.match(line):
            messages.append((line_number, match, [line[match.end() :]]))
        elif messages:
            messages[-1][2].append(line)
        elif line.strip():
            raise DocprismError(
                f"line {line_number} does not start with a date and time, as a WhatsApp export "
                "does. Correct 'format'."
            )
    records, skipped_inputs = [], []
    for line_number, match, lines in messages:
        text = EDITED_MARKER_PATTERN.sub("", "".join(lines).strip()).rstrip()
        if (author := match["author"]) and not MEDIA_OR_NOTICE_PATTERN.match(text):
            date = max(DATE_PATTERN.findall(match["stamp"]), key=len, default="")
            time = match["stamp"].replace(date, "", 1).strip("\u200e[],:-– \xa0")
            records.append({"date": date, "time": time, "author": author, "message": text})
        else:
            reason = "media or a notice, not a written message"
            skipped_inputs.append(SkippedInput(f"line {line_number}", reason))
    table = build_table_from_records(records, source)
    table.skipped, table.default_text_columns = skipped_inputs, ("message",)
    return table
