"""Fits one fixed 5-tap predictor with bias to the column sums of good frames, and one to their row sums."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from edge.images import Array
from edge.inspection.detectors.projection import DIRECTIONS, POOLED, STRIPS, TAPS, ProjectionSettings, project
from edge.inspection.graph import Graph
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.onnx.builder import GraphBuilder
from export.trainers.frames import no_material, require_size, spread
from export.trainers.method import Method

MAX_FRAMES = 64
NOISE_FLOOR = 1e-4  # of the mean level; keeps a flawless drawn frame from setting a limit of nothing

Predictor = tuple[Array, float]  # the weights, oldest step first, and the bias


def train(training_set: TrainingSet) -> Model:
    return assemble(training_set, [_least_squares(*runs(training_set, axis)) for axis in range(len(DIRECTIONS))])


METHOD = Method(
    train,
    cost_ms_per_megapixel=0.3,
    looks_for="lines right across or along the web",
    starts=("web", "boards"),
    backstop=True,
)


def runs(training_set: TrainingSet, axis: int) -> tuple[Array, Array]:
    """Five steps of a normalised projection, (samples, 5), and the step after them, (samples,)."""
    found = []
    for signals, trust in _projections(training_set, axis):
        windows = sliding_window_view(signals, TAPS + 1, axis=1)[:, : 1 - POOLED]
        found.append(windows[np.broadcast_to(trust >= trust.max() / 2, windows.shape[:2])])
    steps = np.concatenate(found)
    return steps[:, :TAPS], steps[:, TAPS]


def assemble(training_set: TrainingSet, predictors: Sequence[Predictor]) -> Model:
    """Scales the errors so that both directions, and blocks and whole frame, peak near 1 on good frames."""
    files, taps = {}, max(len(weights) for weights, _ in predictors)
    for axis, (direction, (weights, bias)) in enumerate(zip(DIRECTIONS, predictors, strict=True)):
        predictor = np.pad(weights, (taps - len(weights), 0)), bias
        unscaled = Graph(_graph(direction, predictor, np.ones(STRIPS + 1)))
        peaks = np.array([unscaled(*inputs)[0].max(axis=1) for inputs in _projections(training_set, axis, taps)])
        typical = np.median([[frame[:-1].max()] * STRIPS + [frame[-1]] for frame in peaks], axis=0)
        files[f"{direction}.onnx"] = _graph(direction, predictor, 1 / np.maximum(typical, np.sqrt(NOISE_FLOOR)))
    return Model.of(ProjectionSettings(taps), files)


def difference(predictor: Predictor, original: Callable[[Array], Array], training_set: TrainingSet) -> float:
    """The most that the graph's errors differ from those that `original`'s predictions give, on good frames."""
    taps, worst = len(predictor[0]), 0.0
    graph = Graph(_graph(DIRECTIONS[0], predictor, np.ones(STRIPS + 1)))
    for signals, _ in _projections(training_set, 0, taps)[:4]:
        steps = sliding_window_view(signals.astype(float), taps + 1, axis=1)
        errors = steps[..., taps] - original(steps[..., :taps].reshape(-1, taps)).reshape(steps.shape[:2])
        errors = np.abs(sliding_window_view(errors, POOLED, axis=1).mean(axis=2))
        roughness = np.sqrt((errors.mean(axis=1, keepdims=True) + NOISE_FLOOR) / (1 + NOISE_FLOOR))
        ours = graph(signals, np.ones((STRIPS + 1, 1), np.float32))[0] * roughness
        worst = max(worst, float(np.abs(ours - errors).max()))
    return worst


def _projections(training_set: TrainingSet, axis: int, taps: int = TAPS) -> list[tuple[Array, Array]]:
    require_size(training_set, "projection", 2 * (taps + POOLED))
    projections = [project(prepared, axis, taps) for prepared in spread(training_set.good, MAX_FRAMES)]
    if projections := [(signals, trust) for signals, trust in projections if trust.any()]:
        return projections
    raise no_material("projection")


def _least_squares(past: Array, following: Array) -> Predictor:
    inputs = np.column_stack([past, np.ones(len(past))])
    gram = inputs.T @ inputs + len(inputs) * NOISE_FLOOR**2 * np.eye(TAPS + 1)
    solution = np.linalg.solve(gram, inputs.T @ following)
    return solution[:TAPS], float(solution[TAPS])


def _graph(direction: str, predictor: Predictor, scales: Array) -> bytes:
    weights, bias = predictor
    span = len(weights) + POOLED
    graph = GraphBuilder(
        direction, f"Errors of a fixed {len(weights)}-tap linear predictor on the sums of a frame's {direction}."
    )
    signals = graph.input(
        "signals",
        [STRIPS + 1, "steps"],
        f"Sums of {STRIPS} overlapping blocks and then of the whole frame, each divided by its mean, minus 1.",
    )
    trust = graph.input(
        "trust", [STRIPS + 1, "runs_or_1"], f"From 0 to 1 for each run of {span} steps; one column of ones trusts all."
    )
    # Predicting, subtracting and averaging are all linear, so they are one convolution.
    kernel = np.convolve(np.append(-weights, 1), np.full(POOLED, 1 / POOLED))
    errors = graph.op("Conv", graph.op("Unsqueeze", signals, [1]), kernel[None, None], [-bias])
    errors = graph.op("Mul", graph.op("Abs", graph.op("Squeeze", errors, [1])), trust)
    # A rougher frame errs more all over. Dividing by the root of that evens good frames out and keeps wide faults.
    total, trusted = (graph.op("ReduceMean", value, axes=[1]) for value in (errors, trust))
    roughness = graph.op("Div", graph.op("Add", total, NOISE_FLOOR), graph.op("Add", trusted, NOISE_FLOOR))
    graph.output(
        graph.op("Mul", errors, graph.op("Div", scales[:, None], graph.op("Sqrt", roughness))),
        "errors",
        [STRIPS + 1, "runs"],
        f"For each run of {span} steps, the size of the mean error of its last {POOLED}. Good frames peak near 1.",
    )
    return graph.to_bytes()
