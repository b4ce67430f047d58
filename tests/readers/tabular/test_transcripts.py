"""Transcripts, meeting chats and subtitles yield a document for each turn or cue."""

import textwrap

import docx
import pytest

from docprism.config.settings import Source
from docprism.errors import DocprismError
from docprism.readers.shard import Shard
from docprism.readers.source_reader import assemble_corpus, read_chunks, read_corpus
from support import generate_documents

TEXTS = [f"{text}." for _, text in generate_documents(12)]
SPEAKERS = ["Ann Lee", "P2", "Dr. Zoë O'Neil"] * 4
TIMES = [f"00:00:{second:02}" for second in range(12)]
TURN_TEMPLATES = [
    "{speaker}: {text}\n",
    "{speaker}: {text}\n\n",
    "{speaker}:\t{text}\n",
    "{speaker}:\n{text}\n\n",
    "**{speaker}:** {text}\n\n",
    "{speaker}：{text}\n",
    "[{time}] {speaker}: {text}\n",
    "{time}\n{speaker}: {text}\n\n",
    "{speaker} ({time}): {text}\n",
    "{speaker}: [{time}] {text}\n",
    "{speaker}  {time}\n{text}\n\n",
    "[{speaker}] {time}\n{text}\n\n",
    "{time}\t{speaker}:\t{text}\n",
    "{time} {speaker} to Host (Direct Message):\t{text}\n",
    "{time}\t From {speaker} : {text}\n",
    "{time} From {speaker} to Everyone:\n\t{text}\n",
]
CUE_TEMPLATES = [
    (
        "a.vtt",
        "WEBVTT\n\nSTYLE\n::cue {color: red}\n\n",
        "id-{number}\n{time}.000 --> {time}.900 align:start\n<v {speaker}><i>{text}</i></v>\n\n"
        "NOTE a comment\n\n",
    ),
    ("a.vtt", "WEBVTT\n\n", "{time}.000 --> {time}.900\n{speaker}: {text}\n\n"),
    ("a.srt", "", "{number}\n{time},000 --> {time},900\n{{\\an8}}{speaker}:\n{text}\n\n"),
    ("a.srt", "", "{number}\n\n{time},000 --> {time},900\n\n{speaker}:\n\n{text}\n\n"),
    ("a.txt", "", "{number}\n{time},000 --> {time},900\n{speaker}: {text}\n"),
]


def format_turns(template, turn_count=12):
    turns = zip(range(1, turn_count + 1), SPEAKERS, TIMES, TEXTS, strict=False)
    fields = "number", "speaker", "time", "text"
    return "".join(template.format(**dict(zip(fields, turn, strict=True))) for turn in turns)


def read_content(path, content, fitted_source=None, **keys):
    path.write_text(content, encoding="utf-8", newline="\r\n")
    return read_corpus(Source(str(path), **keys), fitted_source)


def get_texts(corpus):
    return corpus.documents["text"].to_pylist()


@pytest.mark.parametrize("template", TURN_TEMPLATES)
def test_speaker_and_time_are_columns(tmp_path, template):
    corpus = read_content(tmp_path / "a.txt", format_turns(template), carry=("speaker", "time"))
    assert get_texts(corpus) == TEXTS
    assert corpus.passthrough_columns["speaker"].to_pylist() == SPEAKERS
    expected_times = TIMES if "{time}" in template else [""] * 12
    assert corpus.passthrough_columns["time"].to_pylist() == expected_times


@pytest.mark.parametrize(("name", "header", "template"), CUE_TEMPLATES)
def test_cues_have_no_times_or_markup(tmp_path, name, header, template):
    content = header + format_turns(template)
    corpus = read_content(tmp_path / name, content, carry=("speaker", "time"))
    assert get_texts(corpus) == TEXTS
    assert corpus.passthrough_columns["speaker"].to_pylist() == SPEAKERS
    assert [time.as_py()[:8] for time in corpus.passthrough_columns["time"]] == TIMES


def test_rolling_captions_are_not_repeated(tmp_path):
    cues = [" \nsalt<00:00.500><c> &amp; sea</c>", "salt &amp; sea\n ", "salt &amp; sea\nrise"]
    content = "WEBVTT\n\n" + "".join(f"00:01.000 --> 00:02.000\n{cue}\n\n" for cue in cues)
    corpus = read_content(tmp_path / "a.vtt", content)
    assert (get_texts(corpus), len(corpus.skipped)) == (["salt & sea", "rise"], 1)


def test_unlabelled_lines_continue_turn_and_heading_is_reported(tmp_path):
    continuation = "The thing is: we left at 10:30\nWe left at 10:30"
    content = f"Focus group 3\n{format_turns(TURN_TEMPLATES[0])}\n{continuation}\n"
    corpus = read_content(tmp_path / "a.txt", content)
    assert get_texts(corpus) == [*TEXTS[:-1], f"{TEXTS[-1]}\n{continuation}"]
    assert corpus.skipped == [("heading 1", "a line above the first turn")]


def test_names_in_any_script_and_no_break_spaces(tmp_path):
    speakers = ["Zoe\u0308\xa0Lee", "अनिता", "王明"] * 4
    content = "".join(f"{name}:\xa0{text}\n" for name, text in zip(speakers, TEXTS, strict=True))
    assert get_texts(read_content(tmp_path / "a.txt", content)) == TEXTS


def test_timed_line_with_unknown_label_starts_a_turn(tmp_path):
    content = format_turns(TURN_TEMPLATES[6]) + "[00:01:00] *Bo* <guest>: late\n"
    assert get_texts(read_content(tmp_path / "a.txt", content)) == [*TEXTS, "*Bo* <guest>: late"]


def test_hard_wrapped_turns_are_joined(tmp_path):
    text = " ".join(TEXTS)
    content = "\n".join(textwrap.fill(f"{speaker}: {text}", 78) for speaker in SPEAKERS)
    corpus = read_content(tmp_path / "a.txt", content)
    assert [turn.split() for turn in get_texts(corpus)] == [text.split()] * 12


@pytest.mark.parametrize(
    "prefixes",
    [
        ["Re: ", "Fwd: "] * 6,
        ["RT @ann: ", "RT @bob: "] * 6,
        [f"Ticket {number}: " for number in range(12)],
        ["Update: "] * 12,
        ["Video: ", "Review: ", *[""] * 10] * 4,
    ],
)
def test_lines_with_other_prefixes_are_no_transcript(tmp_path, prefixes):
    expected = [
        prefix + text.capitalize() for prefix, text in zip(prefixes, TEXTS * 4, strict=False)
    ]
    assert get_texts(read_content(tmp_path / "a.txt", "\n".join(expected))) == expected


def test_records_with_labelled_fields_are_no_transcript(tmp_path):
    content = format_turns("Customer: {speaker}\nStars: {number}\nComplaint: {text}\n\n")
    with pytest.raises(DocprismError, match="multi-line records"):
        read_content(tmp_path / "a.txt", content)


def test_new_file_is_read_as_in_the_fit(tmp_path):
    path, content = tmp_path / "a.txt", format_turns(TURN_TEMPLATES[0])
    assert get_texts(read_content(path, content, format="lines")) == content.splitlines()
    assert get_texts(read_content(path, content, Source("documents.txt"))) == content.splitlines()
    fitted_source = Source("documents.txt")._replace(**read_content(path, content).column_keys)
    short_content = format_turns(TURN_TEMPLATES[0], 2)
    assert get_texts(read_content(path, short_content, fitted_source)) == TEXTS[:2]
    lines = ["late", "Update: still late", "lost"]
    assert get_texts(read_content(path, "\n".join(lines), fitted_source)) == lines


def test_model_of_subtitle_lines_still_reads_lines(tmp_path):
    content, fitted_source = format_turns(CUE_TEMPLATES[1][2]), Source("a.vtt", format="lines")
    expected = list(filter(None, content.splitlines()))
    assert get_texts(read_content(tmp_path / "a.vtt", content, fitted_source)) == expected


def test_sharded_transcript_is_read_once(tmp_path):
    (tmp_path / "a.txt").write_text(format_turns(TURN_TEMPLATES[0]) * 3, encoding="utf-8")
    source = Source(str(tmp_path / "a.txt"))
    shards = [Shard(500, number=number, shard_count=2) for number in (1, 2)]
    chunks = [chunk for shard in shards for chunk in read_chunks(source, None, shard)]
    assert get_texts(assemble_corpus(chunks, source)) == TEXTS * 3


def test_word_document_is_split_into_turns(tmp_path):
    document = docx.Document()
    for line in format_turns(TURN_TEMPLATES[0]).splitlines():
        document.add_paragraph(line)
    document.save(path := str(tmp_path / "a.docx"))
    assert get_texts(read_corpus(Source(path))) == TEXTS
    assert len(read_corpus(Source(path), Source("documents")).documents) == 1


@pytest.mark.parametrize(
    ("suffix", "template"), [("txt", TURN_TEMPLATES[0]), ("srt", CUE_TEMPLATES[2][2])]
)
def test_directory_yields_turns_if_files_are_few_or_on_request(tmp_path, suffix, template):
    def count_documents(fitted_source=None, **keys):
        return len(read_corpus(Source(str(tmp_path), **keys), fitted_source).documents)

    for number in range(10):
        (tmp_path / f"{number}.{suffix}").write_text(format_turns(template), encoding="utf-8")
        if number == 1:
            corpus = read_corpus(Source(str(tmp_path)))
            assert get_texts(corpus) == TEXTS * 2
            assert count_documents(Source("documents")) == 2
    assert count_documents() == 10
    assert count_documents(format="transcript") == count_documents(text=("text",)) == 120
    with pytest.raises(DocprismError, match="set 'format'"):
        count_documents(carry=("speaker",))
    assert count_documents(Source("documents")._replace(**corpus.column_keys)) == 120
    assert "-->" not in get_texts(read_corpus(Source(str(tmp_path))))[0]
