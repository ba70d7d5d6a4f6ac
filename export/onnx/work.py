"""Counts the work in a graph, so that its cost comes from a table and repeats."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any

import onnxruntime

from edge.images import Array

# On one core of the reference workstation.
_MS_PER_PRODUCT = 0.016e-6
_MS_PER_VALUE = 0.25e-6
_MS_PER_NODE = 0.002
_LEAST_LANES = 8  # a product with fewer outputs than this leaves the processor's vectors part empty
_SLOWER = {"double": 3.0, "float16": 2.0}
_MS_PER_ML_PRODUCT = 0.5e-6  # trees and support vectors are walked one sample at a time


def run_ms(graph: bytes, fed: Array) -> float:
    """onnxruntime's profile gives the shapes that each node really meets. Its times are not used."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "profile"))
        options.log_severity_level, options.intra_op_num_threads = 4, 1
        # Higher levels depend on the processor, and packed weights have no shape.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.add_session_config_entry("session.disable_prepacking", "1")
        session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"], enable_fallback=0)
        session.run(None, {session.get_inputs()[0].name: fed})
        events = json.loads(Path(session.end_profiling()).read_bytes(), strict=False)
    return math.fsum(_node_ms(event["args"], len(graph)) for event in events if "op_name" in event.get("args", {}))


def _node_ms(node: dict[str, Any], graph_bytes: int) -> float:
    inputs, outputs = (
        [pair for port in node.get(f"{side}_type_shape", ()) for pair in port.items()] for side in ("input", "output")
    )
    kind, shapes = node["op_name"], [shape for _, shape in inputs]
    if not inputs or not outputs or kind in ("Reshape", "Shape", "Squeeze", "Unsqueeze", "Flatten", "Identity"):
        return _MS_PER_NODE
    result, products = outputs[0][1], 0.0
    weights: list[int] = max(shapes[1:], key=len, default=[])
    if kind == "ConvTranspose":
        products = math.prod(shapes[0]) * math.prod(weights[1:]) * _LEAST_LANES
    elif "Conv" in kind:
        products = math.prod(result) * math.prod(weights[1:]) * max(_LEAST_LANES / weights[0], 1)
    elif "MatMul" in kind or "Gemm" in kind:
        rows = math.prod(result[:-1])
        depth = math.prod(shapes[0]) / max(rows, 1) if "Gemm" in kind else shapes[0][-1]
        products = rows * max(math.prod(result[-1:]), _LEAST_LANES) * depth
    elif kind.startswith(("SVM", "TreeEnsemble")):  # their weights are attributes, and fill most of the file
        visited = graph_bytes / 4 if kind.startswith("SVM") else min(graph_bytes / 10, 20_000)
        return _MS_PER_ML_PRODUCT * float(shapes[0][0] * visited)
    values = sum(math.prod(shape) for _, shape in (*inputs, *outputs)) / 2
    return _MS_PER_NODE + _SLOWER.get(inputs[0][0], 1.0) * (_MS_PER_PRODUCT * products + _MS_PER_VALUE * float(values))
