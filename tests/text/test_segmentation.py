"""Splitting texts into passages."""

from itertools import pairwise

import numpy as np
import pytest

from docprism.text.segmentation import is_courtesy, split_text


def split(text, language_code="en"):
    return [text[start:end] for start, end in split_text(text, language_code)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Lee was late.", "It cost $3.50, sadly!", "Why?"],
        ["the staff were kind", "but the soup was cold", "and nobody came"],
        ["the room was clean.", "the wifi was down"],
        ["Clean, quiet, cheap rooms;", "slow lifts as usual"],
        ['"We waited.', 'We left."', "(It rained.", "It poured.)", "Never again."],
        ["😀 Great view!", "Tiny bed."],
        ["Die Lage ist gut,", "aber das Zimmer war laut."],
        ["Еда была вкусная.", "Официант грубил."],
        ["यह अच्छा है।", "वह बुरा है।"],
        ["هل هو جيد؟", "الغرفة صغيرة."],
    ],
)
def test_short_text_splits_into_sentences_and_clauses(expected):
    assert split(" ".join(expected)) == expected


def test_unspaced_script_splits_at_its_own_punctuation():
    expected = ["服务很好。", "价格太贵了，", "但是菜很好吃！"]
    assert split("".join(expected)) == expected


def test_language_selects_the_abbreviations():
    text = "Es war am 3. Mai geschlossen."
    assert (split(text, "de"), len(split(text, "en"))) == ([text], 2)


def test_list_items_are_passages_but_wrapped_lines_are_not():
    wrapped = "The nurse explained every step of the long procedure to my father\nvery patiently."
    assert split(f"1. Parking\r\n2. Food\n- Beds\n\n{wrapped}") == [
        *("1. Parking", "2. Food", "- Beds", wrapped)
    ]


def test_html_tags_separate_passages_and_are_none():
    text = '<p class="a">Slow <b>wifi</b> here<br /><BR>Costs < 5 euros, or > 9.</p>'
    assert split(text) == ["Slow <b>wifi</b> here", "Costs < 5 euros,", "or > 9."]


def test_text_without_punctuation_is_cut_into_equal_windows():
    assert [len(passage.split()) for passage in split("word " * 100)] == [25] * 4


def test_long_text_splits_into_runs_that_end_with_paragraphs():
    paragraph = " ".join(["The board met, and it approved the budget for the year."] * 12)
    passages = split("\n\n".join([f"Heading\n\n{paragraph}"] * 20))
    assert len(passages) == 40
    assert all(passage.startswith("Heading\n\nThe") for passage in passages[::2])
    assert all(passage.endswith("year.") and len(passage) < 500 for passage in passages)


def test_passages_are_ordered_and_cover_all_but_whitespace():
    rng = np.random.default_rng(0)
    tokens = [*"\n\r\t\x85\u2028\x00 .,;!?\"'()[]»«。好😀", " but ", "Mr. ", "word ", "1. ", "\r\n"]
    for length in rng.integers(0, 60, 300).tolist() + [3000] * 3:
        text = "".join(tokens[index] for index in rng.integers(len(tokens), size=length))
        spans = split_text(text, "en")
        assert all(first[1] <= second[0] for first, second in pairwise(spans))
        assert all(passage and passage == passage.strip() for passage in split(text))
        assert "".join("".join(split(text)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "passage",
    ["Thanks.", "Thank you so much!!", "Hi team,", "That’s all.", "...", "Vielen Dank!", "谢谢。"],
)
def test_thanks_and_greetings_say_nothing(passage):
    assert is_courtesy(passage)


@pytest.mark.parametrize("passage", ["Thanks for the refund.", "No wifi.", "Very kind team.", "👍"])
def test_passage_with_content_is_no_courtesy(passage):
    assert not is_courtesy(passage)
