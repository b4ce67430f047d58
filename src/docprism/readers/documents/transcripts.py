"""Splitting of transcripts, meeting chats and subtitles into speakers' turns."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from docprism.readers.documents.subtitles import TIMING_PATTERN, Turn, iter_cues

TIME = r"(?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d(?::\d\d)?(?:[.,]\d{1,3})?(?: ?[AaPp][Mm])?"
# At most five words with one optional remark, as in "Ann Lee (she/her)". A retweet has none.
NAME_WORD = r'[^\s:：()\[\]{}<>*,;!?"=，。]++'
NAME = rf"(?!RT @)(?=[^\W\d_]){NAME_WORD}(?:,? {NAME_WORD}){{0,4}}?(?: ?\([^()]{{1,40}}\))??"
SPEAKER = rf"(?P<speaker>{NAME})"
# Each matches the label that starts a turn. The first match determines its speaker and time.
LABEL_PATTERNS = tuple(
    map(
        re.compile,
        (
            # Zoom's chat, in which a name is free text.
            rf"(?P<time>{TIME})\s++(?:(?:From|Von|De) ++|(?=[^:\t]+:\t))"
            r"(?P<speaker>[^:\n]{1,80}?)"
            r"(?: ++(?:[Tt]o|an|[aà]|para) ++[^:\n]{1,80}?)? ?:",
            rf"[\[(]?(?P<time>{TIME})[\])]?[\s-]+\**{SPEAKER}\** ?(?:[:：]|\Z)\**",
            rf"\**\[?{SPEAKER}\]?\**:?[\s-]+[\[(]?(?P<time>{TIME})[\])]?\**(?: ?[:：](?!\d)|\Z)\**",
            rf"\**{SPEAKER}\** ?(?::(?=[\s*]|\Z)|：)\**(?:\s*[\[(](?P<time>{TIME})[\])])?",
        ),
    )
)
# Labels of fields, mail and logs, which recur as the names of speakers do.
NON_SPEAKERS = {
    *("title", "abstract", "subject", "author", "authors", "date", "id", "text", "body", "source"),
    *("from", "re", "fw", "fwd", "aw", "note", "doi", "url", "error", "warning", "pros", "cons"),
}
TIME_LINE_PATTERN = re.compile(rf"[\[(]?({TIME})[\])]?")
SAMPLE_LENGTH = 100_000
SUBTITLE_HEADER_LENGTH = 10_000
MIN_TURNS = 6
MAX_LABEL_LENGTH = 200
MAX_FIELD_BYTES = 24  # of a name, a date or a number in a record
WRAPPED_LINE_LENGTHS = range(50, 101)
# The minimum fractions of lines that have a label, and of labels that recur: either pair suffices.
MIN_LABEL_FRACTIONS = (2 / 3, 0.5), (1 / 4, 0.9)


def is_transcript(text: str, is_expected: bool = False) -> bool:
    """Return whether `text` has cues, or consists of the turns of recurring speakers.

    If `is_expected`, the turns may be few and their speakers need not recur.
    """
    if _has_cues(text):
        return True
    turns = [turn for turn in _split_labelled_lines(text[:SAMPLE_LENGTH]) if turn.text]
    speaker_counts = Counter(turn.speaker.casefold() for turn in turns if turn.speaker)
    label_count = speaker_counts.total()
    if 5 * sum(speaker_counts[label] for label in NON_SPEAKERS) >= label_count:
        return False
    recurring_counts = [count for count in speaker_counts.values() if count > 1]
    has_dialogue = len(recurring_counts) > 1 or all(turn.time for turn in turns)
    if not is_expected and (label_count < MIN_TURNS or not has_dialogue):
        return False
    if not is_expected and 4 * _count_field_labels(turns) > label_count:
        return False
    line_count = sum(_count_unwrapped_lines(turn.text) for turn in turns)
    recurring_fraction = sum(recurring_counts) / label_count
    return (is_expected and 2 * label_count > line_count) or any(
        label_count >= min_labelled * line_count and recurring_fraction >= min_recurring
        for min_labelled, min_recurring in MIN_LABEL_FRACTIONS
    )


def _count_field_labels(turns: list[Turn]) -> int:
    """Return how many of `turns` have a label that only ever precedes a short value, as "Age:"."""
    speakers = set()
    for turn in turns:
        value = turn.text.partition("\n")[0]
        if turn.time or value[-1] in ".?!。？！" or len(value.encode()) > MAX_FIELD_BYTES:
            speakers.add(turn.speaker)
    return sum(turn.speaker not in speakers for turn in turns if turn.speaker)


def _count_unwrapped_lines(text: str) -> int:
    """Return the number of lines in `text` that do not continue a hard-wrapped sentence."""
    return 1 + sum(
        not (len(previous_line) in WRAPPED_LINE_LENGTHS and line[0].islower())
        for previous_line, line in pairwise(text.split("\n"))
    )


def _has_cues(text: str) -> bool:
    return TIMING_PATTERN.search(text, 0, SUBTITLE_HEADER_LENGTH) is not None


def _parse_label(line: str) -> Turn | None:
    """Return the turn that the stripped `line` starts, or None if it has no label."""
    if ":" in line or "：" in line:
        head = line[:MAX_LABEL_LENGTH].replace("\xa0", " ")
        for pattern in LABEL_PATTERNS:
            if match := pattern.match(head):
                return Turn(match["speaker"], match["time"] or "", line[match.end() :].strip())
    return None


def split_turns(text: str) -> Iterator[Turn]:
    """Yield the cues or turns of `text`. Each line before the first label has no speaker."""
    return _split_cues(text) if _has_cues(text) else _split_labelled_lines(text)


def _split_cues(markup: str) -> Iterator[Turn]:
    """Yield the cues of `markup`. If most start with a label, that gives their speaker."""
    cues = list(iter_cues(markup))
    turns = [None if cue.speaker else _parse_label(cue.text) for cue in cues]
    label_counts = Counter(turn.speaker for turn in turns if turn)
    is_labelled = 2 * label_counts.total() > len(cues)
    for cue, turn in zip(cues, turns, strict=True):
        is_speaker = turn and (is_labelled or label_counts[turn.speaker] >= MIN_TURNS)
        yield turn._replace(time=cue.time) if turn and is_speaker else cue


def _split_labelled_lines(text: str) -> Iterator[Turn]:
    """Yield the turns of `text`, each from its label to the next."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    labels = list(map(_parse_label, lines))
    label_counts = Counter(label.speaker for label in labels if label)
    is_timed = 2 * sum(bool(label.time) for label in labels if label) > label_counts.total()

    def is_label(label: Turn) -> bool:
        """Return False for the start of a sentence that has a colon or ends with a time."""
        if is_timed:
            return bool(label.time)
        *first_words, last_word = label.speaker.partition("(")[0].split() or [""]
        is_phrase = bool(first_words) and last_word.islower()
        return label_counts[label.speaker] > 1 or not is_phrase

    labels = [label if label and is_label(label) else None for label in labels]
    turns: list[tuple[str, str, list[str]]] = []
    preceding_time = ""
    for line, (label, next_label) in zip(lines, pairwise([*labels, None]), strict=True):
        if label:
            turns.append((label.speaker, label.time or preceding_time, [label.text]))
            preceding_time = ""
        elif next_label and not next_label.time and (match := TIME_LINE_PATTERN.fullmatch(line)):
            preceding_time = match[1]
        elif is_timed and (match := TIME_LINE_PATTERN.match(line)) and line[match.end() :]:
            turns.append(("", match[1], [line[match.end() :]]))  # its speaker has no known form
        elif turns and any(turns[-1][:2]):
            turns[-1][2].append(line)
        else:
            turns.append(("", "", [line]))
    for speaker, time, turn_lines in turns:
        yield Turn(speaker, time, "\n".join(turn_lines).strip())


def extract_subtitle_text(markup: str) -> str:
    """Return what is said in the subtitles `markup`, or all of `markup` if it has no cues."""
    return "\n".join(cue.text for cue in _split_cues(markup)) if _has_cues(markup) else markup
