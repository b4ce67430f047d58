"""Proposes themes that a pretrained model lacks: clusters of its outliers, and emerging terms."""

from typing import NamedTuple

import numpy as np

from docprism.analysis.emerging_terms import find_emerging_term_sets
from docprism.analysis.metadata.dates import PARSER_INFO
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.views import EmbeddingTable, EmbeddingView
from docprism.common.arrays import BoolArray, IntArray
from docprism.config.settings import FittingSettings, Recipe, ScalingSettings, WeightingSettings
from docprism.decomposition.term_weighting import IDF_FLOOR
from docprism.errors import DocprismError
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.in_memory import CountedCorpus, fit_counted_corpus
from docprism.pipeline.model_fitting import FeatureExtractors, complete_fit
from docprism.pipeline.params import FinalClusteringParams, ModelParams
from docprism.pipeline.term_counting import Vocabulary

MIN_THEME_SIZE = 5
MIN_INLIER_FRACTION = 0.6
MAX_SHARED_FRACTION = 0.5  # of the documents with emerging terms, in other themes
MAX_LISTED_TERMS = 10
THEME_RECIPE = Recipe("themes", WeightingSettings(), ScalingSettings(), FittingSettings())
THEME_SEED = 0  # fixed, so that an edit finds the themes that the run listed


class Theme(NamedTuple):
    """A proposed cluster. `rows` are distinct documents of the sample, most typical first."""

    name: str
    terms: list[str]
    rows: IntArray


def discover_themes(
    model: ClusterModel, sample: DocumentSample, outliers: BoolArray
) -> list[Theme]:
    """Return the themes of `sample`, largest first. `outliers` marks those of `model` in it."""
    sample = sample.drop_duplicates()
    themes = _cluster_outliers(model, sample, np.flatnonzero(outliers[: len(sample.rows)]))
    for theme in _find_emerging_themes(model, sample):
        fractions = [np.isin(theme.rows, other.rows).mean() for other in themes]
        if sum(fractions) <= MAX_SHARED_FRACTION:
            themes.append(theme)
        elif max(fractions) > MAX_SHARED_FRACTION:  # both searches found it
            same = themes[index := int(np.argmax(fractions))]
            added_rows = theme.rows[~np.isin(theme.rows, same.rows)]
            themes[index] = same._replace(rows=np.append(same.rows, added_rows))
    themes = [theme for theme in themes if len(theme.rows) >= MIN_THEME_SIZE]
    return sorted(themes, key=lambda theme: -sample.copy_counts[theme.rows].sum())


def _cluster_outliers(model: ClusterModel, sample: DocumentSample, rows: IntArray) -> list[Theme]:
    """Return the cohesive clusters among `rows` of `sample`, which are outliers of `model`."""
    if len(rows) < MIN_THEME_SIZE:
        return []
    raw_features = sample.raw_features
    counts, digests = raw_features.counts.select_rows(rows), raw_features.digests[rows]
    embeddings = None if raw_features.embeddings is None else raw_features.embeddings[rows]
    table = None if embeddings is None else EmbeddingTable(digests, embeddings)
    texts = None if sample.texts is None else sample.texts.take(rows)
    vocabulary = Vocabulary(list(raw_features.terms), sample.surface_forms)
    corpus = CountedCorpus(counts, vocabulary, digests, texts, table, {})
    extractors = FeatureExtractors(model.term_view.analyzer, table and EmbeddingView(None, 0), None)
    params = ModelParams(FinalClusteringParams(THEME_RECIPE, True, THEME_SEED), model.source)
    theme_sample = corpus.draw_sample()
    try:
        flat_fit = fit_counted_corpus(corpus, theme_sample, extractors, "auto", params)
    except DocprismError:  # The outliers have no term in common.
        return []
    theme_model = complete_fit(flat_fit, theme_sample, None).model
    prediction = theme_model.predict(corpus.get_raw_features(), table)
    features = theme_model.transform_features(corpus.get_raw_features())
    features = features._replace(embeddings=embeddings)
    detector, themes = model.hierarchy.outlier_detector, list[Theme]()
    for label, cluster in theme_model.hierarchy.clusters.items():
        members: IntArray = np.flatnonzero((prediction.clusters == label) & ~prediction.outliers)
        if detector:  # A theme must be cohesive by the pretrained model's outlier threshold.
            is_inlier = detector.detect_inliers(features.select_rows(members))
            if is_inlier.sum() <= MIN_INLIER_FRACTION * len(is_inlier):
                continue
            members = members[is_inlier]
        members = rows[members[np.argsort(-prediction.probabilities[members], kind="stable")]]
        themes.append(Theme(cluster.name, list(cluster.terms), members))
    return themes


def _find_emerging_themes(model: ClusterModel, sample: DocumentSample) -> list[Theme]:
    """Return the themes of `sample` that consist of terms which are new to `model`.

    Their documents need be no outliers: a review about a pandemic still resembles other reviews.
    """
    view, raw = model.term_view, sample.raw_features
    fitted_count = int(model.hierarchy.compute_cluster_sizes().sum())
    if view.formula != "tfidf" or not fitted_count or not view.terms:
        return []
    # The idf gives each term's fraction of the fitted documents, in steps of one document. A term
    # that the model lacks may have been in one.
    fractions = np.exp(IDF_FLOOR - view.idf)
    step = np.diff(np.unique(fractions.round(9)), prepend=0).min()
    fitted_count = min(fitted_count, round(1 / step))
    fitted_frequencies = dict(zip(view.terms, (fractions * fitted_count).round(), strict=True))
    frequencies = np.array([fitted_frequencies.get(term, 1) for term in raw.terms])
    # A new month or year brings a new word, but no theme.
    is_date = [
        PARSER_INFO.month(form) is not None or not any(map(str.isalpha, form))
        for form in sample.surface_forms
    ]
    frequencies = np.where(is_date, np.inf, frequencies)
    counts, themes = raw.counts.select_terms(slice(None), view.drop_repeats), []
    for columns, rows in find_emerging_term_sets(counts, frequencies, fitted_count):
        terms = [sample.surface_forms[column] for column in columns[:MAX_LISTED_TERMS]]
        term_counts = np.diff(counts[rows][:, columns].indptr)
        rows = rows[np.argsort(-term_counts, kind="stable")]
        themes.append(Theme(" & ".join(terms[:2]), terms, rows))
    return themes
