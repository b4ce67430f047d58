"""Names for clusters of very short texts."""

import numpy as np
import pyarrow as pa
import pytest

from docprism.analysis.naming.short_texts import detect_short_texts, list_short_text_names


def get_best_name(copy_counts, children=None):
    counts = list(copy_counts.values())
    children = children or [0] * len(counts)
    return list_short_text_names(list(copy_counts), counts, children, sum(counts)).names[0]


@pytest.mark.parametrize(
    ("copy_counts", "expected"),
    [
        ({"nurse": 1, "surgeon": 1, "taxi driver": 1, "vet": 1}, "nurse, surgeon & taxi driver"),
        ({"fees": 2, "cheap": 5, "Cheap!": 4, "price": 4, "cost": 3}, "cheap, price & cost"),
        ({"slow": 1, "far too slow": 30}, "far too slow"),
        ({"wifi": 3, "Wi-Fi": 2, "router": 2}, "wifi & router"),
        ({"😡😡👎🏽": 1, "😡": 2, "👎🏽": 2}, "😡 & 👎🏽"),
    ],
)
def test_name_lists_most_frequent_and_then_most_typical_texts(copy_counts, expected):
    assert get_best_name(copy_counts) == expected


def test_group_name_takes_a_text_from_each_child():
    assert get_best_name({"cheap": 90, "cost": 5, "slow": 2}, [0, 0, 1]) == "cheap & slow"


@pytest.mark.parametrize(
    ("text", "copy_count", "expected"),
    [
        *((text, 1, True) for text in ("X-ray technician.", "can't say", "😡 😡 👎", "出租司机")),
        *(
            (text, 2, False)
            for text in ("Jane Roe called", "jane@roe", "555 0100", "请给张三回电话")
        ),
        ("far too slow", 3, True),
        ("it is far too slow now", 30, False),
    ],
)
def test_rare_text_is_quotable_only_if_it_is_one_or_two_words(text, copy_count, expected):
    assert detect_short_texts(pa.array([text]), np.array([copy_count])).tolist() == [expected]
