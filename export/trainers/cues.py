"""Teaches the `cues` detector. Everything is a mean or a covariance, so it takes a moment and repeats exactly."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from edge.detectors.cues import CELL, GRAPH, Cue, Settings, planes
from edge.graph import Graph
from edge.images import Array
from edge.recipe import Model
from edge.scene import Scene
from export.holdout import folds
from export.lesson import Lesson
from export.trainers.cues_graph import SPOTS, Norm, add_cues, add_residual, add_texture, add_windows, finish, start
from export.trainers.frames import require_size, spread

COST_MS_PER_MEGAPIXEL = 12.0

_MOST_FRAMES = 48
_SHRINKAGE = 0.4  # of each covariance towards its diagonal
_PLACE_FLOOR = 0.3  # no place on a part is trusted to vary less than this share of the mean variance
_USUAL_SPREAD = 0.12  # of a cue's log reading from frame to frame; what we assume until frames say otherwise
_USUAL_WEIGHT = 6  # that assumption counts as this many frames

Features = Mapping[str, Array]


def train(lesson: Lesson) -> Model:
    require_size(lesson, "cues", 8 * CELL)
    shapes = {name: plane.shape for name, plane in planes(lesson.good[0]).items()}
    good = _features(spread(lesson.good, _MOST_FRAMES), shapes)
    held_out = [
        _readings(_fit([good[index] for index in fitted], lesson.registered), [good[index] for index in held])
        for fitted, held in folds(len(good))
    ]
    graph, _ = start(shapes)
    outputs = add_cues(graph, add_texture(graph, shapes), shapes, _fit(good, lesson.registered))
    cues = [_scaled(name, readings) for name, readings in zip(outputs, np.concatenate(held_out).T, strict=True)]
    return Model.of(Settings(tuple(cues)), {GRAPH: finish(graph, outputs)})


def _features(scenes: Sequence[Scene], shapes: Mapping[str, tuple[int, ...]]) -> list[Features]:
    graph, _ = start(shapes)
    filters = Graph(finish(graph, {"texture": add_texture(graph, shapes)}))
    features: list[Features] = []
    for scene in scenes:
        inputs = planes(scene)
        kept = {name: inputs[name] for name in (*SPOTS, "weight", "shade")}
        features.append({"texture": filters(*inputs.values())[0], **kept})
    return features


def _fit(good: Sequence[Features], registered: bool) -> Norm:
    mean: dict[str, Array] = {"shade": np.median([frame["shade"] for frame in good], axis=0)}
    scale: dict[str, Array] = {}
    if registered:
        for name in ("texture", *SPOTS):
            mean[name] = sum(frame[name] for frame in good) / np.float32(len(good))
            variance = sum(np.square(frame[name] - mean[name]) for frame in good) / np.float32(len(good))
            variance = np.stack([cv2.GaussianBlur(channel, (0, 0), 1.2) for channel in variance[0]])[None]
            scale[name] = (variance + _PLACE_FLOOR * variance.mean(axis=(2, 3), keepdims=True) + 1e-6) ** -0.5
    else:
        total = sum(
            frame["texture"][0].reshape(len(frame["texture"][0]), -1) @ frame["weight"].ravel() for frame in good
        )
        mean["texture"] = np.reshape(total / max(sum(frame["weight"].sum() for frame in good), 1), (1, -1, 1, 1))
        mean |= dict.fromkeys(SPOTS, np.zeros(1))
    return Norm(mean, scale, _whitening(good, Norm(mean, scale, {})))


def _whitening(good: Sequence[Features], norm: Norm) -> dict[str, Array]:
    graph, _ = start({name: good[0][name].shape for name in ("texture", "weight")})
    windows = add_windows(graph, add_residual(graph, "texture", "texture", norm, "weight"), good[0]["weight"].shape[2:])
    pool = Graph(finish(graph, windows))
    frames = spread(good, 16)
    covariances = 0.0
    for frame in frames:
        samples = [pooled[0].reshape(pooled.shape[1], -1) for pooled in pool(frame["texture"], frame["weight"])]
        covariances += np.array([sample @ sample.T / (sample.shape[1] * len(frames)) for sample in samples], np.float64)
    whitening = {}
    for name, covariance in zip(windows, np.asarray(covariances), strict=True):
        steadied = covariance + np.diag(_SHRINKAGE * covariance.diagonal() + 1e-7)
        whitening[name] = np.linalg.inv(np.linalg.cholesky(steadied))
    return whitening


def _readings(norm: Norm, frames: Sequence[Features]) -> Array:
    """The peak of each cue on each frame, of shape (frames, cues)."""
    shapes = {name: plane.shape for name, plane in frames[0].items()}
    graph, _ = start(shapes)
    judge = Graph(finish(graph, add_cues(graph, "texture", shapes, norm)))
    return np.array([[heat.max() for heat in judge(*frame.values())] for frame in frames])


def _scaled(name: str, readings: Array) -> Cue:
    """A cue that wanders on good frames gets a low gain, and so has little say."""
    logs = np.log(np.maximum(readings, 0.05))
    typical = np.median(logs)
    excess = np.maximum(logs - typical, 0)
    wander = np.sqrt((2 * np.sum(excess**2) + _USUAL_WEIGHT * _USUAL_SPREAD**2) / (len(logs) + _USUAL_WEIGHT))
    return Cue(name, float(np.exp(typical)), float(_USUAL_SPREAD / wander))
