"""Nested values as Parquet: their structure in JSON, and a row for each array's bytes.

A named tuple is stored as its fields, without the name of its class or module. The reader states
the type that it expects, and a file of any other type is reported as damaged.
"""

import json
import math
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, issparse

from docprism.storage.file_io import add_metadata, open_parquet, open_table_writer

MAX_CELL_BYTES = 2**26  # far below what one cell of Parquet can hold
CELLS_PER_ROW_GROUP = 8
STRUCTURE_FIELD = "outline"
SCHEMA = pa.schema({"field": pa.string(), "content": pa.large_binary()})

Value = TypeVar("Value")


def write_value(path: Path, value: object, **metadata: object) -> None:
    """Write `value` and the JSON `metadata` to `path`."""
    write_values(path, [value], **metadata)


def write_values(path: Path, values: Iterable[object], **metadata: object) -> None:
    """Write each of `values` to separate row groups of `path`, so that it can be read alone."""
    starts = [0]
    with open_table_writer(path, SCHEMA, compress=False, **metadata) as writer:
        for table in map(_serialize_value, values):
            writer.write_table(table, CELLS_PER_ROW_GROUP)
            starts.append(starts[-1] + math.ceil(len(table) / CELLS_PER_ROW_GROUP))
        add_metadata(writer, value_starts=starts)


def read_value(path: Path, value_type: type[Value]) -> Value:
    """Return the first value in `path`. Raise CorruptFileError unless it is a `value_type`."""
    return read_values(path, value_type, [0])[0]


def read_values(path: Path, value_type: type[Value], indices: Iterable[int]) -> list[Value]:
    """Return the values at `indices` in `path`, each of which must be a `value_type`."""
    with open_parquet(path) as (file, metadata):
        row_groups = [range(*bounds) for bounds in pairwise(metadata["value_starts"])]
        tables = (file.read_row_groups(row_groups[index], use_threads=False) for index in indices)
        return [_deserialize_value(table, value_type) for table in tables]


def _serialize_value(value: object) -> pa.Table:
    buffers: dict[str, Any] = {}
    buffers[STRUCTURE_FIELD] = json.dumps(_encode_node(value, "", buffers)).encode()
    fields, cells = [], []
    for field, content in buffers.items():
        buffer = pa.py_buffer(content)
        for start in range(0, max(len(buffer), 1), MAX_CELL_BYTES):
            fields.append(field)
            cells.append(_wrap_buffer(buffer[start : start + MAX_CELL_BYTES]))
    return pa.table([fields, pa.chunked_array(cells)], schema=SCHEMA)


def _wrap_buffer(buffer: pa.Buffer) -> pa.Array:
    """Return `buffer` as one binary cell. `pa.array` would leak a memoryview, and copy bytes."""
    offsets = pa.py_buffer(np.array([0, len(buffer)], np.int64))
    return pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, buffer])


def _encode_node(value: Any, field: str, buffers: dict[str, Any]) -> Any:
    """Return the JSON node of `value`, and add its arrays to `buffers` under the path `field`.

    Scalars and lists are stored as they are. Any other node is {kind: children}.
    """

    def encode_children(children: dict[str, Any]) -> dict[str, Any]:
        return {
            key: _encode_node(item, f"{field}/{key}", buffers) for key, item in children.items()
        }

    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        buffers[field] = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return {"array": {"field": field, "dtype": value.dtype.str, "shape": value.shape}}
    if issparse(value):
        matrix = value.tocsr()
        arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        return {"sparse": encode_children(arrays | {"shape": list(matrix.shape)})}
    if isinstance(value, pa.Array):
        buffers[field] = pa.record_batch([value], ["values"]).serialize()
        return {"column": {"field": field, "type": str(value.type)}}
    if isinstance(value, pa.Table):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, value.schema) as stream:
            stream.write_table(value)
        buffers[field] = sink.getvalue()
        return {"table": {"field": field}}
    if isinstance(value, dict):
        return {"mapping": encode_children(value)}
    if type(value) in (list, tuple):
        items = [_encode_node(item, f"{field}/{i}", buffers) for i, item in enumerate(value)]
        return items if isinstance(value, list) else {"tuple": {"items": items}}
    fields = value.to_record() if hasattr(value, "to_record") else value._asdict()
    return {"record": encode_children(fields)}


def _deserialize_value(table: pa.Table, value_type: Any) -> Any:
    buffers: dict[str, bytearray] = {}
    for field, cell in zip(table["field"].to_pylist(), table["content"], strict=True):
        buffers.setdefault(field, bytearray()).extend(cell.as_buffer())
    value = _decode_node(json.loads(buffers[STRUCTURE_FIELD]), value_type, buffers)
    is_optional = NoneType in get_args(value_type) and get_origin(value_type) is not list
    if not (isinstance(value, _parse_annotation(value_type)[0]) or (value is None and is_optional)):
        raise TypeError(f"expected {value_type}, got {type(value)}")
    return value


@cache
def _parse_annotation(annotation: Any) -> tuple[Any, Any]:
    """Return the class that `annotation` names, ignoring `| None`, and the type of its items."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        options = [option for option in arguments if option is not NoneType]
        return _parse_annotation(options[0] if len(options) == 1 else object)
    if hasattr(origin, "__value__"):  # a `type` alias, as NDArray is in newer NumPy
        return _parse_annotation(origin.__value__)
    return object if origin is Any else origin, arguments[0] if arguments else object


_get_field_types = cache(get_type_hints)


def _decode_node(node: Any, annotation: Any, buffers: dict[str, bytearray]) -> Any:
    """Return the value of the JSON `node`. `annotation` supplies the classes of its records."""
    if not isinstance(node, list | dict):
        return node
    expected_class, item_type = _parse_annotation(annotation)
    if isinstance(node, list):
        return [_decode_node(item, item_type, buffers) for item in node]
    [(kind, children)] = node.items()
    if kind == "record" or hasattr(expected_class, "_fields"):
        return _decode_record(node["record"], expected_class, buffers)
    if kind == "tuple":
        return tuple(_decode_node(children["items"], annotation, buffers))
    parts = {key: _decode_node(child, object, buffers) for key, child in children.items()}
    match kind:
        case "array":
            return np.frombuffer(buffers[parts["field"]], parts["dtype"]).reshape(parts["shape"])
        case "sparse":
            arrays = parts["data"], parts["indices"], parts["indptr"]
            return csr_array(arrays, shape=tuple(parts["shape"]))
        case "table":
            return pa.ipc.open_stream(pa.py_buffer(buffers[parts["field"]])).read_all()
        case "column":
            schema = pa.schema({"values": parts["type"]})
            return pa.ipc.read_record_batch(pa.py_buffer(buffers[parts["field"]]), schema)[0]
        case "mapping":
            return parts
    raise TypeError(f"unknown kind of node: {kind}")


def _decode_record(nodes: dict[str, Any], record_class: Any, buffers: dict[str, bytearray]) -> Any:
    if hasattr(record_class, "from_record"):
        return record_class.from_record(_decode_node({"mapping": nodes}, object, buffers))
    if tuple(nodes) != getattr(record_class, "_fields", None):
        raise TypeError(f"expected {record_class}, got a record of {list(nodes)}")
    types = _get_field_types(record_class)
    return record_class(*(_decode_node(node, types[key], buffers) for key, node in nodes.items()))
