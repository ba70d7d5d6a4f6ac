"""Learns a code for the Gabor features of good patches, and remembers the codes."""

import numpy as np

from edge.images import Array
from edge.inspection.detectors.gabor import PATCH_PX, describe
from edge.inspection.graph import Graph
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.onnx.networks import NetworkBuilder, dense_graph
from export.trainers.frames import no_material, require_size, spread
from export.trainers.gabor_bank import filter_graph
from export.trainers.method import Method

LEAST_LIMIT = 1.05  # the paper's threshold: a patch no farther off than good ones lie apart is never a defect

CODE = 160
MEMORY = 2048
NEIGHBOURS = 4
MAX_FRAMES = 48
MAX_PATCHES = 24_000
VARIANCE_FLOOR = 0.01
ENCODER_MEANING = "The autoencoder's code for each patch's Gabor features."


def train(training_set: TrainingSet) -> Model:
    features = patches(training_set)
    return assemble(features, fit_encoder(features))


METHOD = Method(
    train,
    cost_ms_per_megapixel=100.0,
    looks_for="changes in the weave",
    joins=("web",),
    steady=False,
    least_limit=LEAST_LIMIT,
)


def patches(training_set: TrainingSet) -> Array:
    """The features of good patches from all over the training set, (patches, 180), shuffled."""
    require_size(training_set, "gabor", 2 * PATCH_PX)
    filters, prepared_frames, random = (
        Graph(filter_graph()),
        spread(training_set.good, MAX_FRAMES),
        np.random.default_rng(0),
    )
    found = [
        random.permutation(describe(prepared, filters)[0])[: MAX_PATCHES // len(prepared_frames)].copy()
        for prepared in prepared_frames
    ]
    features = random.permutation(np.concatenate(found))
    if len(features) <= NEIGHBOURS:
        raise no_material("gabor")
    return features


def fit_encoder(features: Array) -> bytes:
    """The best linear autoencoder spans the leading principal components, so it needs no descent.

    Of all the codes for that span we take the whitened one, in which a distance counts in standard deviations.
    """
    mean, scale = features.mean(axis=0, dtype=np.float64), features.std(axis=0, dtype=np.float64) + 1e-3
    variances, axes = np.linalg.eigh(np.cov((features - mean) / scale, rowvar=False))
    weights = axes[:, -CODE:] / np.sqrt(variances[-CODE:] + VARIANCE_FLOOR) / scale[:, None]
    return dense_graph([(weights, -mean @ weights)], ENCODER_MEANING)


def assemble(features: Array, encoder: bytes, neighbours: int = NEIGHBOURS) -> Model:
    memory = _memory_graph(Graph(encoder)(features[:MEMORY])[0], neighbours)
    return Model({}, {"filters.onnx": filter_graph(), "encoder.onnx": encoder, "memory.onnx": memory})


def _memory_graph(codes: Array, neighbours: int) -> bytes:
    centre = codes.mean(axis=0, dtype=np.float64)  # distances come from products, which lose digits far from zero
    codes = codes - centre
    squares = np.square(codes).sum(axis=1)
    apart = np.maximum(squares[:, None] - 2 * codes @ codes.T + squares, 0)
    np.fill_diagonal(apart, np.inf)
    spacing = np.sqrt(np.partition(apart, neighbours - 1, axis=1)[:, :neighbours]).mean(axis=1)
    # Repeated frames put twins in the memory, and next to a twin everything would look far away.
    spacing = np.maximum(spacing, 0.05 * np.sqrt(squares.mean()) + 1e-3)

    graph = NetworkBuilder("memory", f"Nearest-neighbour ratio against the codes of {len(codes)} good patches.")
    query = graph.op("Sub", graph.input("codes", ["patches", codes.shape[1]], "The output of encoder.onnx."), centre)
    closeness = graph.op("Gemm", query, 2 * codes.T, -squares)
    closest, which = graph.top_k(closeness, neighbours)
    distances = graph.op(
        "Sqrt", graph.op("Relu", graph.op("Sub", graph.op("ReduceSumSquare", query, axes=[1]), closest))
    )
    ours, theirs = (
        graph.op("ReduceMean", value, axes=[1], keepdims=0) for value in (distances, graph.op("Gather", spacing, which))
    )
    graph.output(
        graph.op("Div", ours, theirs),
        "ratios",
        ["patches"],
        f"Mean distance to the {neighbours} nearest good patches, over theirs to their own nearest. Good is near 1.",
    )
    return graph.to_bytes()
