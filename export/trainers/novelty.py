"""The graph that keeps the classifier from naming, and so from accepting, a defect unlike those it was taught."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from edge.images import Array
from edge.vision.defect_features import FEATURES
from export.onnx.builder import GraphBuilder
from export.trainers.classifier_examples import Measured
from export.trainers.frames import spread
from export.trainers.rbf_network import RbfLayer

MAX_REMEMBERED = 400
# A wrong name on a rejected defect costs little, so kinds that do not pass may be this much stranger.
LENIENCE = 2.0
_LEAST_SPREAD = 0.15
_REACH = 2.25
_OVERSHOOT = 0.15
_BULK = np.array([{"thickness": 1.5, "length": -1.0}.get(name, 0.0) for name in FEATURES])
_BULK_ALLOWANCE = 0.4


def novelty_graph(measured: Measured, kinds: Sequence[str], accept: Sequence[str]) -> bytes:
    graph = GraphBuilder("familiarity", "How unlike each taught kind a defect is.")
    features = graph.input("features", ["defects", len(FEATURES)], ", ".join(FEATURES))
    columns = []
    for kind in kinds:
        own, frames = measured.features[measured.kinds == kind], measured.frames[measured.kinds == kind]
        strangeness = _distance(graph, features, own, frames, 1.0 if kind in accept else LENIENCE)
        if kind in accept:
            strangeness = graph.op("Max", strangeness, _overshoot(graph, features, own), _bulk(graph, features, own))
        columns.append(strangeness)
    description = f"Above 1 where the defect must not be called {', '.join(kinds)}"
    graph.output(graph.op("Concat", *columns, axis=1), "strangeness", ["defects", len(kinds)], description)
    return graph.to_bytes()


def _distance(graph: GraphBuilder, features: str, own: Array, frames: Array, lenience: float) -> str:
    """The squared distance to the nearest taught box, over that at which boxes of different frames lie."""
    kept = spread(range(len(own)), MAX_REMEMBERED)
    scale = np.maximum(own.std(axis=0), _LEAST_SPREAD)
    apart = np.where(frames[:, None] == frames[kept], np.inf, cdist(own / scale, own[kept] / scale)).min(axis=1)
    # From the median, since a high percentile would let a few odd examples vouch for everything near them.
    reach = _REACH * np.median(apart) if len(set(frames)) > 1 else np.sqrt(len(FEATURES))
    layer = RbfLayer(own[kept], np.broadcast_to(scale * max(reach, 1) * lenience, own[kept].shape))
    return graph.op("Mul", graph.op("ReduceMax", layer.exponents(graph, features), axes=[1]), -2.0)


def _overshoot(graph: GraphBuilder, features: str, own: Array) -> str:
    """Above 1 once any feature leaves its taught range. A distance would dilute that among the other features."""
    low, high = own.min(axis=0), own.max(axis=0)
    allowed = (high - low) / 2 + np.maximum(_OVERSHOOT * (high - low), _LEAST_SPREAD)
    return graph.op(
        "ReduceMax", graph.op("Div", graph.op("Abs", graph.op("Sub", features, (low + high) / 2)), allowed), axes=[1]
    )


def _bulk(graph: GraphBuilder, features: str, own: Array) -> str:
    """Above 1 for a blob that is both thick and round, where the kind has only thick lines and small dots."""
    most = float(np.quantile(own @ _BULK, 0.98)) + _BULK_ALLOWANCE
    return graph.op("Add", graph.op("MatMul", features, _BULK[:, None]), 1 - most)
