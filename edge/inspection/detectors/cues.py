"""The default detector: many cheap cues, each judged against what it reads on good frames.

A cue is a map of how unusual each place is in one respect: its texture through a window of one shape, its likeness
to one kind of defect, or a dark or bright spot of one size. The worst cue counts most, and the others bear it out.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import HeatMap
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Positive, Record

CELL = 4
LEVELS = 4
GRAPH = "cues.onnx"
UNMASKED_GRAPH = "unmasked.onnx"  # where present, it gives the same maps sooner for a tile that is all judged
_WORST_SHARE = 0.6
_DISTANT_SUPPORT = 0.2  # the most surprise that a cue lends to places where it reads less: that of a poor good frame
_PLAIN = 0.9  # a surprise that good frames hardly ever give
_LIFTED = 0.3
_BLACK = 0.2  # added before the logarithm, as a share of the mean grey level, so that noise in shadows stays small
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_LEVELS_8_BIT = np.arange(256, dtype=np.float32)


class Cue(Record, frozen=True):
    """A reading's surprise is gain * log(reading / typical), which spreads alike for every cue on good frames."""

    name: str
    typical: Positive
    gain: float
    floor: Positive  # readings below this are all alike


class CuesSettings(Record, frozen=True):
    cues: tuple[Cue, ...]


class CuesDetector(Detector):
    border_px = CELL

    def __init__(self, model: Model) -> None:
        cues = model.read(CuesSettings).cues
        rows = np.array([(cue.typical, cue.gain, cue.floor) for cue in cues], np.float32)
        self._typical, self._gain, self._floor = rows.T
        self._whole_texture = [index for index, cue in enumerate(cues) if cue.name == "whole_texture"]
        self._graph = Graph(model.files[GRAPH])
        self._unmasked = Graph(model.files[UNMASKED_GRAPH]) if UNMASKED_GRAPH in model.files else self._graph

    def detect(self, prepared: PreparedFrame) -> "Readings":
        graph = self._unmasked if prepared.valid is None else self._graph
        maps = [heat[0, 0] for heat in graph.named(planes(prepared))]
        for index in self._whole_texture:  # a short end is too small a sample to look like a whole taught frame
            maps[index] = maps[index] * prepared.filled
        peaks = np.maximum([heat.max() for heat in maps], self._floor)
        surprises = self._gain * np.log(peaks / self._typical)
        return Readings(maps, self._typical, self._gain, self._floor, surprises, prepared.size)


@dataclass(frozen=True)
class Readings:
    """One map per cue, and the surprise of each map's highest reading."""

    maps: list[Array]
    typical: Array
    gain: Array
    floor: Array
    surprises: Array
    size: tuple[int, int]

    @cached_property
    def peak(self) -> float:
        return math.exp(_WORST_SHARE * self.surprises.max() + (1 - _WORST_SHARE) * self.surprises.mean())

    def cells(self, shape: tuple[int, int]) -> Array:
        """The same mix as in `peak`, place by place, so that a plain defect lends no support to distant places."""
        area = (0, 0, self.size[0] // CELL * CELL, self.size[1] // CELL * CELL)
        worst, support = np.full(shape, -np.inf, np.float32), np.zeros(shape, np.float32)
        local = max(each for each, heat in zip(self.surprises, self.maps, strict=True) if heat.size > 1)
        rows = zip(self.maps, self.typical, self.gain, self.floor, self.surprises, strict=True)
        for heat, typical, gain, floor, highest in rows:
            if heat.size == 1 and local > _PLAIN:  # a plain defect shifts the whole tile's look, but is not everywhere
                continue
            surprise = HeatMap(gain * cv2.log(np.maximum(heat, floor) / typical), area).cells(shape)
            np.maximum(worst, surprise, out=worst)
            support += np.maximum(surprise, min(highest, _DISTANT_SUPPORT))
        mix = _WORST_SHARE * worst + (1 - _WORST_SHARE) / len(self.maps) * support
        # Cues may peak a few cells apart on one defect. The higher places get the support that they so lose.
        highest = float(mix.max())
        knee = min(highest - _LIFTED, _PLAIN)
        lift = np.maximum(mix - knee, 0) * np.float32((math.log(self.peak) - highest) / (highest - knee))
        return cv2.exp(mix + lift)


def planes(prepared: PreparedFrame) -> dict[str, Array]:
    """The graph's inputs, each of shape (1, channels, rows, columns). Only `shade` depends on the level of light."""
    columns, rows = (side // CELL for side in size_of(prepared.grey))
    whole_cells = np.s_[: rows * CELL, : columns * CELL]
    logarithm = np.log(_LEVELS_8_BIT / prepared.shade + _BLACK)
    pyramid = [cv2.LUT(prepared.grey[whole_cells], logarithm)]
    if prepared.valid is None:
        weight: Array = np.ones((rows, columns), np.float32)
    else:
        weight = (_to_cells(prepared.valid[whole_cells]) == 255).astype(np.float32)
        _fill_in(pyramid[0], prepared.valid[whole_cells], weight)
        weight = cv2.erode(weight, _NEIGHBOURS)  # texture stops short at the mask, and the next cell feels it
    for _ in range(LEVELS - 1):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    spots = {level: _spots(pyramid[level], None if prepared.valid is None else weight) for level in range(1, LEVELS)}
    tones = np.zeros((1, 4, rows, columns), np.float32)
    tones[0, :2] = _to_cells(pyramid[0]), spots[2]
    if prepared.image.ndim == 3:
        blue, green, red = cv2.split(cv2.LUT(_to_cells(prepared.image[whole_cells]), logarithm))
        tones[0, 2:] = red - green, blue - green
    return {
        **{f"level_{level}": plane[None, None] for level, plane in enumerate(pyramid)},
        **{f"spots_{level}": plane[None, None] for level, plane in spots.items()},
        "tones": tones,
        "weight": weight[None, None],
        "shade": np.full((1, 1, 1, 1), math.log(prepared.shade), np.float32),
        "tile": np.array([prepared.tile], np.int64),
    }


def _to_cells(image: Array) -> Array:
    for _ in range(2):  # twice by two is several times faster than once by four
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def _spots(level: Array, weight: Array | None) -> Array:
    surround = cv2.blur(cv2.blur(level, (9, 9)), (9, 9))
    spots: Array = cv2.subtract(cv2.GaussianBlur(level, (5, 5), 1), surround)
    return spots if weight is None else spots * cv2.resize(weight, size_of(level), interpolation=cv2.INTER_NEAREST)


def _fill_in(image: Array, valid: Array, weight: Array) -> None:
    """Continue the material's shade over what is not judged, or every filter would ring at the belt's edge."""
    weighted = _to_cells(image) * weight
    overall = float(weighted.sum()) / max(float(weight.sum()), 1)
    near, nearby_weight = (cv2.blur(cv2.blur(cells, (5, 5)), (7, 7)) for cells in (weighted, weight))
    smooth = (near + 1e-3 * overall) / (nearby_weight + 1e-3)
    cv2.copyTo(cv2.resize(smooth, size_of(image)), cv2.bitwise_not(valid), image)
