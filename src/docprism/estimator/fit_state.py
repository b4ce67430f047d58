"""The state of a fitted estimator: the in-memory counterpart of a results directory."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from docprism.cluster.model.aggregation import Aggregate, aggregate_units
from docprism.cluster.model.cluster_hierarchy import Prediction
from docprism.cluster.model.cluster_model import PREDICTION_BLOCK_ROWS, ClusterModel, RawFeatures
from docprism.cluster.model.edits import Edit, format_edits
from docprism.cluster.model.views import EncodeFunction
from docprism.common.arrays import Record, SparseMatrix
from docprism.common.document_metadata import DocumentMetadata
from docprism.common.passages import sum_by_document
from docprism.estimator.exceptions import estimator_context
from docprism.estimator.feature_extraction import get_texts
from docprism.pipeline.cluster_description import AssignedCollection, Description, describe_clusters
from docprism.pipeline.document_sample import DocumentSample
from docprism.pipeline.edit_references import resolve_document_digests
from docprism.pipeline.in_memory import CountedCorpus
from docprism.pipeline.mention_tables import build_document_table
from docprism.pipeline.model_builder import ModelBuilder
from docprism.pipeline.model_editing import edit_model
from docprism.pipeline.model_fitting import FitResult, FlatFitResult, complete_fit
from docprism.pipeline.params import DescribeParams, ReportParams
from docprism.pipeline.term_counting import (
    compute_boilerplate_fraction,
    compute_token_totals,
    summarize_analyzer,
)
from docprism.readers.corpus import Corpus
from docprism.readers.corpus_summary import get_corpus_digests, summarize_corpus
from docprism.text.analyzer_fitting import FittedAnalyzer
from docprism.workflow.plan.fingerprints import describe_environment


@dataclass(frozen=True, eq=False, repr=False)
class FitState:
    """A corpus with its fit. `model` is the model of `unedited_fit` after `edits`."""

    corpus: Corpus
    fitted_analyzer: FittedAnalyzer | None
    counted_corpus: CountedCorpus
    sample: DocumentSample
    unedited_fit: FitResult
    describe_params: DescribeParams
    model: ClusterModel
    edits: list[Edit] = field(default_factory=list)

    def complete_state(self) -> "FitState":
        """Return the state with names, levels and outliers, which a flat fit gets on first use."""
        return self._completed_copy or self

    @cached_property
    def _completed_copy(self) -> "FitState | None":
        if not isinstance(self.unedited_fit, FlatFitResult):
            return None
        with estimator_context():
            fit_result = complete_fit(self.unedited_fit, self.sample, None)
            state = replace(self, unedited_fit=fit_result, model=fit_result.model)
            _ = state.prediction  # cached here, on one BLAS thread
        return state

    def replace_edits(self, edits: list[Edit], encode: EncodeFunction | None) -> "FitState":
        """Return a copy in which `edits`, and no others, are applied to the unedited model."""
        edits = resolve_document_digests(edits, self.corpus.documents)
        builder = ModelBuilder(self.unedited_fit.model, self.sample, encode)
        model, edits = edit_model(builder, edits, self.describe_params.is_pretrained)
        return replace(self, model=model, edits=edits)

    @cached_property
    def unit_prediction(self) -> Prediction:
        """The prediction of `model` for the fitted text units."""
        corpus = self.counted_corpus
        return self.model.predict(corpus.get_raw_features(), corpus.vectors)

    @cached_property
    def aggregate(self) -> Aggregate:
        """The clusters that the fitted documents mention."""
        passages = self.counted_corpus.passages
        return aggregate_units(self.model.hierarchy, self.unit_prediction, passages)

    @property
    def prediction(self) -> Prediction:
        """The main cluster of each fitted document."""
        return self.aggregate.documents

    @property
    def passage_weights(self) -> SparseMatrix | None:
        """`Aggregate.passage_weights` of the fitted documents."""
        return self.aggregate.passage_weights

    @cached_property
    def assignments(self) -> pa.Table:
        """The assignment table of the fitted documents."""
        return self.build_table("assignments")

    def build_table(self, name: str) -> pa.Table:
        """Return the table `name`, one of DOCUMENT_TABLES, for the fitted documents."""
        ids, columns = self.corpus.documents["id"], self.corpus.passthrough_columns
        return build_document_table(name, self.model.hierarchy, ids, self.aggregate, columns)

    @cached_property
    def description(self) -> Description:
        """The summary of the clusters, and the report's rows."""
        counts, passages = self.counted_corpus.counts, self.counted_corpus.passages
        lengths = sum_by_document(passages, counts.total.sum(axis=1))
        collection = AssignedCollection(
            self.aggregate,
            DocumentMetadata.from_table(self.corpus.documents, lengths),
            get_corpus_digests(self.corpus),
            self.corpus.passthrough_columns,
        )
        metadata = self.unedited_fit.metadata | {"edits": format_edits(self.edits)}
        prediction = self.unit_prediction.select_rows(self.sample.rows)
        return describe_clusters(
            FitResult(self.model, metadata),
            self.sample,
            prediction,
            collection,
            self.describe_params,
        )

    @property
    def overview(self) -> Record:
        """The summary of the clusters."""
        return self.description.overview

    def iterate_feature_blocks(self) -> Iterator[RawFeatures]:
        """Yield the counts and embeddings of the fitted documents, in blocks of rows."""
        raw_features, table = self.counted_corpus.get_raw_features(), self.counted_corpus.vectors
        for start in range(0, len(raw_features.digests), PREDICTION_BLOCK_ROWS):
            block = raw_features.select_rows(slice(start, start + PREDICTION_BLOCK_ROWS))
            yield block._replace(embeddings=table and table.get_embeddings(block.digests))

    def render_report(self, config: Record, include_text: bool) -> str:
        """Return the HTML report, which shows `config`, and document text if `include_text`."""
        from docprism.report.html.bundle import load_chart_library  # noqa: PLC0415 (slow)
        from docprism.report.html.page import render_page  # noqa: PLC0415
        from docprism.report.run_results import RunResults  # noqa: PLC0415

        name = self.describe_params.collection
        totals = compute_token_totals(self.counted_corpus.counts)
        term_count = len(self.counted_corpus.vocabulary.terms)
        summary = summarize_corpus(self.corpus, term_count)
        summary |= summarize_analyzer(
            self.fitted_analyzer,
            get_corpus_digests(self.corpus),
            compute_boilerplate_fraction([totals]),
        )
        overview, rows = self.description
        evaluation: Record = {
            key: [] for key in ("cells", "comparisons", "findings", "ranking", "notes")
        }
        params = ReportParams({name: None}, include_text, config)
        results = RunResults(
            params,
            evaluation,
            {name: summary},
            {name: overview},
            {name: rows},
            [],
            [],
            describe_environment(),
        )
        return render_page(results, load_chart_library(), from_estimator=True)

    def write_workbook(self, path: Path, include_text: bool) -> None:
        """Write the Excel workbook to `path`, with document text if `include_text`."""
        from docprism.report.excel.passage_sheets import MentionTables  # noqa: PLC0415
        from docprism.report.excel.workbook import write_cluster_workbook  # noqa: PLC0415

        overview, assignments = self.description.overview, self.assignments
        batches, mentions = [(assignments, get_texts(self.corpus))], None
        if self.counted_corpus.passages:
            mentions = MentionTables(assignments["id"], self.build_table("memberships"))
        write_cluster_workbook(path, overview, batches, len(assignments), include_text, mentions)
