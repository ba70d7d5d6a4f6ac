"""The memory of good patches: which to keep, and the graph that measures how far a patch lies from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from edge.images import Array
from export.onnx.backbones import Grid, add_blur
from export.onnx.builder import GraphBuilder

_MOST_PATCHES = 16_000  # that are learned from
_MOST_CANDIDATES = 8_000
_SKETCH = 48  # dimensions that are enough to tell far from near


@dataclass(frozen=True)
class Tuning:
    """`steadying` is added to the variances before whitening, as a share of their mean.

    A patch one step from where its like was taught counts as `place_weight` of a usual distance away.
    The map is blurred by `blur` patches, so a wide defect counts for more than one odd patch.
    """

    size: int
    steadying: float
    place_weight: float
    blur: float


@dataclass(frozen=True)
class Head:
    """What faulty frames add to the map. A patch is as like them as the highest of `residual @ weights + biases`.

    Good frames peak at `usual`, which is taken off again. The map never loses more than `most_lost`.
    """

    weights: Array
    biases: Array
    usual: float
    most_lost: float


@dataclass(frozen=True)
class Memory:
    """A patch becomes `patch @ whitening + offsets`, whose last two features are its place. `kept` are good ones."""

    grid: Grid
    tuning: Tuning
    whitening: Array
    offsets: Array
    kept: Array

    def graph(self, head: Head | None = None, *, for_teaching: bool = False) -> bytes:
        """In teaching it also takes a `ban` on each kept patch, and gives each patch's residual and nearest."""
        graph, count = GraphBuilder("memory", "How far each patch lies from the good ones."), math.prod(self.grid)
        patches = graph.input("patches", [count, len(self.whitening)], "the backbone's output")
        own = graph.op("Add", graph.op("MatMul", patches, graph.halved(self.whitening)), self.offsets)
        kept, halves = graph.halved(self.kept), -np.square(self.kept.astype(np.float16), dtype=float).sum(axis=1) / 2
        nearness = graph.op("Gemm", own, kept, halves, transB=1)
        if for_teaching:
            nearness = graph.op("Sub", nearness, graph.input("ban", [len(self.kept)], "large where not to be used"))
        nearest = graph.op("ArgMax", nearness, axis=1, keepdims=0)
        residual = graph.op("Sub", own, graph.op("Gather", kept, nearest))
        heat = graph.op("Sqrt", self._map(graph, graph.op("ReduceSumSquare", residual, axes=[1])))
        if head:
            each = graph.op("Gemm", residual, head.weights, head.biases)
            likeness = self._map(graph, graph.op("Relu", graph.op("ReduceMax", each, axes=[1])))
            heat = graph.op("Add", heat, graph.op("Max", graph.op("Sub", likeness, head.usual), -head.most_lost))
        graph.output(graph.op("Squeeze", heat, [0, 1]), "heat", self.grid[::-1], "higher is less like a good patch")
        if for_teaching:
            graph.output(residual, "residual", [count, self.kept.shape[1]], "each patch less the nearest kept one")
            graph.output(nearest, "nearest", [count], "the index of the nearest kept patch", np.int64)
        return graph.to_bytes()

    def _map(self, graph: GraphBuilder, values: str) -> str:
        return add_blur(graph, graph.op("Reshape", values, [1, 1, *self.grid[::-1]]), 1, self.tuning.blur)


def fit_memory(frames: Sequence[Array], judged: Sequence[Array], grid: Grid, tuning: Tuning) -> Memory:
    """`frames` are the backbone's outputs for good frames, and `judged` marks the patches of each that count."""
    places = np.concatenate([np.flatnonzero(each) for each in judged])
    patches = np.concatenate([frame[each] for frame, each in zip(frames, judged, strict=True)])
    order = np.random.default_rng(0).permutation(len(patches))[:_MOST_PATCHES]
    mean = patches.mean(axis=0)
    patches, places = patches[order] - mean, places[order]
    whitening = np.pad(_whitening(patches[:_MOST_CANDIDATES], tuning.steadying), ((0, 0), (0, 2)))
    where = np.zeros((math.prod(grid), whitening.shape[1]), np.float32)
    where[:, -2:] = tuning.place_weight * (np.indices(grid[::-1]).reshape(2, -1).T - np.divide(grid[::-1], 2))
    kept = _centres(patches @ whitening + where[places], tuning.size)
    return Memory(grid, tuning, whitening, where - mean @ whitening, kept)


def _whitening(patches: Array, steadying: float) -> Array:
    """Plays down the ways in which like patches differ. What is left of a usual patch then has a length of 1."""
    scale = 1 / (patches.std(axis=0) + 1e-3 * patches.std() + 1e-6)
    patches = patches * scale
    centres = _centres(patches, 200)
    residuals = patches - centres[_nearest(patches, centres)]
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(residuals))
    variances = variances.clip(0) + 1e-4
    gains = 1 / (variances + steadying * variances.mean())
    return np.asarray(scale[:, None] * axes * np.sqrt(gains / (gains @ variances)), np.float32)


def _centres(patches: Array, most: int) -> Array:
    """Chosen farthest first, so that rare patches are kept too; each is then moved to the mean of those near it."""
    candidates = patches[:_MOST_CANDIDATES]
    sketch = np.random.default_rng(0).standard_normal((_SKETCH, patches.shape[1]), np.float32) @ candidates.T
    lengths, distances, chosen = np.square(sketch).sum(axis=0), np.full(len(candidates), np.inf, np.float32), [0]
    for _ in range(min(most, len(patches) // 2) - 1):
        np.minimum(distances, lengths + lengths[chosen[-1]] - 2 * sketch[:, chosen[-1]] @ sketch, out=distances)
        chosen.append(int(distances.argmax()))
    nearest = _nearest(patches, candidates[chosen])
    members = sparse.csr_array((np.ones(len(patches), np.float32), (nearest, np.arange(len(patches)))))
    counts = members.sum(axis=1)
    return np.asarray((members @ patches)[counts > 0] / counts[counts > 0, None])


def _nearest(patches: Array, centres: Array) -> Array:
    halves = np.square(centres).sum(axis=1) / 2
    batches = np.array_split(patches, len(patches) // 512 + 1)
    return np.concatenate([(batch @ centres.T - halves).argmax(axis=1) for batch in batches])
