"""Parser for transcripts and subtitles, with a row for each turn or cue."""

from docprism.config.settings import Source
from docprism.readers.corpus import SkippedInput
from docprism.readers.decoding import open_text_stream
from docprism.readers.documents.transcripts import split_turns
from docprism.readers.tabular.record_tables import build_table_from_records
from docprism.readers.tabular.table import Table


def parse_transcript(content: bytes, source: Source) -> Table:
    """Return the turns in `content` as a table with the columns `speaker`, `time` and `text`."""
    records, skipped_inputs = [], []
    turns = list(split_turns(open_text_stream(content, source).read()))
    has_speakers = any(turn.speaker for turn in turns)
    for number, turn in enumerate(turns, start=1):
        if has_speakers and not (turn.speaker or turn.time):
            skipped_inputs.append(SkippedInput(f"heading {number}", "a line above the first turn"))
        elif turn.text:
            records.append(turn._asdict())
        else:
            skipped_inputs.append(SkippedInput(f"turn {number}", "a turn or cue with no new text"))
    table = build_table_from_records(records, source)
    table.skipped, table.default_text_columns = skipped_inputs, ("text",)
    table.notes.append(
        "each turn or cue of the transcript is a document, and 'carry' can name its 'speaker' and "
        "'time'. For a document on each line, set 'format' to lines"
    )
    return table
