"""The first layers of the DINOv2 vision transformer, written as ONNX straight from its weights."""

import math
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from edge.images import Array
from export.onnx.builder import GraphBuilder
from export.onnx.int8 import add_product

PATCH_PX = 14
WIDTH = 384
_HEADS = 6


def add_dinov2(
    graph: GraphBuilder, image: str, weights: Mapping[str, Array], grid: tuple[int, int], layers: Sequence[int]
) -> list[str]:
    """The patch tokens after each of `layers`, counted from 1, each of shape (rows * columns, WIDTH).

    `image` is normalised RGB of shape (1, 3, rows * PATCH_PX, columns * PATCH_PX), and `grid` is (columns, rows).
    """
    tokens, taps = _embed(graph, image, weights, grid), []
    for layer in range(max(layers)):
        prefix = f"encoder.layer.{layer}."
        own = {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}
        tokens = graph.op("Add", tokens, _attention(graph, _norm(graph, tokens, own, "norm1"), own))
        tokens = graph.op("Add", tokens, _perceptron(graph, _norm(graph, tokens, own, "norm2"), own))
        if layer + 1 in layers:
            patches = graph.op("Slice", tokens, [1], [1 + math.prod(grid)], [0])
            taps.append(_norm(graph, patches, weights, "layernorm"))
    return taps


def _embed(graph: GraphBuilder, image: str, weights: Mapping[str, Array], grid: tuple[int, int]) -> str:
    kernel, bias = (weights[f"embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias"))
    patches = graph.op("Conv", image, graph.halved(kernel), bias, strides=[PATCH_PX, PATCH_PX])
    patches = graph.op("Transpose", graph.op("Reshape", patches, [WIDTH, -1]))
    places = weights["embeddings.position_embeddings"][0]
    side = math.isqrt(len(places) - 1)
    planes = places[1:].T.reshape(WIDTH, side, side)
    resized = np.array([cv2.resize(plane, grid, interpolation=cv2.INTER_CUBIC).ravel() for plane in planes]).T
    return graph.op(
        "Concat",
        weights["embeddings.cls_token"][0] + places[0],
        graph.op("Add", patches, graph.halved(resized)),
        axis=0,
    )


def _norm(graph: GraphBuilder, tokens: str, weights: Mapping[str, Array], name: str) -> str:
    return graph.op("LayerNormalization", tokens, weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon=1e-6)


def _linear(graph: GraphBuilder, tokens: str, weights: Mapping[str, Array], name: str, gain: Array | float = 1) -> str:
    return add_product(graph, tokens, weights[f"{name}.weight"].T * gain, weights[f"{name}.bias"] * gain)


def _attention(graph: GraphBuilder, tokens: str, weights: Mapping[str, Array]) -> str:
    def heads(name: str, order: list[int], gain: float = 1) -> str:
        projected = _linear(graph, tokens, weights, f"attention.attention.{name}", gain)
        return graph.op("Transpose", graph.op("Reshape", projected, [-1, _HEADS, WIDTH // _HEADS]), perm=order)

    likeness = graph.op("MatMul", heads("query", [1, 0, 2], (WIDTH // _HEADS) ** -0.5), heads("key", [1, 2, 0]))
    mixed = graph.op("MatMul", graph.op("Softmax", likeness), heads("value", [1, 0, 2]))
    joined = graph.op("Reshape", graph.op("Transpose", mixed, perm=[1, 0, 2]), [-1, WIDTH])
    return _linear(graph, joined, weights, "attention.output.dense", weights["layer_scale1.lambda1"])


def _perceptron(graph: GraphBuilder, tokens: str, weights: Mapping[str, Array]) -> str:
    hidden = _linear(graph, tokens, weights, "mlp.fc1")
    # GELU, in the form that onnxruntime knows and runs as one step.
    gate = graph.op("Add", graph.op("Erf", graph.op("Div", hidden, math.sqrt(2))), 1.0)
    hidden = graph.op("Mul", graph.op("Mul", hidden, gate), 0.5)
    return _linear(graph, hidden, weights, "mlp.fc2", weights["layer_scale2.lambda1"])
