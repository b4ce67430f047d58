"""The parts of a stored model that preprocess input: read options, analyzer and encoder.

The early steps of a run need only this, and so need not depend on the code that predicts.
"""

from pathlib import Path

from docprism.cluster.model.bloom_filter import BloomFilter
from docprism.cluster.model.views import EmbeddingBudget, EmbeddingView
from docprism.common.arrays import Record
from docprism.config.settings import Source
from docprism.embedding.identity import EncoderIdentity
from docprism.errors import DocprismError
from docprism.pipeline.params import FileParams
from docprism.storage.file_io import is_docprism_parquet, read_metadata
from docprism.storage.format_1_migration import migrate_model_fields
from docprism.storage.serialization import read_value
from docprism.text.analyzer import Analyzer


def read_model_fields(path: Path) -> Record:
    """Return the fields of the model in `path`, migrated to the current format."""
    is_foreign = path.is_file() and path.suffix != ".parquet" and not is_docprism_parquet(path)
    metadata = {} if is_foreign else read_metadata(path)
    if metadata.get("format_version") == 1 and "mixture" in metadata:
        return migrate_model_fields(path)
    if metadata.get("kind") != "model":
        raise DocprismError(f"{path} is not a model. Give results/COLLECTION, or its model file.")
    return read_value(path, Record)


def deserialize_analyzer(record: Record | None) -> Analyzer | None:
    """Return the analyzer in `record`, or None for a model of a matrix."""
    return Analyzer.from_record(record) if record else None


def serialize_embedding_view(view: EmbeddingView) -> Record:
    """Return the record of `view`. Only a model that was fitted above its budget has "budget"."""
    record: Record = {
        "encoder": view.encoder and _serialize_encoder(view.encoder),
        "weight": view.weight,
        "last_digest": view.max_digest,
    }
    if not view.requires_terms:
        record["without_terms"] = True
    if budget := view.budget:
        record["budget"] = {"tokens": budget.max_tokens, "fitted": budget.fitted_digests.bits}
    return record


def deserialize_embedding_view(record: Record | None) -> EmbeddingView | None:
    """Return the view in `record`, or None for a model without embeddings."""
    if record is None:
        return None
    return EmbeddingView(
        encoder=record["encoder"] and _deserialize_encoder(record["encoder"]),
        weight=record["weight"],
        max_digest=record["last_digest"],
        budget=_deserialize_budget(record["budget"]) if "budget" in record else None,
        requires_terms="without_terms" not in record,
    )


def _deserialize_budget(record: Record) -> EmbeddingBudget:
    return EmbeddingBudget(
        max_tokens=record["tokens"], fitted_digests=BloomFilter(bits=record["fitted"])
    )


def _serialize_encoder(encoder: EncoderIdentity) -> Record:
    return {
        "name": encoder.name,
        "digest": encoder.digest,
        "tokens": encoder.max_tokens,
        "revision": encoder.revision,
    }


def _deserialize_encoder(record: Record) -> EncoderIdentity:
    return EncoderIdentity(
        name=record["name"],
        digest=record["digest"],
        max_tokens=record["tokens"],
        revision=record["revision"],
    )


def serialize_source(source: Source) -> Record:
    """Return the options that read files like `source`. Of its path, only the suffix is stored."""
    return {
        "language": source.language,
        "format": source.format,
        "encoding": source.encoding,
        "delimiter": source.delimiter,
        "quote": source.quote,
        "header": source.header,
        "sheet": source.sheet,
        "text": source.text,
        "id": source.id,
        "rows": source.rows,
        "columns": source.columns,
        "values": source.values,
        "path": "documents" + Path(source.path).suffix,
    } | ({"text_unit": source.text_unit} if source.text_unit == "passage" else {})


def deserialize_source(record: Record) -> Source:
    """Return the read options in `record`."""
    return Source(
        language=record["language"],
        format=record["format"],
        encoding=record["encoding"],
        delimiter=record["delimiter"],
        quote=record["quote"],
        header=record["header"],
        sheet=record["sheet"],
        text=record["text"],
        id=record["id"],
        rows=record["rows"],
        columns=record["columns"],
        values=record["values"],
        path=record["path"],
        text_unit=record.get("text_unit", "document"),
    )


def read_model_source(model: FileParams | None) -> Source | None:
    """Return the read options that `model` was fitted with, or None if `model` is None."""
    return deserialize_source(read_model_fields(Path(model.path))["source"]) if model else None


def read_model_analyzer(path: Path) -> Analyzer | None:
    """Return the analyzer of the model in `path`, or None if it was fitted on a matrix."""
    return deserialize_analyzer(read_model_fields(path)["words"]["analyser"])


def read_model_embedding_view(path: Path) -> EmbeddingView | None:
    """Return the embedding view of the model in `path`, if it has one."""
    return deserialize_embedding_view(read_model_fields(path)["meaning"])
