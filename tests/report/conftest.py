"""Fixtures of the browser tests: the browsers, and the runs whose reports they share."""

import numpy as np
import pytest
from browsing import XSS_PAYLOAD, Page, start_chromium, start_firefox
from planted import generate_texts, make_topic_words

from support import (
    generate_documents,
    read_csv,
    run_docprism,
    run_snakemake,
    write_csv,
    write_document_directory,
)

SEARCH_TEXTS = [
    "Our CAFÉ can’t open",
    "the cafe\u0301 can't close",
    "Exchange\nrate of the Straße",
    "a rate of exchange, and an idea",
    "my ID, in 東京都",
    "=1+1, said the cafeteria",
    XSS_PAYLOAD,
    "exchange rates, and a top-up of 20",
    "I cant top up",
    "a topup is not working",
]


def generate_ticket_rows():
    """Return CSV rows with 4 groups, 24 topics and 48 subtopics, plus cross-topic noise."""
    rng = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aiou"]
    terms = iter(
        rng.permutation([f"{first}{second}k" for first in syllables for second in syllables])
    )
    groups, topics, subtopics = (
        [[next(terms) for _ in range(8)] for _ in range(count)] for count in (4, 24, 48)
    )
    rows = []
    for index in range(1440):
        mixture = (
            (groups[index % 4], 5),
            (topics[index % 24], 14),
            (subtopics[index % 48], 6),
            (topics[index % 23], index % 9),
        )
        text = " ".join(
            term for vocabulary, count in mixture for term in rng.choice(vocabulary, count)
        )
        if index < len(SEARCH_TEXTS):
            text = f"{SEARCH_TEXTS[index]} {' '.join([text] * 4)} lastword"
        date = f"2024-{rng.integers(1, 7):02}-01"
        company = f"Firm {index % 211}" if index // 24 % 2 else "Acme"
        if company == "Acme" and index % 24 == 0:  # one topic grows, for one company
            date = "2024-06-01"
        rows.append([f"t{index}", text, date, rng.choice(["north", "south", XSS_PAYLOAD]), company])
    rows[6][0], rows[20][0] = XSS_PAYLOAD, "20"
    carried = ["2024-01-01", "north", "Acme"]
    return [*rows, ["blank", "", *carried], ["alien", "xyzzy", *carried]]


@pytest.fixture(scope="session")
def ticket_results(tmp_path_factory):
    """The results directory of a run on the generated tickets."""
    directory = tmp_path_factory.mktemp("tickets")
    header = ["id", "text", "date", "region", "company"]
    path = write_csv(directory / "tickets.csv", header, generate_ticket_rows())
    collections = {"tickets": {"path": path, "carry": header[2:]}}
    run_snakemake(directory, {"collections": collections, "clusters": 24, "embeddings": "none"})
    return directory / "results"


@pytest.fixture(scope="session")
def tickets(ticket_results):
    """Each ticket's input row, joined with its assignment."""
    inputs = read_csv(ticket_results.parent / "tickets.csv")
    assignments = read_csv(ticket_results / "tickets/assignments.csv")
    return [assignment | row for row, assignment in zip(inputs, assignments, strict=True)]


@pytest.fixture(scope="session")
def survey_columns():
    """Answers with up to three of eight topics: "e" lowers the rating, and "b" starts in July."""
    rng, rows = np.random.default_rng(0), []
    for index in range(480):
        month = index % 12 + 1
        candidates = list("abcdefgh" if month > 6 else "acdefgh")
        topics = rng.choice(candidates, rng.integers(1, 4), replace=False).tolist()
        vocabularies = (
            make_topic_words(topic, 6) + make_topic_words(topic + rng.choice(["x", "y"]), 3)
            for topic in topics
        )
        sentences = [
            generate_texts(rng, 1, words, length=(8, 13))[0].capitalize() for words in vocabularies
        ]
        prefix = {0: "\N{GRINNING FACE}" * 3, 1: XSS_PAYLOAD}.get(index % 5, "")
        text = f"{prefix} {'. '.join(sentences)}.".lstrip()
        text += " Cw0 cw1 cw2 cw3 cw4 cw5." if index % 40 == 7 else ""  # copies of one passage
        text += " Thanks." if index % 7 == 0 else ""
        rating = int(rng.integers(3, 6)) - 2 * ("e" in topics)
        code = "|".join(f"Theme {topic}" for topic in topics) if index % 7 < 2 else ""
        rows.append([f"s{index}", text, rating, f"2024-{month:02}-15", f"w{index // 12 % 3}", code])
    rows.append(["blank", "", 3, "2024-01-15", "w0", ""])
    header = "id", "text", "rating", "date", "ward", "code"
    return dict(zip(header, map(list, zip(*rows, strict=True)), strict=True))


@pytest.fixture(scope="session")
def survey_results(tmp_path_factory, survey_columns):
    """The results directory of a run on the passages of the generated answers."""
    directory = tmp_path_factory.mktemp("survey")
    rows = zip(*survey_columns.values(), strict=True)
    write_csv(directory / "survey.csv", list(survey_columns), rows)
    options = (
        "--text text --text-unit passage --carry rating --carry date --carry ward --period month "
        "--example-column code --compare-at 2024-07-01 "
        "--discover-clusters false --embeddings none"
    )
    run_docprism("run", "survey.csv", *options.split(), cwd=directory)
    return directory / "docprism-out/results"


@pytest.fixture(scope="session")
def study_results(tmp_path_factory):
    """The results directory of a grid study on four collections of different input types."""
    directory = tmp_path_factory.mktemp("study")
    labeled_rows = [[f"{XSS_PAYLOAD}{label}", text] for label, text in generate_documents(120)]
    edges = [
        [f"{XSS_PAYLOAD}{term}", index]
        for index, (_, text) in enumerate(generate_documents(60))
        for term in text.split()
    ]
    edges_path = write_csv(directory / "e.csv", "ab", edges)
    write_document_directory(directory / "files", generate_documents(30))
    (directory / "files/<img src=x onerror=window.ran=1>.png").touch()
    collections = {
        "table": {"path": write_csv(directory / "t.csv", ["label", "text"], labeled_rows)},
        "files": {"path": "files"},
        "edges": {"path": edges_path, "rows": "a", "columns": "b"},
        "child": {"from": {"collection": "table", "clusters": [1, 2]}},
    }
    grid = {"methods": ["lsa", "ica"], "dims": [3, 5], "clusters": [2, 3], "seeds": 2, "repeats": 2}
    config = {"collections": collections, "topics": {"axes": [3]}, "embeddings": "none"}
    run_snakemake(directory, config | grid, "--cores", "2")
    return directory / "results"


@pytest.fixture(
    scope="session", params=[start_chromium, start_firefox], ids=["chromium", "firefox"]
)
def browser(request, tmp_path_factory):
    """A Page in each browser."""
    download_directory = tmp_path_factory.mktemp("downloads")
    with request.param(download_directory) as driver:
        yield Page(driver, download_directory)


@pytest.fixture
def open_report(browser):
    """A function that opens a report. Teardown asserts no errors, requests or injected markup."""
    yield lambda directory, fragment="", **viewport: browser.open(
        f"{(directory / 'report.html').as_uri()}#{fragment}", **viewport
    )
    request_count = "performance.getEntriesByType('resource').length"
    side_effects = browser.run(f"return [window.ran, document.images.length, {request_count}]")
    browser.run("localStorage.clear()")
    messages = browser.log.copy()
    browser.log.clear()
    assert (messages, side_effects) == ([], [None, 0, 0])
