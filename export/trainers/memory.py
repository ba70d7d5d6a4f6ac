"""The memory of good patches: which to keep, and the graph that measures how far a patch lies from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.images import Array
from export.onnx.backbones import Grid, add_blur
from export.onnx.builder import GraphBuilder
from export.trainers.clusters import clusters
from export.trainers.memory_metric import fit_metric

_MOST_PATCHES = 16_000  # that are learned from
_BLENDED = 6  # a good patch often lies between kept ones, such as an edge that has moved a little
_BLEND_COST = 0.6  # of a usual squared distance, for each whole share of a further patch
_USUAL_WORTH, _RARE = 6.5, 1.3  # patches; and how much more than usual the like of a rare patch are taken to vary
_TIGHTEST, _LOOSENESS_SAY = 0.25, 0.6


@dataclass(frozen=True)
class Tuning:
    """`steadying` is added to the variances before whitening, as a share of their mean.

    A patch one step from where its like was taught counts as `place_weight` of a usual distance away.
    The map is blurred by `blur` patches, so a wide defect counts for more than one odd patch. `say` is its
    weight beside other memories.
    """

    size: int
    steadying: float
    place_weight: float
    blur: float
    say: float = 1.0


@dataclass(frozen=True)
class Head:
    """What faulty frames add to the map. A patch is as like them as the highest of `residual @ weights + biases`.

    Good frames peak at `usual`, and only what lies above that is added. So another kind of defect loses nothing.
    """

    weights: Array
    biases: Array
    usual: float


@dataclass(frozen=True)
class Memory:
    """A patch becomes `patch @ whitening + offsets`, whose last two features are its place.

    `kept` are good ones, and a squared distance from each is multiplied by its one of `gains`.
    """

    grid: Grid
    tuning: Tuning
    whitening: Array
    offsets: Array
    kept: Array
    gains: Array
    head: Head | None = None

    def teaching_graph(self) -> bytes:
        """It also takes a `ban` on each kept patch, and gives each patch's residual and nearest."""
        graph, count = GraphBuilder("memory", "For teaching."), math.prod(self.grid)
        patches = graph.input("patches", [count, len(self.whitening)], "the backbone's output")
        ban = graph.input("ban", [len(self.kept)], "large where not to be used")
        heat, residual, nearest = self.add_map(graph, patches, ban=ban)
        graph.output(heat, "heat", self.grid[::-1], "the map")
        graph.output(residual, "residual", [count, self.kept.shape[1]], "each patch less the nearest kept one")
        graph.output(nearest, "nearest", [count], "the index of the nearest kept patch", np.int64)
        return graph.to_bytes()

    def add_map(self, graph: GraphBuilder, patches: str, ban: str | None = None) -> tuple[str, str, str]:
        own = graph.op("Add", graph.op("MatMul", patches, graph.halved(self.whitening)), self.offsets)
        kept, halves = graph.halved(self.kept), -np.square(self.kept.astype(np.float16), dtype=float).sum(axis=1) / 2
        nearness = graph.op("Gemm", own, kept, halves, transB=1)
        if ban:
            nearness = graph.op("Sub", nearness, ban)
        blended = min(_BLENDED, len(self.kept))
        near = graph.ops("TopK", 2, nearness, [blended])[1]
        nearest, others = graph.op("Gather", near, 0, axis=1), graph.op("Slice", near, [1], [blended], [1])
        origin = graph.op("Gather", kept, nearest)
        residual = graph.op("Sub", own, origin)
        points = graph.op("Concat", graph.op("Gather", kept, others), graph.op("Unsqueeze", own, [1]), axis=1)
        distance = _off_their_plane(graph, graph.op("Sub", points, graph.op("Unsqueeze", origin, [1])), blended)
        heat = graph.op("Sqrt", self._map(graph, graph.op("Mul", distance, graph.op("Gather", self.gains, nearest))))
        if head := self.head:
            each = graph.op("Gemm", residual, head.weights, head.biases)
            likeness = self._map(graph, graph.op("Relu", graph.op("ReduceMax", each, axes=[1])))
            heat = graph.op("Add", heat, graph.op("Relu", graph.op("Sub", likeness, head.usual)))
        return graph.op("Squeeze", heat, [0, 1]), residual, nearest

    def _map(self, graph: GraphBuilder, values: str) -> str:
        return add_blur(graph, graph.op("Reshape", values, [1, 1, *self.grid[::-1]]), 1, self.tuning.blur)


def memory_graph(memories: Sequence[Memory]) -> bytes:
    """Each memory reads its own stretch of the features, and their maps are added.

    Two networks seldom take the same good patch for odd, so the sum has fewer stray peaks than either map.
    """
    graph, grid = GraphBuilder("memory", "How far each patch lies from the good ones."), memories[0].grid
    widths = [len(memory.whitening) for memory in memories]
    patches = graph.input("patches", [math.prod(grid), sum(widths)], "the backbone's output")
    maps = (
        graph.op("Mul", memory.add_map(graph, own)[0], memory.tuning.say)
        for memory, own in zip(memories, graph.ops("Split", len(widths), patches, widths, axis=1), strict=True)
    )
    graph.output(graph.op("Sum", *maps), "heat", grid[::-1], "higher is less like a good patch")
    return graph.to_bytes()


def _off_their_plane(graph: GraphBuilder, spans: str, count: int) -> str:
    """The squared length of the last of `count` vectors, less what a blend of the others explains.

    It is what remains of their matrix of products when the others are eliminated one by one.
    """
    products = graph.op("MatMul", spans, graph.op("Transpose", spans, perm=[0, 2, 1]))
    products = graph.op("Add", products, np.diag([_BLEND_COST] * (count - 1) + [0.0]))
    for size in range(count, 1, -1):
        pivot, row, column, rest = (
            graph.op("Slice", products, [top, left], [size if top else 1, size if left else 1], [1, 2])
            for top in (0, 1)
            for left in (0, 1)
        )
        products = graph.op("Sub", rest, graph.op("Mul", graph.op("Div", column, pivot), row))
    return graph.op("Relu", graph.op("Reshape", products, [-1]))


def fit_memory(frames: Sequence[Array], judged: Sequence[Array], changes: Array, grid: Grid, tuning: Tuning) -> Memory:
    """`frames` are the backbone's outputs for good frames, and `judged` marks the patches of each that count.

    `changes` are what painted marks did to the patches of some frames.
    """
    places = np.concatenate([np.flatnonzero(each) for each in judged])
    patches = np.concatenate([frame[each] for frame, each in zip(frames, judged, strict=True)])
    order = np.random.default_rng(0).permutation(len(patches))[:_MOST_PATCHES]
    mean = patches.mean(axis=0)
    patches, places = patches[order] - mean, places[order]
    whitening = np.pad(fit_metric(patches, changes, tuning.steadying), ((0, 0), (0, 2)))
    where = np.zeros((math.prod(grid), whitening.shape[1]), np.float32)
    where[:, -2:] = tuning.place_weight * (np.indices(grid[::-1]).reshape(2, -1).T - np.divide(grid[::-1], 2))
    patches = patches @ whitening + where[places]
    kept, nearest = clusters(patches, tuning.size)
    gains = _gains(np.square(patches - kept[nearest]).sum(axis=1), nearest)
    return Memory(grid, tuning, whitening, where - mean @ whitening, kept, gains)


def _gains(distances: Array, nearest: Array) -> Array:
    """A distance counts for more near a kept patch whose like hardly vary. The few like a rare one say little."""
    shares = distances / (distances.mean() + 1e-9)
    looseness = (np.bincount(nearest, shares) + _USUAL_WORTH) / (np.bincount(nearest) - 1 + _USUAL_WORTH / _RARE)
    return np.asarray(looseness.clip(_TIGHTEST) ** -_LOOSENESS_SAY, np.float32)
