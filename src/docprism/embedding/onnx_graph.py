"""A builder that constructs an ONNX graph from function calls."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

RUNTIME_DOMAIN = "com.microsoft"  # ONNX Runtime's own operators
RUNTIME_OPERATORS = {"FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}
TOKEN_IDS_INPUT = "input_ids"


class GraphBuilder:
    """A graph under construction, whose only input is TOKEN_IDS_INPUT."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Add an `operator` node on `inputs` (tensor names or constants); return its output."""
        names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output = f"{operator}_{len(self._nodes)}"
        domain = RUNTIME_DOMAIN if operator in RUNTIME_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _add_constant(self, value: ArrayLike) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def add_external_table(self, filename: str, shape: list[int]) -> str:
        """Add the float16 tensor in `filename`, which processes memory-map, and return its name."""
        table = TensorProto(name=filename, data_type=TensorProto.FLOAT16, dims=shape)
        table.data_location = TensorProto.EXTERNAL
        table.external_data.add(key="location", value=filename)
        self._constants.append(table)
        return filename

    def save(self, path: Path, output: str) -> None:
        """Write the graph to `path`, with the tensor named `output` as its only output."""
        ids = helper.make_tensor_value_info(TOKEN_IDS_INPUT, TensorProto.INT64, ["texts", "tokens"])
        states = helper.make_tensor_value_info(output, TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "encoder", [ids], [states], self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
        path.write_bytes(model.SerializeToString())
