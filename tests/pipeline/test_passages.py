"""Several clusters in one document, on planted mixtures, through the estimator."""

import numpy as np
import pandas as pd
import pytest
from planted import embed_texts, generate_mixtures, generate_texts, make_topic_words
from python_calamine import CalamineWorkbook

import docprism
from docprism import DocumentClusterer
from docprism.cluster.model import aggregation

THEMES = "abcd"
TEXTS, HAS_THEME = generate_mixtures(np.random.default_rng(0), 240, THEMES)
NOISE = np.random.default_rng(1).normal(size=len(TEXTS))
FRAME = pd.DataFrame({"text": TEXTS, "rating": 2 * HAS_THEME[:, 0] - HAS_THEME[:, 1] + NOISE / 2})
CATEGORIES = [{"name": theme, "keywords": make_topic_words(theme)[:4]} for theme in THEMES]
SENTENCES = {theme: " ".join(make_topic_words(theme)[:6]).capitalize() + "." for theme in THEMES}


class Encoder:
    def encode(self, texts):
        return embed_texts([text.lower().replace(".", "").replace(",", "") for text in texts])


def fit(documents=TEXTS, examples=None, embeddings="none", **params):
    params = {"text_unit": "passage", "embeddings": embeddings, "n_jobs": 1} | params
    return DocumentClusterer(**params).fit(documents, examples=examples)


def get_mentions(model, table=None):
    """Return the (documents, labels) mask of the memberships `table`, by default the fit's."""
    table = model.table("memberships") if table is None else table
    rows = np.array(table["id"], int) - 1
    mentions = np.zeros((rows.max() + 1, len(model.get_feature_names_out())), bool)
    mentions[rows, table["label"].to_numpy()] = True
    return mentions


def get_theme_labels(model):
    return model.predict(list(SENTENCES.values()))


def read_sheets(model, path, **options):
    model.write_workbook(path, **options)
    workbook = CalamineWorkbook.from_path(path)
    return {
        name: workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        for name in workbook.sheet_names
    }


@pytest.fixture(scope="module")
def model():
    return fit(FRAME, text="text", carry="rating")


def test_planted_mixtures_are_recovered_and_sizes_count_documents(model):
    labels = get_theme_labels(model)
    assert np.array_equal(get_mentions(model)[:, labels], HAS_THEME)
    clusters = model.clusters_.to_pandas().set_index("label").loc[labels]
    assert clusters["size"].tolist() == HAS_THEME.sum(axis=0).tolist()
    assert np.allclose(clusters["share"], HAS_THEME.mean(axis=0), atol=1e-4)


def test_weights_are_fractions_of_characters_and_give_the_main_cluster(model):
    passages = model.table("passages").to_pandas()
    assert [TEXTS[0][row.start : row.end] for row in passages[passages.id == "1"].itertuples()] == [
        f"{sentence.strip()}." for sentence in TEXTS[0].split(".")[:-1]
    ]
    lengths = (passages.end - passages.start).groupby([passages.id, passages.label]).sum()
    weights = model.table("memberships").to_pandas().set_index(["id", "label"])["weight"]
    assert np.allclose(weights.sort_index(), lengths / lengths.groupby("id").sum(), atol=1e-5)
    assert np.allclose(weights.groupby("id").sum(), 1, rtol=0, atol=1e-12)
    assert np.array_equal(model.predict_proba(TEXTS).argmax(axis=1), model.labels_)
    assert np.array_equal(weights.reset_index().drop_duplicates("id").label, model.labels_)


def test_result_is_independent_of_the_other_documents(model, monkeypatch):
    monkeypatch.setattr(aggregation, "BLOCK_DOCUMENT_COUNT", 7)
    table = model.assign(TEXTS[::-1], table="memberships")
    assert np.array_equal(get_mentions(model, table)[::-1], get_mentions(model))


def test_passage_that_says_nothing_is_no_mention(model):
    texts = [f"Hi team. {SENTENCES['a']} Thanks.", "Thank you!", "", f"{SENTENCES['b']} " * 3]
    first, second = get_theme_labels(model)[:2]
    assert model.assign(texts, table="passages")["label"].to_pylist() == [
        *(-1, first, -1, -1, second, second, second)
    ]
    assert model.assign(texts, table="memberships")["weight"].to_pylist() == [1, 1]
    assignments = model.assign(texts)
    assert assignments["label"].to_pylist() == [first, -1, -1, second]
    assert not any(assignments["outlier"].to_pylist())
    assert np.allclose(model.predict_proba(["", "Thanks"]), 1 / 4)


def test_planted_drivers_are_recovered_with_contrasting_passages(model):
    labels = get_theme_labels(model)
    drivers = model.table("drivers").to_pandas().set_index("label").loc[labels]
    assert ((drivers.ci_low < [2, -1, 0, 0]) & (drivers.ci_high > [2, -1, 0, 0])).all()
    assert drivers["difference"].fillna("").tolist() == ["higher", "lower", "", ""]
    quotations = model.table("quotations").to_pandas().query(f"label == {labels[2]}")
    assert quotations.kind.value_counts().to_dict() == {"typical": 10, "high": 3, "low": 3}
    assert all(row.text in TEXTS[int(row.id) - 1] for row in quotations.itertuples())
    assert quotations.text.str.startswith("Cw").all()
    ratings = FRAME.rating.to_numpy()[quotations.id.astype(int) - 1]
    assert ratings[quotations.kind == "high"].min() > ratings[quotations.kind == "low"].max()


def test_contrasting_passages_show_what_differs_between_the_ends():
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 6, len(TEXTS))
    tones = np.where(rng.random(len(TEXTS)) < 0.3, np.where(ratings > 3, "kind ", "rude "), "")
    texts = [
        text.replace("Aw", f"{tone.capitalize()}aw")
        for text, tone in zip(TEXTS, tones, strict=True)
    ]
    frame = pd.DataFrame({"text": texts, "rating": ratings})
    quotations = (
        fit(frame, text="text", carry="rating", n_clusters=4).table("quotations").to_pandas()
    )
    counts = pd.crosstab(quotations.kind, quotations.text.str[:4])
    assert counts.loc["high", "Kind"] >= 2 <= counts.loc["low", "Rude"]


def test_workbook_has_mentions_and_quotes_only_if_allowed(model, tmp_path):
    sheets = read_sheets(model, tmp_path / "a.xlsx")
    assert np.array_equal([row[1:] for row in sheets["Mentions"][1:]], get_mentions(model))
    assert sheets["Quotations"][1][-1] in " ".join(TEXTS)
    redacted = read_sheets(model, tmp_path / "b.xlsx", quote_documents=False)
    assert redacted["Mentions"] == sheets["Mentions"]
    model.write_report(tmp_path / "report.html", quote_documents=False)
    content = str(redacted) + (tmp_path / "report.html").read_text()
    assert not any(row[-1][:-1] in content for row in sheets["Quotations"][1:])


@pytest.mark.parametrize("embeddings", ["none", Encoder()])
@pytest.mark.parametrize("discover_clusters", [True, False])
def test_categories_take_their_passages_and_no_others(embeddings, discover_clusters):
    model = fit(
        embeddings=embeddings, categories=CATEGORIES[:3], discover_clusters=discover_clusters
    )
    mentions, has_category = get_mentions(model), HAS_THEME[:, :3].any(axis=1)
    assert mentions[:, :3][HAS_THEME[:, :3]].all()
    assert HAS_THEME[has_category, :3][mentions[has_category, :3]].mean() > 0.95
    if discover_clusters:
        assert np.mean(mentions[:, 3:].any(axis=1) == HAS_THEME[:, 3]) > 0.95
    else:
        assert (model.n_clusters_, mentions.any(axis=1).all()) == (3, True)


def test_examples_with_several_categories_teach_meaningless_names(tmp_path):
    names = np.array(["Q1", "Q2", "Q3", "Q4"])
    examples = [names[row].tolist() for row in HAS_THEME[:60]] + [None] * 180
    expected = HAS_THEME.copy()
    expected[0], examples[0] = ~HAS_THEME[0], names[~HAS_THEME[0]].tolist()  # the user's word holds
    model = fit(examples=examples, discover_clusters=False)
    assert np.array_equal(get_mentions(model)[:60], expected[:60])
    assert np.mean(get_mentions(model) == expected) > 0.99
    categories = model.table("categories").to_pandas()
    assert categories.examples.tolist() == expected[:60].sum(axis=0).tolist()
    assert categories.recall.between(0.85, 1).all() and (categories.recall < 1).any()
    model.save(tmp_path / "model.parquet")
    table = docprism.load(tmp_path / "model.parquet").assign(TEXTS, "memberships")
    assert table.equals(model.table("memberships").drop_columns("label"))
    loaded = DocumentClusterer.load(tmp_path / "model.parquet")
    assert loaded.clusters_["size"].equals(model.clusters_["size"])


def test_examples_of_one_category_do_not_give_it_the_other_passages():
    examples = ["Q1" if has_theme else None for has_theme in HAS_THEME[:80, 0]] + [None] * 160
    assert np.mean(get_mentions(fit(examples=examples))[:, 0] == HAS_THEME[:, 0]) > 0.95


def test_whole_documents_warn_of_examples_with_several_categories():
    with pytest.warns(
        UserWarning, match="several categories count only for the first: there are 1"
    ):
        fit(examples=["A|B", "B", "A"] + [None] * 237, text_unit="document")


def test_edits_merge_mentions_and_move_documents_or_passages(tmp_path):
    model = fit(n_clusters=4)
    before, row = get_mentions(model), int(np.argmax(HAS_THEME.sum(axis=1) == 3))
    absent = int(np.argmin(before[row]))
    model.move(row, absent)
    assert np.flatnonzero(get_mentions(model)[row]).tolist() == [absent] == [model.labels_[row]]
    with pytest.raises(ValueError, match="learns from moved passages"):
        model.learn()
    passage = model.undo().table("passages").to_pandas().query(f"id == '{row + 1}'").iloc[1]
    (path := tmp_path / "edits.txt").write_text(f"move {row + 1}@{passage.start}={absent + 1}")
    expected = before.copy()
    expected[row, [passage.label, absent]] = False, True
    assert np.array_equal(get_mentions(model.edit(path)), expected)
    path.write_text(f"move {row + 1}@1=1")
    with pytest.raises(ValueError, match=r"no passage starts at 1 \(they start at: 0, "):
        model.edit(path)
    sizes = model.merge(0, 1).clusters_.to_pandas().set_index("label")["size"]
    assert sizes[0] == expected[:, :2].any(axis=1).sum()


def test_learning_from_a_passage_makes_no_mentions_of_unrelated_ones(tmp_path):
    model = fit(categories=CATEGORIES[:3], discover_clusters=False)
    passages = model.table("passages").to_pandas()
    passage = passages[passages.label == 0].nsmallest(1, "probability").iloc[0]
    (path := tmp_path / "edits.txt").write_text(f"move {passage.id}@{passage.start}=2\nlearn")
    labels = model.edit(path).table("passages")["label"].to_numpy()
    assert labels[passage.name] == 1
    assert np.mean(labels[passages.label < 0] >= 0) < 0.05


def test_stored_model_splits_new_documents_and_compares_document_shares(model, tmp_path):
    model.save(tmp_path / "model.parquet")
    texts, has_theme = generate_mixtures(
        np.random.default_rng(2), 240, THEMES, [0.8, 0.4, 0.4, 0.4]
    )
    later = DocumentClusterer(model=tmp_path / "model.parquet").fit(texts)
    changes = later.table("changes").to_pandas().set_index("label").loc[get_theme_labels(model)]
    assert changes.before.tolist() == HAS_THEME.sum(axis=0).tolist()
    assert changes.after.tolist() == has_theme.sum(axis=0).tolist()
    assert changes.verdict.fillna("").tolist() == ["grew", "", "", ""]


def test_search_ranks_documents_by_their_nearest_passage():
    model = fit(n_clusters=4, embeddings=Encoder())
    results = model.search_documents(SENTENCES["c"], limit=int(HAS_THEME[:, 2].sum()) // 2)
    positions = results["position"].to_numpy()
    assert HAS_THEME[positions, 2].all() and len(set(positions)) == len(positions)
    assert all(text.startswith("Cw") for text in results["text"].to_pylist())
    assert 5 not in model.search_documents(similar_to=5)["position"].to_pylist()
    assert (model.embeddings_.shape, model.coordinates_.shape) == ((240, 256), (240, 2))


def test_passages_are_suggested_only_for_mixed_documents():
    rng = np.random.default_rng(0)
    sentences = [
        generate_texts(rng, 100, make_topic_words(theme), length=(5, 9)) for theme in THEMES
    ]
    coherent = [
        f"{a}. {b}." for rows in sentences for a, b in zip(rows[:50], rows[50:], strict=True)
    ]
    mixed = generate_mixtures(rng, 200, THEMES, 0.6)[0]
    models = [fit(texts, text_unit="document", n_clusters=4) for texts in (mixed, coherent)]
    assert [model._state.overview["suggests_passages"] for model in models] == [True, False]


def test_inputs_without_passages_are_rejected(model):
    with pytest.raises(ValueError, match="passages need texts"), pytest.warns(UserWarning):
        fit(np.eye(20, dtype=int))
    with pytest.raises(ValueError, match="vectors has a row for each document"):
        model.predict(TEXTS, vectors=np.ones((240, 3)))
    with pytest.raises(ValueError, match="needs passages"):
        fit(text_unit="document", n_clusters=2).table("memberships")
    with pytest.raises(ValueError, match="none of its 2 documents has a term"):
        fit(["Thanks.", ""])
