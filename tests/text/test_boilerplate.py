"""Repeated text is boilerplate unless it is a document's main content."""

import random

import pyarrow as pa
import pytest
from stock_texts import COMPLAINTS, TEMPLATES

from docprism.text.encoder_input import clean_texts_for_encoder

TOPICS = [
    ["monitor", "battery", "keyboard", "laptop", "charger"],
    ["invoice", "refund", "payment", "receipt", "discount"],
    ["password", "login", "username", "token", "captcha"],
]
NAMES = ["Ada", "Ben", "Cleo", "Dev", "Elsa", "Finn", "Gus", "Hana", "Ivo", "Jun", "Kit", "Lena"]
SURNAMES = [name + "son" for name in NAMES]
CITIES = ["Oslo", "Lima", "Pune", "Bern", "Cork", "Graz", "Turin", "Porto"]


def fill_templates(templates, count=150):
    """Return `count` texts from `templates`, and the pair of topic words in each."""
    rng = random.Random(0)
    word_pairs = [rng.sample(TOPICS[index % 3], 2) for index in range(count)]
    texts = [rng.choice(templates).format(" ".join(pair), rng.choice(NAMES)) for pair in word_pairs]
    return texts, word_pairs


@pytest.mark.parametrize("templates", [TEMPLATES[:1], TEMPLATES, [*TEMPLATES[:1], "{} {}"]])
def test_template_is_removed_except_slots(extract_terms, templates):
    texts, word_pairs = fill_templates(templates)
    for terms, pair in zip(extract_terms(texts), word_pairs, strict=True):
        assert {term.split()[-1] for term in terms} - {name.lower() for name in NAMES} == set(pair)


@pytest.mark.parametrize(
    "template",
    [
        "{complaint}\n{name}, {city}",
        "{complaint} Regards, {name} {surname} ({city})",
        "My name is {name} and I live in {city}. {complaint}",
        "Dear sir or madam, I am writing to you with a complaint. "
        "{complaint} {name}, {city}, #{number}",
    ],
)
def test_stock_sentence_is_retained_as_main_content(extract_terms, template):
    rng = random.Random(0)
    texts = [
        template.format(
            complaint=COMPLAINTS[index % 3],
            name=NAMES[name_index := rng.randrange(len(NAMES))],
            surname=SURNAMES[name_index],
            city=rng.choice(CITIES),
            number=rng.randrange(10**5),
        )
        for index in range(150)
    ]
    for index, terms in enumerate(extract_terms(texts)):
        assert ["parcel", "charged", "reset"][index % 3] in terms


def test_signature_in_some_documents_is_removed(extract_terms):
    rng = random.Random(0)
    signatures = ["\nSent from my pocket telephone", "\nAcme Limited is registered in Wales", ""]
    bodies = [" ".join(rng.choices(TOPICS[index % 3] + CITIES, k=12)) for index in range(60)]
    term_sets = extract_terms([body + rng.choice(signatures) for body in bodies])
    assert not {"pocket", "acme"} & set().union(*term_sets)


def test_empty_field_placeholder_is_removed(extract_terms):
    placeholders = ["nan", "[No abstract available]", "NULL", "N/A"]
    texts = [
        f"Null results on the {city}\n{placeholder}"
        for city, placeholder in zip(CITIES, placeholders, strict=False)
    ]
    term_sets = extract_terms(texts)
    assert term_sets[1] == {"null", "results", "lima"}
    assert [len(terms) for terms in term_sets] == [3] * 4


def test_fit_reports_frequent_boilerplate(fit_texts):
    span_fractions = dict(fit_texts(fill_templates(TEMPLATES[:1])[0]).frequent_boilerplate)
    assert span_fractions["thank you for writing to the help desk your request about"] == 1


@pytest.mark.parametrize("tokenization", ["standard", "paper"])
def test_encoder_input_preserves_remaining_text(fit_texts, tokenization):
    footer = "This e-mail (ref. 12) is meant only for the person named above."
    training_texts = [f"{name} {name}s\n{footer}" for name in NAMES]
    analyzer = fit_texts(training_texts, tokenization=tokenization).analyzer
    expected = {
        f"It's BROKEN, $5!\n{footer}": "It's BROKEN, $5!",
        footer: footer,
        "Caf&eacute;  au\nlait<br>": "Café  au\nlait ",
        "https://example.org/a": "https://example.org/a",
        "": "",
    }
    cleaned = clean_texts_for_encoder(pa.array(list(expected), pa.large_string()), analyzer)
    assert cleaned.to_pylist() == list(expected.values())
