"""Parser for the cues of WebVTT and SubRip files."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

TIMESTAMP = r"(?:\d+:)?\d\d?:\d\d?[.,]\d+"
# In WebVTT a blank line ends a cue, and comments, styles or an identifier may precede the next.
TIMING_PATTERN = re.compile(rf"^[ \t]*({TIMESTAMP}) *--> *{TIMESTAMP}.*", re.MULTILINE)
CUE_NUMBER_PATTERN = re.compile(r"^\d+\s*\Z", re.MULTILINE)
VOICE_PATTERN = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]*)>")
TAG_PATTERN = re.compile(r"</?[A-Za-z\d][^<>]*>|\{\\[^{}]*\}")
WORD_TIMESTAMP_PATTERN = re.compile(rf"<{TIMESTAMP}>")


class Turn(NamedTuple):
    """A speaker's turn, or a cue. `speaker` and `time` are "" if the file does not give them."""

    speaker: str
    time: str
    text: str


def iter_cues(markup: str) -> Iterator[Turn]:
    """Yield each cue of `markup`, with its start time and without tags."""
    header, *fields = TIMING_PATTERN.split(markup)
    is_webvtt, is_numbered = "WEBVTT" in header, CUE_NUMBER_PATTERN.search(header)
    # Automatic captions, which time each word, repeat the last line of the previous cue.
    is_rolling = bool(WORD_TIMESTAMP_PATTERN.search(markup))
    previous_lines: list[str] = []
    for index in range(0, len(fields), 2):
        start_time, block = fields[index : index + 2]
        payload = block.partition("\n\n")[0] if is_webvtt else block
        if is_numbered and payload == block and index + 2 < len(fields):  # the next cue's number
            payload = CUE_NUMBER_PATTERN.sub("", payload)
        text = html.unescape(TAG_PATTERN.sub("", payload))
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        repeated_count = int(is_rolling and lines[:1] == previous_lines[-1:])
        speakers = dict.fromkeys(map(html.unescape, VOICE_PATTERN.findall(payload)))
        yield Turn("; ".join(speakers), start_time, " ".join(lines[repeated_count:]))
        previous_lines = lines
