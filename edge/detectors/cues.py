"""The default detector: many cheap cues, each judged against what it reads on good frames.

A cue is a map of how unusual each place is in one respect: its texture through a window of one shape, or a dark or
bright spot of one size. The frame is as bad as its worst cue.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.evidence import HeatMap, Spot
from edge.graph import Graph
from edge.images import Array, size_of
from edge.manifest import Positive, Record
from edge.recipe import Model
from edge.scene import Scene

CELL = 4
LEVELS = 4
GRAPH = "cues.onnx"
_BLACK = 0.2  # added before the logarithm, as a share of the mean grey level, so that noise in shadows stays small
_LEVELS_8_BIT = np.arange(256, dtype=np.float32)


class Cue(Record, frozen=True):
    """A reading becomes the raw value (reading / typical) ** gain, which spreads alike for every cue."""

    name: str
    typical: Positive
    gain: float

    def raw(self, reading: Array) -> Array:
        return (reading / np.float32(self.typical)) ** np.float32(self.gain)


class Settings(Record, frozen=True):
    cues: tuple[Cue, ...]


class Detector:
    border_px = CELL

    def __init__(self, model: Model) -> None:
        self._cues = model.read(Settings).cues
        self._graph = Graph(model.files[GRAPH])

    def look(self, scene: Scene) -> "Readings":
        return Readings(self._cues, self._graph(*planes(scene).values()), size_of(scene.grey))


@dataclass(frozen=True)
class Readings:
    """One map per cue. Most frames pass, so the maps are merged only when someone asks where."""

    cues: tuple[Cue, ...]
    maps: list[Array]
    size: tuple[int, int]

    @cached_property
    def _peaks(self) -> list[float]:
        return [(float(heat.max()) / cue.typical) ** cue.gain for cue, heat in zip(self.cues, self.maps, strict=True)]

    @property
    def peak(self) -> float:
        return math.nan if math.isnan(sum(self._peaks)) else max(self._peaks)

    def spots(self, level: float) -> list[Spot]:
        return self._merged(level).spots(level)

    def picture(self, size: tuple[int, int]) -> Array:
        return self._merged(0).picture(size)

    def _merged(self, above: float) -> HeatMap:
        columns, rows = self.size[0] // CELL, self.size[1] // CELL
        merged = np.zeros((rows, columns), np.float32)
        for cue, heat, peak in zip(self.cues, self.maps, self._peaks, strict=True):
            if peak > above:
                raw = cv2.resize(cue.raw(heat[0, 0]), (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
                np.maximum(merged, raw, out=merged)
        return HeatMap(merged, (0, 0, columns * CELL, rows * CELL))


def planes(scene: Scene) -> dict[str, Array]:
    """The graph's inputs, each of shape (1, channels, rows, columns). Only `shade` depends on the level of light."""
    columns, rows = (side // CELL for side in size_of(scene.grey))
    whole_cells = np.s_[: rows * CELL, : columns * CELL]
    shade = max(cv2.mean(scene.grey, scene.valid)[0], 1.0)
    logarithm = np.log(_LEVELS_8_BIT / shade + _BLACK)
    pyramid = [cv2.LUT(scene.grey[whole_cells], logarithm)]
    if scene.valid is None:
        weight = np.ones((rows, columns), np.float32)
    else:
        weight = (_to_cells(scene.valid[whole_cells]) == 255).astype(np.float32)
        _fill_in(pyramid[0], scene.valid[whole_cells], weight)
    for _ in range(LEVELS - 1):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    spots = {level: _spots(pyramid[level]) for level in range(1, LEVELS)}
    tones = np.zeros((1, 4, rows, columns), np.float32)
    tones[0, :2] = _to_cells(pyramid[0]), spots[2]
    if scene.image.ndim == 3:
        blue, green, red = cv2.split(cv2.LUT(_to_cells(scene.image[whole_cells]), logarithm))
        tones[0, 2:] = red - green, blue - green
    return {
        **{f"level_{level}": plane[None, None] for level, plane in enumerate(pyramid)},
        **{f"spots_{level}": plane[None, None] for level, plane in spots.items()},
        "tones": tones,
        "weight": weight[None, None],
        "shade": np.full((1, 1, 1, 1), math.log(shade), np.float32),
    }


def _to_cells(image: Array) -> Array:
    for _ in range(2):  # twice by two is several times faster than once by four
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def _spots(level: Array) -> Array:
    surround = cv2.blur(cv2.blur(level, (9, 9)), (9, 9))
    return cv2.subtract(cv2.GaussianBlur(level, (5, 5), 1), surround)


def _fill_in(image: Array, valid: Array, weight: Array) -> None:
    """Continue the material's shade over what is not judged, or every filter would ring at the belt's edge."""
    weighted = _to_cells(image) * weight
    overall = float(weighted.sum()) / max(float(weight.sum()), 1)
    near, nearby_weight = (cv2.blur(cv2.blur(cells, (5, 5)), (7, 7)) for cells in (weighted, weight))
    smooth = (near + 1e-3 * overall) / (nearby_weight + 1e-3)
    cv2.copyTo(cv2.resize(smooth, size_of(image)), cv2.bitwise_not(valid), image)
