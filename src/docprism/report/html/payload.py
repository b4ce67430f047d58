"""The compressed, size-limited payload of documents that is embedded in the report."""

import base64
import gzip
import json
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import Record
from docprism.pipeline.document_sample import get_max_text_length
from docprism.pipeline.report_rows import FACET_PREFIX, POOLED_PREFIX

# Totals over all collections. The first bounds load and search time, the second the file size.
MAX_TEXT_BYTES = 24_000_000
MAX_PAYLOAD_BYTES = 18_000_000
MAX_PASSAGES = 300_000  # bounds the time to count mentions
# Texts are truncated to the first of these character counts at which they all fit.
TRUNCATION_LENGTHS = 1_000_000, 100_000, 50_000, 20_000, 10_000, 5000, 3000, 2000


class DocumentPayload(NamedTuple):
    """The documents that are embedded in the page, and how they were limited."""

    data: str  # columns as JSON, gzipped and base64-encoded
    document_count: int
    max_text_length: int
    truncated_count: int  # the number of texts that reach `max_text_length`


def build_document_payload(rows: pa.Table, size_fraction: float) -> DocumentPayload:
    """Return the payload of the leading `rows` that fit in `size_fraction` of the size limits."""
    if "passages" in rows.column_names:
        passage_totals = np.cumsum(pc.list_value_length(rows["passages"]).to_numpy())
        rows = rows[: int(np.searchsorted(passage_totals, size_fraction * MAX_PASSAGES, "right"))]
    texts = rows["text"].cast(pa.large_string())
    lengths = pc.utf8_length(texts).fill_null(0).to_numpy()
    byte_counts = pc.binary_length(texts).fill_null(0).to_numpy()
    for candidate_length in TRUNCATION_LENGTHS:
        max_length = min(candidate_length, get_max_text_length(lengths))  # the sample's truncation
        total_bytes = np.cumsum(byte_counts * np.minimum(1, max_length / np.maximum(lengths, 1)))
        row_count = int(np.searchsorted(total_bytes, size_fraction * MAX_TEXT_BYTES, side="right"))
        if row_count == len(rows):
            break
    while True:
        truncated_rows = np.flatnonzero(lengths[:row_count] >= max_length).tolist()
        texts = texts[:row_count]
        prefixes = pc.utf8_slice_codeunits(texts, 0, max_length) if truncated_rows else texts
        columns = _build_columns(rows[:row_count])
        columns |= {"text": prefixes.fill_null("").to_pylist(), "truncated": truncated_rows}
        content = json.dumps(columns, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
        data = base64.b64encode(gzip.compress(content.encode(), compresslevel=1, mtime=0)).decode()
        if len(data) <= size_fraction * MAX_PAYLOAD_BYTES or not row_count:
            return DocumentPayload(data, row_count, max_length, len(truncated_rows))
        # Long ids or incompressible texts exceeded the limit, so retry with fewer rows.
        row_count = int(0.95 * row_count * size_fraction * MAX_PAYLOAD_BYTES / len(data))


def _build_columns(rows: pa.Table) -> Record:
    """Return the columns of `rows` as lists, except the text. A name equal to its id is None."""
    columns = {name: rows[name].to_pylist() for name in ("id", "subcluster", "outlier", "content")}
    columns["name"] = pc.if_else(pc.equal(rows["name"], rows["id"]), None, rows["name"]).to_pylist()
    for name in "cluster", "second":
        columns[name] = rows[name].fill_null(0).to_pylist()
    for name in "probability", "typicality", "x", "y":
        columns[name] = np.nan_to_num(rows[name].cast(pa.float64()).to_numpy()).round(4).tolist()
    columns["facets"] = {
        name.removeprefix(FACET_PREFIX): rows[name].fill_null(-1).to_pylist()
        for name in rows.column_names
        if name.startswith(FACET_PREFIX)
    }
    columns["pooled"] = {
        name.removeprefix(POOLED_PREFIX): rows[name].to_pylist()
        for name in rows.column_names
        if name.startswith(POOLED_PREFIX)
    }
    columns["similar"] = [
        [index for index in indices if 0 <= index < len(rows)]
        for indices in rows["similar"].to_pylist()
    ]
    if "passages" in rows.column_names:
        columns["passages"] = _build_passage_columns(rows)
    return columns


def _build_passage_columns(rows: pa.Table) -> Record:
    """Return the passages of `rows` as flat lists, with their `count` for each row.

    `unlocated` has [row, cluster, subcluster] for each mention that no passage accounts for.
    """
    passages, mentions = (_flatten_lists(rows[name]) for name in ("passages", "mentions"))
    unlocated = mentions.join(passages, ["row", "cluster"], join_type="left anti")
    unlocated = unlocated.sort_by([("row", "ascending"), ("cluster", "ascending")])
    return {name: passages[name].to_pylist() for name in ("start", "subcluster", "content")} | {
        "count": pc.list_value_length(rows["passages"]).to_pylist(),
        "length": pc.subtract(passages["end"], passages["start"]).to_pylist(),
        "cluster": passages["cluster"].fill_null(0).to_pylist(),
        "probability": passages["probability"].to_numpy().astype(float).round(4).tolist(),
        "examples": np.flatnonzero(rows["example"].to_numpy()).tolist(),
        "unlocated": [[x["row"], x["cluster"], x["subcluster"]] for x in unlocated.to_pylist()],
    }


def _flatten_lists(lists: pa.ChunkedArray) -> pa.Table:
    """Return a table of the structs in `lists`, with the index of each one's list as `row`."""
    array = lists.combine_chunks()
    parents = np.repeat(np.arange(len(array)), pc.list_value_length(array).to_numpy())
    return pa.Table.from_struct_array(array.flatten()).append_column("row", pa.array(parents))
