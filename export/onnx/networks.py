"""Networks as ONNX graphs of one shape, (samples, inputs) to (samples, outputs), and their place in larger graphs."""

from collections.abc import Sequence

import onnx
from onnx import compose, helper

from edge.images import Array
from export.onnx.builder import GraphBuilder

Layer = tuple[Array, Array]  # weights (inputs, outputs) and biases (outputs,)


def dense_graph(layers: Sequence[Layer], description: str, activation: str = "Tanh") -> bytes:
    """`activation` is the ONNX operator between layers; the last layer has none."""
    graph = GraphBuilder("dense", description)
    value = graph.input("features", ["samples", len(layers[0][0])], "One row of features per sample.")
    for index, (weights, biases) in enumerate(layers):
        value = graph.op("Gemm", graph.op(activation, value) if index else value, weights, biases)
    graph.output(value, "outputs", ["samples", len(layers[-1][1])], description)
    return graph.to_bytes()


class NetworkBuilder(GraphBuilder):
    def top_k(self, value: str, count: int) -> tuple[str, str]:
        """The largest values of each row, and their columns."""
        largest = self.op("TopK", value, [count], sorted=0)
        self._graph.node[-1].output.append(f"{largest}_columns")
        return largest, f"{largest}_columns"

    def network(self, content: bytes, value: str) -> str:
        """Passes `value` through another graph, and returns its last output."""
        other = compose.add_prefix_graph(onnx.load_from_string(content).graph, f"network{len(self._graph.node)}_")
        self._graph.node.extend([helper.make_node("Identity", [value], [other.input[0].name]), *other.node])
        self._graph.initializer.extend(other.initializer)
        return str(other.output[-1].name)
