"""Teaches the `cues` detector. Everything is a mean or a covariance, so it takes a moment and repeats exactly."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.cues import CELL, GRAPH, Cue, CuesSettings, planes
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.teaching.holdout import folds, upper_spread
from export.trainers.cues_graph import (
    SPOTS,
    Norm,
    Shapes,
    add_cues,
    add_look,
    add_residual,
    add_texture,
    add_windows,
    finish,
    start,
)
from export.trainers.cues_signatures import Signature, signatures
from export.trainers.frames import require_size, spread

COST_MS_PER_MEGAPIXEL = 12.5

_MOST_FRAMES = 48
_SHRINKAGE = 0.4  # of each covariance towards its diagonal
_PLACE_FLOOR = 0.07  # no place on a part is trusted to vary less than this share of the mean variance
# How far a cue's log reading wanders from frame to frame, until the frames say otherwise.
_USUAL_WANDER = {
    "texture_(8x8|16x16|5x40|40x5)": 0.16,
    "texture_.*": 0.27,
    "bright_.*": 0.45,
    "dark_spots_.*": 0.3,
    ".*": 0.26,
}
_TRUST = 0.85  # the power of the measured wander; the usual one has the rest
_COMMON_WANDER = 0.25
_FAINTEST = 0.05

Features = Mapping[str, Array]


def train(training_set: TrainingSet) -> Model:
    require_size(training_set, "cues", 8 * CELL)
    shapes = {name: plane.shape for name, plane in planes(training_set.good[0]).items()}
    graph, _ = start(shapes)
    filters = Graph(finish(graph, {"texture": add_texture(graph, shapes)}))
    good = [_features(filters, prepared) for prepared in spread(training_set.good, _MOST_FRAMES)]
    mean = _mean(good, "texture", training_set.registered)
    known = signatures(training_set, lambda prepared: (_features(filters, prepared)["texture"] - mean)[0])
    held_out = [
        _readings(
            _fit([good[index] for index in fitted], known, training_set.registered), [good[index] for index in held]
        )
        for fitted, held in folds(len(good))
    ]
    graph, _ = start(shapes)
    outputs = add_cues(graph, add_texture(graph, shapes), shapes, _fit(good, known, training_set.registered))
    cues = [_scaled(name, readings) for name, readings in zip(outputs, np.concatenate(held_out).T, strict=True)]
    return Model.of(CuesSettings(tuple(cues)), {GRAPH: finish(graph, outputs)})


def _features(filters: Graph, prepared: PreparedFrame) -> Features:
    inputs = planes(prepared)
    return {"texture": filters(*inputs.values())[0], **{name: inputs[name] for name in (*SPOTS, "weight", "shade")}}


def _shapes(frame: Features) -> Shapes:
    return {name: plane.shape for name, plane in frame.items()}


def _mean(good: Sequence[Features], name: str, registered: bool) -> Array:
    """At each place on a part; over all that is judged on a web."""
    if registered:
        return np.asarray(sum(frame[name] for frame in good) / np.float32(len(good)))
    total = sum(np.tensordot(frame[name][0], frame["weight"][0, 0]) for frame in good)
    return np.reshape(total / max(sum(frame["weight"].sum() for frame in good), 1), (1, -1, 1, 1))


def _fit(good: Sequence[Features], known: Mapping[str, Signature], registered: bool) -> Norm:
    shade = np.median([frame["shade"] for frame in good], axis=0)
    norm = Norm({"shade": shade, "texture": _mean(good, "texture", registered)})
    graph, _ = start(_shapes(good[0]))
    residual = add_residual(graph, "texture", norm)
    windows = add_windows(graph, residual, _shapes(good[0]), norm)
    measure = Graph(finish(graph, {"look": add_look(graph, residual, norm), **windows}))

    def pool(frame: Features) -> list[Array]:
        return measure(*frame.values())[1:]

    norm = replace(norm, looks=np.array([measure(*frame.values())[0].ravel() for frame in good]))
    covariance = np.cov(norm.looks.T, bias=True)
    norm.whitening["look"] = _inverse_root(covariance, 0.1 * covariance.diagonal().mean() + 1e-4)
    if registered:
        for name in SPOTS:
            norm.mean[name] = _mean(good, name, registered)
        spots = ([frame[name] - norm.mean[name] for name in SPOTS] for frame in good)
        norm.scale.update(zip(SPOTS, _scales(spots), strict=True))
        norm.scale.update(zip(windows, _scales(pool(frame) for frame in good), strict=True))
        del norm.scale["texture_1x1"]  # no cue reads single cells of a part
    pooled = zip(*(pool(frame) for frame in spread(good, 12)), strict=True)
    for name, maps in zip(windows, pooled, strict=True):
        norm.whitening[name] = _whitening([each * norm.scale.get(name, 1) for each in maps])
    for name, signature in known.items():
        scale = norm.scale[signature.window].mean(axis=(0, 2, 3)) if registered else 1
        direction = norm.whitening[signature.window] @ (signature.push * scale)
        norm.signatures[name] = signature.window, direction / (np.linalg.norm(direction) + 1e-9)
    return norm


def _scales(residuals: Iterable[Sequence[Array]]) -> list[Array]:
    """One over the deviation at each place, for each of a frame's maps. Blurred, since parts never sit quite alike."""
    totals: dict[int, Array] = {}
    count = 0
    for maps in residuals:
        totals = {index: totals.get(index, 0) + each * each for index, each in enumerate(maps)}
        count += 1
    variances = (
        np.stack([cv2.GaussianBlur(channel / count, (0, 0), 1) for channel in total[0]]) for total in totals.values()
    )
    return [(each + _PLACE_FLOOR * each.mean(axis=(1, 2), keepdims=True) + 1e-6)[None] ** -0.5 for each in variances]


def _whitening(maps: Sequence[Array]) -> Array:
    samples = [each[0].reshape(each.shape[1], -1) for each in maps]
    covariance = np.array([sample @ sample.T / sample.shape[1] for sample in samples], np.float64).mean(axis=0)
    return _inverse_root(covariance, _SHRINKAGE * covariance.diagonal() + 1e-7)


def _inverse_root(covariance: Array, steadying: Array | float) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance + steadying * np.eye(len(covariance))))


def _readings(norm: Norm, frames: Sequence[Features]) -> Array:
    """The peak of each cue on each frame, of shape (frames, cues)."""
    graph, _ = start(_shapes(frames[0]))
    judge = Graph(finish(graph, add_cues(graph, "texture", _shapes(frames[0]), norm)))
    return np.array([[heat.max() for heat in judge(*frame.values())] for frame in frames])


def _scaled(name: str, readings: Array) -> Cue:
    """A cue that wanders on good frames gets a low gain, and so has little say."""
    readings = np.sort(np.maximum(readings, _FAINTEST)).astype(float)
    if name.startswith("whole_"):
        return _backstop(name, readings)
    if len(readings) >= 12 and not name.startswith("texture_"):
        readings[-1] = readings[-2]  # one unnoticed speck among the good frames must not blunt its cue
    usual = next(wander for pattern, wander in _USUAL_WANDER.items() if re.fullmatch(pattern, name))
    typical, wander = upper_spread(np.log(readings), usual)
    return Cue(name, float(np.exp(typical)), _COMMON_WANDER / (wander**_TRUST * usual ** (1 - _TRUST)), _FAINTEST)


def _backstop(name: str, readings: Array) -> Cue:
    """Silent through ordinary changes of light and lot, then steep: these catch the wrong product."""
    median = float(np.median(readings))
    if name == "whole_shade":
        quiet, gain = max(1.3 * median, 1.1 * float(readings[-2:][0])), 4.5
    else:
        quiet, gain = max(median, 1.0) * (1.9 + 4 / len(readings)), 3.0
    return Cue(name, quiet, gain, quiet)
