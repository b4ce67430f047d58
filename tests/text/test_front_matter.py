"""Front matter is removed from the terms and the encoder's input, and nothing else is."""

import textwrap

import numpy as np
import pyarrow as pa
import pytest
from planted import embed_texts, generate_texts, make_topic_words

from docprism import DocumentClusterer
from docprism.text.analyzer import Analyzer
from docprism.text.analyzer_fitting import fit_analyzer
from docprism.text.encoder_input import clean_texts_for_encoder
from docprism.text.front_matter import strip_front_matter

ENGLISH = "The colony stores honey in the upper frames before the first frost arrives. " * 5
GERMAN = "Das Volk lagert den Honig vor dem ersten Frost in den oberen Waben des Stocks. " * 5
FRENCH = "La colonie stocke le miel dans les cadres du haut avant les premières gelées. " * 5
CHINESE = "蜂群在第一次霜冻之前，把蜂蜜储存在上层的巢框里。" * 6
AUTHORS = "Ada Brook, Ben Cole, Cy Dunn, Di East, Ed Frost\n"
AFFILIATIONS = "School of Public Life, University of Kelso, 99 Mill Road, Kelso 68351\n" * 4
PAPER = f"Field Review 7 (2021) 306\nWinter Stores of Honey Bees\n{AUTHORS}{AFFILIATIONS}"
LETTER = (
    "Harbour Trust, 14 Quay Street, Aldport 10462\nTel. 0161 555 0199\nFax 0161 555 0198\n" * 3
    + "3 March 2021\nRe: Your Hives\n"
)


def strip_text(text):
    return strip_front_matter(pa.array([text]))[0].as_py()


@pytest.mark.parametrize(
    ("front_matter", "title", "body"),
    [
        (PAPER, "Winter Stores of Honey Bees", ENGLISH),
        (PAPER, "Winter Stores of Honey Bees", textwrap.fill(ENGLISH, 60)),
        (f"How bees store honey\n{AUTHORS}{AFFILIATIONS}", "How bees store honey", ENGLISH),
        (f"Hive Report 2021\n{AUTHORS}{AFFILIATIONS}", "Hive Report 2021", ENGLISH),
        ("Contents\n" + "2.1 Scope of the work ........ 14\n" * 9, "", ENGLISH),
        (
            f"{AUTHORS}{AFFILIATIONS}Received 3 May 2020.\n".replace("\n", " ") + "Abstract. ",
            "",
            ENGLISH,
        ),
        (f"{AUTHORS}" + "Institut für Landbau, Am Markt 3, 24103 Kiel\n" * 6, "", GERMAN),
        (f"{AUTHORS}" + "Institut de la vie rurale, 3 rue du Port, 29200 Brest\n" * 5, "", FRENCH),
        (
            "蜜蜂越冬研究\n张三，李四，王五\n" + "南山大学农学院，南山 100871\n" * 7,
            "蜜蜂越冬研究",
            CHINESE,
        ),
    ],
)
def test_front_matter_is_removed_except_for_the_title(front_matter, title, body):
    actual = strip_text(front_matter + body)
    assert "".join(actual.split()) == "".join((title + body).split())


def test_letter_keeps_its_subject_and_loses_its_addresses():
    actual = strip_text(LETTER + ENGLISH)
    assert "Re: Your Hives" in actual
    assert "0161" not in actual


@pytest.mark.parametrize(
    "text",
    [
        "",
        ENGLISH + PAPER + ENGLISH,
        AUTHORS + ENGLISH,
        PAPER,
        PAPER + ENGLISH[:160],
        ENGLISH.upper() + ENGLISH,
        "the hive is cold\nand the frames are bare\n" * 9 + ENGLISH,
        GERMAN + ENGLISH,
        CHINESE * 2,
    ],
)
def test_text_without_long_front_matter_or_without_body_is_unchanged(text):
    assert strip_text(text) == text


def fit_english_analyzer(texts):
    options = {"stemming": True, "stop_words": None, "extra_stop_words": ()}
    array = pa.array(texts, pa.large_string())
    return fit_analyzer(array, tokenization="standard", language="english", **options).analyzer


def test_front_matter_is_kept_where_it_is_rare():
    assert fit_english_analyzer([PAPER + ENGLISH, GERMAN]).skips_front_matter
    assert not fit_english_analyzer([PAPER + ENGLISH, GERMAN, FRENCH, ENGLISH]).skips_front_matter


def test_stored_analyzer_skips_front_matter_only_if_it_records_that():
    texts = pa.array([PAPER + ENGLISH], pa.large_string())
    record = fit_english_analyzer([PAPER + ENGLISH]).to_record()
    assert "Kelso" not in clean_texts_for_encoder(texts, Analyzer.from_record(record))[0].as_py()
    del record["skip_front_matter"]
    assert clean_texts_for_encoder(texts, Analyzer.from_record(record)) == texts


class RecordingEncoder:
    def __init__(self):
        self.texts = []

    def encode(self, texts):
        self.texts += texts
        return embed_texts(texts)


def test_fit_reads_only_the_body_of_each_document():
    rng, encoder = np.random.default_rng(0), RecordingEncoder()
    names = [word.title() for word in make_topic_words("qu", 200)]
    bodies = [
        f"{text}."
        for topic in "ab"
        for text in generate_texts(rng, 10, make_topic_words(f"zo{topic}", 200), length=(40, 50))
    ]
    texts = [f"{', '.join(rng.choice(names, 45))}\n{body}" for body in bodies]
    clusterer = DocumentClusterer(2, embeddings=encoder, n_jobs=1).fit(texts)
    assert {term[:2] for term in clusterer._fit_state.model.term_view.terms} == {"zo"}
    assert set(bodies) <= set(encoder.texts)
