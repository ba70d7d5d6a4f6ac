"""Teaches the `cues` detector. Everything is a mean or a covariance, so it takes a moment and repeats exactly."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.cues import CELL, GRAPH, UNMASKED_GRAPH, Cue, CuesSettings, planes
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.teaching.holdout import folds, upper_spread
from export.trainers.cues_graph import DISTANCES, SPOTS, CuesGraph, Norm, Shapes
from export.trainers.cues_signatures import Signature, signatures
from export.trainers.frames import require_size, spread
from export.trainers.method import Method

_MOST_FRAMES, _LEAST_FRAMES = 48, 4
_WEB_PIXELS, _PART_PIXELS = 16e6, 100e6  # that are learned from; a part needs many frames at each place
_PLACE_PIXELS = 3.5e6  # a part's maps take 6.5 bytes a pixel, so those of a larger part are coarser
_SHRINKAGE = 0.4  # of each covariance towards its diagonal
_PLACE_FLOOR = 0.07  # no place on a part is trusted to vary less than this share of the mean variance
# How far a cue's log reading wanders from frame to frame, until the frames say otherwise.
_USUAL_WANDER = {"texture_.*": 0.16, "bright_.*": 0.45, ".*": 0.27}
_COMMON_WANDER = 0.25
_FAINTEST = 0.05

Features = Mapping[str, Array]
Frames = Sequence[Sequence[Features]]  # each frame's tiles
Measure = Callable[[Features], dict[str, Array]]


def train(training_set: TrainingSet) -> Model:
    require_size(training_set, "cues", 8 * CELL)
    registered, shapes = training_set.registered, _shapes(planes(training_set.good[0]))
    graph = CuesGraph(shapes)
    filters = Graph(graph.finish({"texture": graph.texture()}))
    frames = [[_features(filters, tile) for tile in tiles] for tiles in _frames(training_set)]
    graph = CuesGraph(_shapes(frames[0][0]))
    mean = Norm({"texture": _mean(frames, "texture", registered)})
    residual = Graph(graph.finish({"residual": graph.residual("texture", mean)}))
    known = signatures(training_set, lambda tile: residual.named(_features(filters, tile))[0][0])
    held_out = [
        _readings(_fit([frames[index] for index in fitted], known, registered), [frames[index] for index in held])
        for fitted, held in folds(len(frames))
    ]
    norm, files = _fit(frames, known, registered), {}
    for file in (GRAPH,) if registered else (GRAPH, UNMASKED_GRAPH):
        graph = CuesGraph(shapes, masks=file == GRAPH)
        outputs = graph.cues(graph.texture(), norm)
        files[file] = graph.finish(outputs)
    cues = [_scaled(name, readings) for name, readings in zip(outputs, np.concatenate(held_out).T, strict=True)]
    return Model.of(CuesSettings(tuple(cues)), files)


METHOD = Method(
    train,
    cost_ms_per_megapixel=7.5,
    looks_for="fine changes of texture and shade",
    starts=("web", "boards", "part"),
    sees_wrong_product=True,
    usual_spread=0.078,
    minds_skew=True,
    trust={"part": 0.7},
)


def _frames(training_set: TrainingSet) -> list[list[PreparedFrame]]:
    """The tiles to learn from, frame by frame. On a web, any tile may stand for a frame."""
    tiles = training_set.good
    count = max(tile.tile for tile in tiles) + 1 if training_set.registered else 1
    most = (_PART_PIXELS if training_set.registered else _WEB_PIXELS) / (count * tiles[0].grey.size)
    frames = [list(tiles[start : start + count]) for start in range(0, len(tiles), count)]
    return spread(frames, int(np.clip(most, _LEAST_FRAMES, _MOST_FRAMES)))


def _features(filters: Graph, tile: PreparedFrame) -> Features:
    inputs = planes(tile)
    kept = {name: inputs[name] for name in (*SPOTS, "weight", "shade", "tile")}
    return {"texture": filters.named(inputs)[0], **kept}


def _shapes(tile: Features) -> Shapes:
    return {name: plane.shape for name, plane in tile.items()}


def _mean(frames: Frames, name: str, registered: bool) -> Array:
    """At each place on a part; over all that is judged on a web."""
    if registered:
        means = (sum(tile[name][0] for tile in tiles) / np.float32(len(frames)) for tiles in zip(*frames, strict=True))
        return np.array([_coarsened(np.asarray(mean), frames) for mean in means])
    total = sum(np.tensordot(tile[name][0], tile["weight"][0, 0]) for (tile,) in frames)
    return np.reshape(total / max(sum(tile["weight"].sum() for (tile,) in frames), 1), (1, -1, 1, 1))


def _coarsened(channels: Array, frames: Frames) -> Array:
    step = math.ceil(math.sqrt(len(frames[0]) * frames[0][0]["weight"].size * CELL**2 / _PLACE_PIXELS))
    size = tuple(max(side // step, 1) for side in channels.shape[:0:-1])
    return np.array([cv2.resize(channel, size, interpolation=cv2.INTER_AREA) for channel in channels])


def _fit(frames: Frames, known: Mapping[str, Signature], registered: bool) -> Norm:
    tiles = [tile for frame in frames for tile in frame]
    few = spread(tiles, max(12, 2 * len(frames[0]) - 1))
    norm = Norm({name: _mean(frames, name, registered) for name in ("texture", *(SPOTS if registered else ()))})
    norm.mean["shade"] = np.median([tile["shade"] for tile in tiles], axis=0)

    def measure(build: Callable[[CuesGraph, str], dict[str, str]]) -> Measure:
        graph = CuesGraph(_shapes(tiles[0]))
        outputs = build(graph, graph.residual("texture", norm))
        run = Graph(graph.finish({f"measured_{name}": value for name, value in outputs.items()}))
        return lambda tile: dict(zip(outputs, run.named(tile), strict=True))

    look = measure(lambda graph, residual: {"look": graph.look(residual, norm)})
    norm = replace(norm, looks=np.array([look(tile)["look"].ravel() for tile in spread(tiles, 8 * _MOST_FRAMES)]))
    covariance = np.cov(norm.looks.T, bias=True)
    norm.whitening["look"] = _inverse_root(covariance, 0.1 * covariance.diagonal().mean() + 1e-4)
    windows = dict.fromkeys(signature.window for signature in known.values())
    whitening = _whitening(measure(lambda graph, residual: graph.windows(residual, windows)), few, windows)
    for name, signature in known.items():
        direction = whitening[signature.window] @ signature.push
        weights = direction / (np.linalg.norm(direction) + 1e-9) @ whitening[signature.window]
        norm.signatures[name] = signature.window, weights
    departures = partial(CuesGraph.departures, norm=norm)
    if registered:
        norm.scale.update(_scales(measure(departures), frames))
    norm.whitening.update(_whitening(measure(departures), few, DISTANCES))
    return norm


def _scales(measure: Measure, frames: Frames) -> dict[str, Array]:
    """One over the deviation at each place of each map. Blurred, since parts never sit quite alike."""
    variances = defaultdict(list)
    for tiles in zip(*frames, strict=True):
        totals: dict[str, Array] = {}
        for tile in tiles:
            totals = {name: totals.get(name, 0) + each[0] * each[0] for name, each in measure(tile).items()}
        for name, total in totals.items():
            blurred = np.array([cv2.GaussianBlur(channel / len(frames), (0, 0), 1) for channel in total])
            variances[name].append(_coarsened(blurred, frames))
    stacks = {name: np.array(each) for name, each in variances.items()}
    return {
        name: (each + _PLACE_FLOOR * each.mean(axis=(0, 2, 3), keepdims=True) + 1e-6) ** -0.5
        for name, each in stacks.items()
    }


def _whitening(measure: Measure, tiles: Sequence[Features], names: Collection[str]) -> dict[str, Array]:
    sums = dict.fromkeys(names, np.zeros(1))
    for maps in map(measure, tiles):
        for name in names:
            samples = maps[name].reshape(maps[name].shape[1], -1)
            sums[name] = sums[name] + samples @ samples.T / (samples.shape[1] * len(tiles))
    return {name: _inverse_root(each, _SHRINKAGE * each.diagonal() + 1e-7) for name, each in sums.items()}


def _inverse_root(covariance: Array, steadying: Array | float) -> Array:
    return np.linalg.inv(np.linalg.cholesky(covariance + steadying * np.eye(len(covariance))))


def _readings(norm: Norm, frames: Frames) -> Array:
    """The peak of each cue on each tile, of shape (tiles, cues)."""
    graph = CuesGraph(_shapes(frames[0][0]))
    judge = Graph(graph.finish(graph.cues("texture", norm)))
    return np.array([[heat.max() for heat in judge.named(tile)] for frame in frames for tile in frame])


def _scaled(name: str, readings: Array) -> Cue:
    """A cue that wanders on good frames gets a low gain, and so has little say."""
    readings = np.sort(np.maximum(readings, _FAINTEST)).astype(float)
    if name.startswith("whole_"):
        return _backstop(name, readings)
    usual = next(wander for pattern, wander in _USUAL_WANDER.items() if re.fullmatch(pattern, name))
    typical, wander = upper_spread(np.log(readings), usual)
    return Cue(name, float(np.exp(typical)), _COMMON_WANDER / wander, _FAINTEST)


def _backstop(name: str, readings: Array) -> Cue:
    """Silent through ordinary changes of light and lot, then steep: these catch the wrong product."""
    median = float(np.median(readings))
    if name == "whole_shade":
        quiet, gain = max(1.3 * median, 1.1 * float(readings[-2:][0])), 4.5
    else:
        quiet, gain = max(median, 1.0) * (1.9 + 4 / len(readings)), 3.0
    return Cue(name, quiet, gain, quiet)
