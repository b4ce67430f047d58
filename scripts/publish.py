"""Publish the final clustering's counts, and the summary of read and skipped inputs."""

from pathlib import Path

from docprism.pipeline.term_counting import summarize_analyzer
from docprism.readers.corpus_summary import get_corpus_digests, summarize_corpus
from docprism.storage import file_io
from docprism.storage.collection_files import read_source
from docprism.storage.count_shards import StoredCounts
from docprism.storage.matrix_tables import write_counts
from docprism.storage.value_files import ValueFile, bind_value_files
from docprism.text.analyzer_fitting import FittedAnalyzer


@bind_value_files
def main(
    source: Path,
    analyzer: ValueFile[FittedAnalyzer | None],
    count_index: Path,
    count_terms: Path,
    count_documents: Path,
    **outputs: Path,
) -> None:
    stored = StoredCounts(count_index)
    shards = map(stored.read_shard, range(len(stored.shard_paths)))
    write_counts(outputs["tf"], shards, (sum(stored.sizes), stored.term_count))
    file_io.copy_file(count_terms, outputs["terms"])
    file_io.copy_file(count_documents, outputs["documents"])
    corpus = read_source(source, ["digest", "duplicate_of"])
    summary = summarize_corpus(
        corpus, stored.term_count, lambda name: read_source(source, [name]).documents[name]
    )
    summary |= summarize_analyzer(
        analyzer.read(),
        get_corpus_digests(corpus),
        file_io.read_metadata(count_terms)["boilerplate"],
    )
    file_io.write_json(outputs["reading"], summary, indent=2)
    file_io.write_csv_rows(outputs["skipped"], ["name", "reason"], corpus.skipped)
