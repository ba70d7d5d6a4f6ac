"""Reads an ONNX image model, and makes it one self-contained graph whose outputs are plain tensors."""

from collections.abc import Sequence
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper

from edge.errors import PickglassError
from edge.images import Array
from edge.recipe.archive import MAX_RECIPE_BYTES
from export.onnx.foreign import Network, first_line
from export.onnx.taps import tap_anomalib, tap_logits

_FLOATS = {TensorProto.FLOAT: "float32", TensorProto.FLOAT16: "float16", TensorProto.DOUBLE: "float64"}
_PIXELS = {**_FLOATS, TensorProto.UINT8: "uint8"}
_ROOM_BYTES = 2**20  # for the rest of the recipe


def read_onnx(path: Path) -> Network:
    model = _load(path)
    graph = model.graph
    constants = {tensor.name for tensor in graph.initializer}  # older graphs list their weights as inputs too
    inputs = [port for port in graph.input if port.name not in constants]
    if len(inputs) != 1:
        listed = ", ".join(port.name for port in inputs) or "none"
        raise PickglassError(
            f"{path} has {len(inputs)} inputs ({listed})", "export it with the picture as its only one"
        )
    tensor, name = inputs[0].type.tensor_type, inputs[0].name
    if tensor.elem_type not in _PIXELS:
        kind = TensorProto.DataType.Name(tensor.elem_type).lower()
        raise PickglassError(f"the input of {path} is {kind}", "export it with an input of floats or uint8")
    classes = _without_zipmap(graph)
    shown = [port for port in graph.output if port.type.tensor_type.elem_type in _FLOATS] or [
        port for port in graph.output if port.type.tensor_type.elem_type not in (0, TensorProto.STRING)
    ]
    if not shown:
        raise PickglassError(f"{path} gives no numbers", "export it with a reconstruction, a map, a score or classes")
    names = [port.name for port in shown]
    del graph.output[:]
    graph.output.extend(shown)
    logits, anomalib = tap_logits(graph), tap_anomalib(graph)

    @cache
    def session() -> Any:
        options = onnxruntime.SessionOptions()
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"], enable_fallback=0)

    def original(fed: Array) -> Sequence[Array]:
        outputs = session().run(names, {name: fed})
        return [np.array([*map(itemgetter(*classes), each)]) if isinstance(each, list) else each for each in outputs]

    return Network(
        bytes(model.SerializeToString()),
        tuple(side.dim_value if side.dim_value > 0 else None for side in tensor.shape.dim),
        original,
        dict(enumerate(names)),
        _PIXELS[tensor.elem_type],
        tuple(map(str, classes)),
        logits=logits,
        anomalib=anomalib,
        pixels="0-255" if tensor.elem_type == TensorProto.UINT8 else "0-1",
    )


def _load(path: Path) -> onnx.ModelProto:
    """With the weights that lie in files beside it."""
    _check_size(path, path.stat().st_size)
    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except Exception as error:  # protobuf has errors of its own
        raise PickglassError(f"{path} is damaged or is not an ONNX model", "export or copy it again") from error
    if not model.graph.node:
        raise PickglassError(f"{path} holds no ONNX graph", "export or copy it again")
    outside = {
        path.parent / entry.value
        for tensor in model.graph.initializer
        for entry in tensor.external_data
        if entry.key == "location"
    }
    if missing := sorted(file.name for file in outside if not file.exists()):
        raise PickglassError(f"{path} keeps its weights in {missing[0]}, which is missing", "copy that file beside it")
    _check_size(path, sum(file.stat().st_size for file in (path, *outside)))
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except (onnx.checker.ValidationError, ValueError) as error:
        cure = "copy the weights' file beside it, whole and not as a link"
        raise PickglassError(f"cannot read the weights of {path} ({first_line(error)})", cure) from error
    return model


def _check_size(path: Path, size: int) -> None:
    if size > MAX_RECIPE_BYTES - _ROOM_BYTES:
        cause = f"{path} takes {size >> 20} MB, and a recipe holds under {MAX_RECIPE_BYTES >> 20} MB"
        raise PickglassError(cause, "train it with a smaller network, picture or memory bank")


def _without_zipmap(graph: onnx.GraphProto) -> list[int | str]:
    """Gives a classifier's probabilities as a tensor in place of a list of dictionaries. Returns the classes."""
    classes: list[int | str] = []
    for node in graph.node:
        if node.op_type == "ZipMap":
            labels = helper.get_attribute_value(node.attribute[0])
            classes = [label.decode() if isinstance(label, bytes) else label for label in labels]
            node.CopyFrom(helper.make_node("Identity", list(node.input), list(node.output)))
            for port in graph.output:
                if port.name in node.output:
                    port.CopyFrom(helper.make_tensor_value_info(port.name, TensorProto.FLOAT, [None, len(labels)]))
    return classes
