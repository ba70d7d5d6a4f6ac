"""The ONNX graphs of one level of `frangi`: the difference from the references, and the nearest good region."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from edge.images import Array
from export.onnx.builder import GraphBuilder

MAX_SHIFT_PX = 1.0
MAX_GAIN = 0.5
_CALM = 0.4  # the mean deviation, in spreads, of a neighbourhood that counts as undisturbed


@dataclass(frozen=True)
class References:
    """What good parts look like at one level: the `mean` root response, and coarser maps of the deviation from it."""

    mean: Array
    highest: Array
    lowest: Array
    spread: Array


def deviation_graph(mean: Array) -> bytes:
    """The first half of `difference_graph`, from which teaching learns the rest."""
    graph = GraphBuilder("frangi deviation", "How one level's response differs from the mean of good parts.")
    graph.output(_deviation(graph, mean), "deviation", (1, 1, *mean.shape), "signed, like the response")
    return graph.to_bytes()


def difference_graph(references: References, threshold: float, *, thin_lines: bool) -> bytes:
    """With `thin_lines`, a difference counts for less (down to half) where its whole neighbourhood differs."""
    graph = GraphBuilder("frangi difference", "How far one level's response lies outside that of the references.")
    op, mean, deviation = graph.op, references.mean, _deviation(graph, references.mean)
    highest, lowest, spread = (
        _enlarged(graph, each[None, None], mean) for each in (references.highest, references.lowest, references.spread)
    )
    outside = op("Div", op("Max", op("Sub", deviation, highest), op("Sub", lowest, deviation)), spread)
    if thin_lines:
        unrest = op("Div", _around(graph, op("Div", op("Abs", deviation), spread), 12), _CALM)
        outside = op("Div", outside, _enlarged(graph, op("Clip", unrest, 1.0, 2.0), mean))
    excess = op("Relu", op("Sub", outside, threshold))
    graph.output(excess, "excess", (1, 1, *mean.shape), "0 within the references' range, for both polarities")
    return graph.to_bytes()


def neighbour_graph(known: Array, weights: Array) -> bytes:
    """`weights` scale x, y, the angle's cosine and sine, and the roots of area, skeleton length and strength."""
    graph = GraphBuilder("frangi neighbours", "The distance from each region to the nearest region of a good part.")
    op = graph.op

    def scaled(features: str | Array) -> str:
        place, angle, sizes = (op("Gather", features, np.array(each), axis=1) for each in ([0, 1], [2], [3, 4, 5]))
        doubled = op("Add", angle, angle)  # so that 0 and 180 degrees meet
        joined = op("Concat", place, op("Cos", doubled), op("Sin", doubled), op("Sqrt", sizes), axis=1)
        return op("Mul", joined, weights)

    found = graph.input("regions", ["regions", 6], "centroid x and y, angle, area, skeleton length, strength")
    apart = op("Sub", op("Unsqueeze", scaled(found), np.array([2])), op("Transpose", scaled(known)))
    nearest = op("ReduceMin", op("ReduceL2", apart, axes=[1], keepdims=0), axes=[1], keepdims=0)
    graph.output(nearest, "distance", ["regions"], "in scaled features; higher is worse")
    return graph.to_bytes()


def _deviation(graph: GraphBuilder, mean: Array) -> str:
    """The response less its mean, less what a slight local shift or change of strength explains.

    The response grows with the square of contrast; its root puts faint and strong lines on one scale.
    """
    op = graph.op
    response = graph.input("response", (1, 1, *mean.shape), "Frangi response: above 0 on dark lines, below on bright")
    taught = op("Div", op("Cast", np.round(mean[None, None] * 32767).astype(np.int16), to=TensorProto.FLOAT), 32767.0)
    deviation = op("Sub", op("Mul", op("Sign", response), op("Sqrt", op("Abs", response))), taught)
    slope = np.array([[[[0, 0, 0], [-0.5, 0, 0.5], [0, 0, 0]]]])
    slopes = [op("Conv", taught, kernel, pads=[1] * 4) for kernel in (slope, slope.swapaxes(2, 3))]
    # The limits keep a structure that is missing, or far out of place, from being explained away.
    for change, limit in zip([*slopes, taught], (MAX_SHIFT_PX, MAX_SHIFT_PX, MAX_GAIN), strict=True):
        energy = op("Add", _around(graph, op("Mul", change, change), 3), 1e-5)
        amount = op("Clip", op("Div", _around(graph, op("Mul", deviation, change), 3), energy), -limit, limit)
        deviation = op("Sub", deviation, op("Mul", _enlarged(graph, amount, mean), change))
    return deviation


def _around(graph: GraphBuilder, value: str, cell: int) -> str:
    """One value per cell: the mean over it and its eight neighbours."""
    cells = graph.op("AveragePool", value, kernel_shape=[cell] * 2, strides=[cell] * 2, auto_pad="SAME_UPPER")
    return graph.op("AveragePool", cells, kernel_shape=[3, 3], pads=[1] * 4)


def _enlarged(graph: GraphBuilder, value: str | Array, like: Array) -> str:
    return graph.op("Resize", value, "", "", np.array([1, 1, *like.shape]), mode="linear")
