"""Writes standard-operator ONNX graphs without the ceremony."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET = 17
ML_OPSET = 3
IR_VERSION = 8

Shape = Sequence[int | str]


class GraphBuilder:
    """Values are names. Any other operand becomes a constant: float32 in place of float64, else as it is."""

    def __init__(self, name: str, description: str, opset: int = OPSET) -> None:
        self._opset = opset
        self._graph = helper.make_graph([], name, [], [], doc_string=description)

    def input(self, name: str, shape: Shape, description: str, dtype: Any = np.float32) -> str:
        self._graph.input.append(_port(name, shape, description, dtype))
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        return self.ops(kind, 1, *operands, **attributes)[0]

    def ops(self, kind: str, outputs: int, *operands: Any, **attributes: Any) -> list[str]:
        """An operator with several outputs."""
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        name = f"{kind.lower()}_{len(self._graph.node)}"
        names = [name, *(f"{name}_{index}" for index in range(1, outputs))]
        self._graph.node.append(helper.make_node(kind, inputs, names, **attributes))
        return names

    def halved(self, values: Any) -> str:
        """A constant that is stored in 16 bits and used in 32."""
        return self.op("Cast", np.asarray(values, np.float16), to=onnx.TensorProto.FLOAT)

    def output(self, value: str, name: str, shape: Shape, description: str, dtype: Any = np.float32) -> None:
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(_port(name, shape, description, dtype))

    def to_bytes(self) -> bytes:
        opsets = [helper.make_opsetid("", self._opset)]
        if any(node.domain for node in self._graph.node):
            opsets.append(helper.make_opsetid("ai.onnx.ml", ML_OPSET))
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="pickglass")
        onnx.checker.check_model(model)
        return bytes(model.SerializeToString())

    def constant(self, value: Any, *, double: bool = False) -> str:
        array = np.asarray(value)
        name = f"constant_{len(self._graph.initializer)}"
        stored = array.astype(np.float32) if array.dtype == np.float64 and not double else array
        self._graph.initializer.append(numpy_helper.from_array(stored, name))
        return name


def _port(name: str, shape: Shape, description: str, dtype: Any) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape, description)
