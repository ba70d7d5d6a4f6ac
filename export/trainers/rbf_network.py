"""Gaussian RBF networks: the hidden layer, in ONNX, and the two ways in which the output layer is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from edge.images import Array
from edge.inspection.graph import Graph
from export.onnx.builder import GraphBuilder

# Features are logarithms or lie in 0 to 1, so a spread below this is noise, or a feature that never varied.
LEAST_SPREAD = 0.05
_SOFTNESS = 0.5


@dataclass(frozen=True)
class RbfLayer:
    """Unit i answers exp(-|(x - centres[i]) / widths[i]|^2 / 2). Both arrays are (units, features)."""

    centres: Array
    widths: Array

    @classmethod
    def around(cls, centres: Array, features: Array, width: float) -> "RbfLayer":
        """`width` is in units of the distance that one standard deviation in every feature makes."""
        widths = width * np.sqrt(features.shape[1]) * np.maximum(features.std(axis=0), LEAST_SPREAD)
        return cls(centres, np.broadcast_to(widths, centres.shape))

    def exponents(self, graph: GraphBuilder, features: str) -> str:
        """The square expanded into two matrix products, about the centres' mean to keep float32 exact enough."""
        origin = self.centres.mean(axis=0, dtype=float)
        centres, weights = self.centres - origin, 0.5 / self.widths.astype(float) ** 2
        moved = graph.op("Sub", features, origin)
        cross = graph.op("Gemm", moved, (2 * centres * weights).T, -(centres**2 * weights).sum(axis=1))
        return graph.op("Gemm", graph.op("Mul", moved, moved), -weights.T, cross)

    def answers(self, graph: GraphBuilder, features: str) -> str:
        return graph.op("Exp", self.exponents(graph, features))

    def __call__(self, features: Array) -> Array:
        return self._graph(features.astype(np.float32))[0].astype(float)

    @cached_property
    def _graph(self) -> Graph:
        graph = GraphBuilder("layer", "")
        features = graph.input("features", ["n", self.centres.shape[1]], "")
        graph.output(self.answers(graph, features), "answers", ["n", len(self.centres)], "")
        return Graph(graph.to_bytes())

    def whitening(self) -> Array:
        """After this matrix, a plain penalty on the weights is a penalty on the roughness of the network's output."""
        values, vectors = np.linalg.eigh(self(self.centres))
        kept = values > 1e-3
        whitening: Array = vectors[:, kept] / np.sqrt(values[kept])
        return whitening


def fit_least_squares(layer: RbfLayer, features: Array, targets: Array, counts: Array, penalty: float) -> Array:
    """Weights, (units, outputs). `counts` says how much each example counts."""
    whitening = layer.whitening()
    inputs = layer(features) @ whitening
    weighted = inputs.T * counts
    weights: Array = np.linalg.solve(weighted @ inputs + penalty * np.eye(inputs.shape[1]), weighted @ targets)
    return whitening @ weights


def fit_worst_of(bags: Sequence[Array], faulty: Array, rising: int, penalty: float) -> tuple[Array, float]:
    """Weights and bias such that the highest output in each bag of inputs is the log odds that it is faulty.

    A bag is one frame's regions: nobody has to say which of them is the defect. The first `rising` weights
    are kept above zero.
    """
    inputs = np.vstack(bags)
    sizes = [len(bag) for bag in bags]
    bag, starts, sign = np.repeat(np.arange(len(bags)), sizes), np.cumsum([0, *sizes[:-1]]), np.where(faulty, 1, -1)

    def loss(parameters: Array) -> tuple[float, Array]:
        weights = parameters[:-1]
        outputs = inputs @ weights + parameters[-1]
        highest = np.maximum.reduceat(outputs, starts)
        shares = np.exp((outputs - highest[bag]) / _SOFTNESS)
        total = np.add.reduceat(shares, starts)
        margin = sign * (highest + _SOFTNESS * np.log(total))
        pull = (-sign * expit(-margin) / total)[bag] * shares
        value = np.logaddexp(0, -margin).sum() + penalty * weights @ weights / 2
        return value, np.append(pull @ inputs + penalty * weights, pull.sum())

    count = inputs.shape[1] + 1
    bounds = [(0.25, None)] * rising + [(None, None)] * (count - rising)
    found = minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 80}).x
    return found[:-1], float(found[-1])
