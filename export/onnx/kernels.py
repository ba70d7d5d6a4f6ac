"""Gaussian units as matrix products, which run many times faster than ONNX's own operators for support vectors."""

import numpy as np
from onnx import TensorProto

from edge.images import Array
from export.onnx.builder import GraphBuilder

_MOST_SINGLE = 50.0  # with more weight than this in all, float32 would lose the fourth decimal of the sum


def gaussian_sum(graph: GraphBuilder, value: str, centres: Array, gammas: Array, weights: Array, biases: Array) -> str:
    """exp(-gammas * |value - centres|^2) @ weights + biases. `gammas` is one number, (units,) or like `centres`."""
    gammas = np.broadcast_to(gammas[:, None] if gammas.ndim == 1 else gammas, centres.shape)
    middle = centres.mean(axis=0)  # distances come from products, which lose digits far from zero
    centres = centres - middle
    squares = (gammas * centres**2).sum(axis=1)
    double = bool(np.abs(weights).sum(axis=0).max() * max(np.median(squares), 1) > _MOST_SINGLE)

    def constant(array: Array) -> str:
        return graph.constant(np.asarray(array, float), double=double)

    value = graph.op("Sub", graph.op("Cast", value, to=TensorProto.DOUBLE) if double else value, constant(middle))
    if np.ptp(gammas, axis=1).any():
        own, rates = graph.op("Mul", value, value), gammas.T
    else:
        own, rates = graph.op("ReduceSumSquare", value, axes=[1]), gammas.T[:1]
    matrix = np.vstack([2 * (gammas * centres).T, -rates])
    exponents = graph.op("Gemm", graph.op("Concat", value, own, axis=1), constant(matrix), constant(-squares))
    total = graph.op("Gemm", graph.op("Exp", exponents), constant(weights), constant(biases))
    return graph.op("Cast", total, to=TensorProto.FLOAT)


def add_nearness(graph: GraphBuilder, total: str, bias: float) -> None:
    """Adds an output for a one-class model. Its own sum flattens far from the centres, so a limit can lie beyond it."""
    nearness = graph.op("Log", graph.op("Max", graph.op("Sub", total, bias), 1e-6 * abs(bias) + 1e-30))
    graph.output(nearness, "nearness", ["pictures", 1], "The logarithm of the answer without its bias.")
