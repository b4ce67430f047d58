"""End-to-end clustering and naming, in cases where the choice of terms determines the result."""

import random
import re

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import normalized_mutual_info_score as nmi
from stock_texts import COMPLAINTS, TEMPLATES

from docprism import DocumentClusterer
from docprism.errors import DocprismError
from support import TOPICS, generate_documents, run_docprism, write_csv

NAMES = re.findall(r"\w+", "ada ben cleo dev elsa finn gus hana ivo jun kit lena mona nils omar")
CITIES = re.findall(r"\w+", "oslo lima pune bern cork graz turin porto leeds lyon riga")
TOPIC_WORDS = [words.split()[:6] for words in TOPICS.values()]
FOOTERS = [
    "This message is confidential and meant only for the person named above.",
    "Sent from my pocket telephone, so please excuse any typing mistakes.",
    "Acme Limited is registered in England and Wales under company law.",
]


@pytest.fixture(params=["none", pytest.param("auto", marks=pytest.mark.encoder)])
def fit_clusterer(request):
    """A function that fits a DocumentClusterer, without or with embeddings."""

    def fit_with_embeddings(texts, k=3, **options):
        return DocumentClusterer(k, embeddings=request.param, n_jobs=1, **options).fit(texts)

    return fit_with_embeddings


def make_corpus(make_text, count=150, k=3):
    """Return `count` texts and their topics. Text i is `make_text(i % k, rng)`."""
    rng = random.Random(count)
    return [make_text(index % k, rng) for index in range(count)], np.arange(count) % k


def sample_person(rng):
    return f"{rng.choice(NAMES)}, {rng.choice(CITIES)}"


def sample_words(topic, rng, count=2):
    return " ".join(rng.sample(TOPIC_WORDS[topic], count))


def get_topic_names(model, topics):
    """Return the name of the majority cluster of each distinct value of `topics`."""
    names = model.clusters_["name"].to_pylist()
    labels_by_topic = [model.labels_[topics == topic] for topic in np.unique(topics)]
    return [names[np.bincount(labels).argmax()] for labels in labels_by_topic]


SCENARIOS = {
    "stock sentences": lambda topic, rng: f"{COMPLAINTS[topic]}\n{sample_person(rng)}",
    "in a form": lambda topic, rng: (
        f"Name: {sample_person(rng)}\nOrder: {rng.randrange(10**6)}\n"
        f"Text: {COMPLAINTS[topic]}\n{FOOTERS[0]}"
    ),
    "beside many fields": lambda topic, rng: (
        f"{COMPLAINTS[topic]} {' '.join(rng.sample(NAMES, 8))}"
    ),
    "one template": lambda topic, rng: TEMPLATES[0].format(
        sample_words(topic, rng), rng.choice(NAMES)
    ),
    "three templates": lambda topic, rng: rng.choice(TEMPLATES).format(
        sample_words(topic, rng, 4), sample_person(rng)
    ),
    "three footers": lambda topic, rng: f"{sample_words(topic, rng, 3)}\n{rng.choice(FOOTERS)}",
}


@pytest.mark.parametrize("count", [60, 300])
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_repeated_text_counts_only_as_main_content(fit_clusterer, scenario, count):
    texts, topics = make_corpus(SCENARIOS[scenario], count)
    assert nmi(topics, fit_clusterer(texts).labels_) > 0.9


@pytest.mark.parametrize(
    ("template", "codes"),
    [
        ("error {0} {1}", "404 500 403"),
        ("the server returned {0} for {1}", "200 400 500"),
        ("{0} engineer {1} {0}", "C++ C# B2B B2C COVID-19"),
        ("patch {0} {1}", "CVE-2021-44228 CVE-2014-0160 CVE-2017-0144"),
        ("no {0} signal {1}", "3G 4G 5G"),
    ],
)
def test_identifiers_determine_clusters_and_names(fit_clusterer, template, codes):
    codes = codes.split()
    texts, topics = make_corpus(
        lambda topic, rng: template.format(codes[topic], sample_person(rng)), k=len(codes)
    )
    model = fit_clusterer(texts, len(codes))
    assert nmi(topics, model.labels_) > 0.95
    for code, name in zip(codes, get_topic_names(model, topics), strict=True):
        assert code in name.split()


def test_noise_dates_and_amounts_do_not_affect_clusters(fit_clusterer):
    templates = [
        "RT @desk: {} https://t.example/c19suAexD7 on the 1st",
        "{} https://www.example.org/news/story.html?from=social&amp;by=share for $20",
        "&gt; \x1b[31m{}\x1b[0m on 3 March 2024, at 19.99",
        "{}™<br/>",
    ]
    texts, topics = make_corpus(
        lambda topic, rng: rng.choice(templates).format(sample_words(topic, rng, 3)), 60
    )
    model = fit_clusterer(texts)
    assert nmi(topics, model.labels_) == pytest.approx(1)
    for words, name in zip(TOPIC_WORDS, get_topic_names(model, topics), strict=True):
        assert set(re.findall(r"\w+", name)) <= set(words)


def test_detected_language_equals_explicit_language(fit_clusterer):
    nouns = [
        "precio factura cuota pago",
        "envío paquete buzón entrega",
        "clave sesión pantalla red",
    ]
    template = "Pero es que mi {} se quedó sin {} para una {}."
    texts, topics = make_corpus(
        lambda topic, rng: template.format(*rng.sample(nouns[topic].split(), 3)), 45
    )
    detected, expected = fit_clusterer(texts), fit_clusterer(texts, language="spanish")
    assert detected.assignments_ == expected.assignments_
    assert nmi(topics, detected.labels_) == pytest.approx(1)
    assert not {"pero", "que", "mi"} & {*np.concatenate(detected.clusters_["terms"].to_pylist())}


def test_negation_forms_and_names_a_cluster(fit_clusterer):
    def make_review(is_negated, rng):
        noun, adjective = rng.choice(["app", "service", "product"]), rng.choice(["good", "working"])
        negation = rng.choice(["is not", "isn't", "is never"])
        return f"{noun} {negation if is_negated else 'is'} {adjective} {rng.choice(NAMES)}"

    texts, topics = make_corpus(make_review, 200, 2)
    models = [fit_clusterer(texts, 2, random_state=seed) for seed in range(3)]
    model = sorted(models, key=lambda model: nmi(topics, model.labels_))[1]  # the median
    assert nmi(topics, model.labels_) > 0.95
    names = get_topic_names(model, topics)
    assert [bool({"not", "never"} & {*name.split()}) for name in names] == [False, True]


def test_glasgow_stop_words_can_be_topics(fit_clusterer):
    sentences = ["How do I top up?", "It is on fire.", "Call about the bill."]
    texts, topics = make_corpus(lambda topic, rng: f"{sentences[topic]} {sample_person(rng)}")
    model = fit_clusterer(texts)
    assert get_topic_names(model, topics)[:2] == ["top up", "fire"]
    assert model.predict(sentences).tolist() == model.labels_[:3].tolist()


def test_fit_rejects_identical_documents(fit_clusterer):
    with pytest.raises(DocprismError, match="all 100 documents are the same"):
        fit_clusterer(["My card has not arrived yet"] * 100)


@pytest.mark.filterwarnings("ignore:these documents")
def test_labels_are_independent_of_document_order(fit_clusterer):
    """The texts have no topics, so any dependence on order would change labels."""
    texts, _ = make_corpus(lambda _, rng: " ".join(rng.choices(NAMES + CITIES, k=8)), 90)
    expected = fit_clusterer(texts).labels_.tolist()
    assert fit_clusterer(texts[::-1]).labels_.tolist()[::-1] == expected


@pytest.mark.parametrize("placeholder", [None, "", "[No abstract available]", "nan"])
def test_clusters_are_independent_of_missing_field(fit_clusterer, placeholder):
    word_lists = [text.split() for _, text in generate_documents(240, focus=0.8)]
    missing_mask = np.random.default_rng(0).random(len(word_lists)) < 0.3
    titles = [" ".join(words[:4]) for words in word_lists]
    abstracts = [
        placeholder if is_missing else " ".join(words[4:])
        for words, is_missing in zip(word_lists, missing_mask, strict=True)
    ]
    table = pa.table({"Title": titles, "Abstract": abstracts})
    labels = fit_clusterer(table, 4, text=["Title", "Abstract"]).labels_
    assert nmi(missing_mask, labels) < 0.05


@pytest.mark.long
def test_summary_and_report_quote_boilerplate(tmp_path):
    texts, _ = make_corpus(
        lambda topic, rng: f"{sample_words(topic, rng, 6)} {sample_person(rng)}\n{FOOTERS[2]}",
        60,
    )
    source = write_csv(tmp_path / "notes.csv", ["text"], [[text] for text in texts])
    summary = run_docprism("run", source, "-k", 3, "--cores", 1, cwd=tmp_path).output
    # Each document has seven counted tokens in its footer, and eight outside it.
    for output in (summary, (tmp_path / "docprism-out/results/report.html").read_text("utf-8")):
        assert "47% of the words were ignored as boilerplate" in output
        assert "acme limited is registered in england and wales" in output
