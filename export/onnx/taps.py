"""Adds outputs to a graph, from before the steps that flatten its answers: a sigmoid, a threshold, a clamp.

A confident network gives a dirty frame the same 1.0 as a torn one, and no limit can lie between them.
"""

import onnx
from onnx import TensorProto, helper

_RESHAPING = ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Transpose")
_THRESHOLDS = ("Greater", "GreaterOrEqual")
_CLAMPS = ("Clip", "Min", "Max")
_AROUND_CLAMP = (*_RESHAPING, *_CLAMPS, "Where", "Add", "Div", "Mul")


def with_logits(content: bytes) -> tuple[bytes, dict[int, int]]:
    model = onnx.load_from_string(content)
    logits = tap_logits(model.graph)
    return bytes(model.SerializeToString()), logits


def tap_logits(graph: onnx.GraphProto) -> dict[int, int]:
    """For each output that is probabilities or a decision, the number of a new output with their logits."""
    makers = _makers(graph)
    constants = {tensor.name for tensor in graph.initializer}
    constants |= {name for name, node in makers.items() if node.op_type == "Constant"}

    def logits(name: str) -> str | None:
        if (node := makers.get(name)) is None:
            return None
        if node.op_type == "Concat" and len(node.input) == 2:  # 1 - p beside p
            first = makers.get(node.input[0])
            return (
                logits(node.input[1]) if first and first.op_type == "Sub" and first.input[1] == node.input[1] else None
            )
        if node.op_type in ("Sigmoid", "Softmax"):
            return str(node.input[0])
        if node.op_type in ("ArgMax", "Round") or (node.op_type in _THRESHOLDS and node.input[1] in constants):
            return logits(node.input[0]) or str(node.input[0])
        return logits(node.input[0]) if node.op_type in _RESHAPING else None

    found = {number: logits(port.name) for number, port in enumerate(graph.output)}
    return {
        number: _tap(graph, name, f"logits_{number}", f"The logits of {graph.output[number].name}.")
        for number, name in found.items()
        if name
    }


def tap_anomalib(graph: onnx.GraphProto) -> tuple[int, int, int] | None:
    """The numbers of the raw map, raw score and threshold. It exports clamp((raw - threshold) / range + 0.5, 0, 1)."""
    makers = _makers(graph)

    def subtraction(name: str, is_clamped: bool = False) -> list[str]:
        node = makers.get(name)
        if node is None or node.op_type not in _AROUND_CLAMP:
            return list(node.input) if node and is_clamped and node.op_type == "Sub" else []
        operands = node.input[1:] if node.op_type == "Where" else node.input[:1]
        return next(filter(None, (subtraction(each, is_clamped or node.op_type in _CLAMPS) for each in operands)), [])

    if not (score := subtraction("pred_score")):
        return None
    heat = subtraction("anomaly_map") or score
    return (
        _tap(graph, heat[0], "raw_map", "The map, before it is normalised and clamped."),
        _tap(graph, score[0], "raw_score", "The score, before it is normalised and clamped."),
        _tap(graph, score[1], "raw_threshold", "anomalib's own limit for the raw score."),
    )


def _makers(graph: onnx.GraphProto) -> dict[str, onnx.NodeProto]:
    return {name: node for node in graph.node for name in node.output}


def _tap(graph: onnx.GraphProto, value: str, name: str, meaning: str) -> int:
    name = f"pickglass_{name}"
    graph.node.append(helper.make_node("Cast", [value], [name], to=TensorProto.FLOAT))
    graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None, meaning))
    return len(graph.output) - 1
