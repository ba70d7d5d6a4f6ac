"""Matrix products in 8-bit integers: a quarter of the size, and two to three times as fast."""

import numpy as np

from edge.images import Array
from export.onnx.builder import GraphBuilder

# Seven bits. With eight, processors that have no int8 dot product overflow, and so give other scores.
_LARGEST = 63


def add_product(graph: GraphBuilder, rows: str, matrix: Array, bias: Array) -> str:
    """`rows @ matrix + bias`. Each column of the matrix has its own scale; the rows are scaled as they come."""
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / _LARGEST
    whole, scale, zero = graph.ops("DynamicQuantizeLinear", 3, rows)
    product = graph.op("MatMulInteger", whole, np.round(matrix / scales).astype(np.int8), zero)
    return graph.op("Add", graph.op("Mul", graph.op("Cast", product, to=1), graph.op("Mul", scale, scales)), bias)
