"""The default detector: many cheap cues, each judged against what it reads on good frames.

A cue is a map of how unusual each place is in one respect: its texture through a window of one shape, its likeness
to one kind of defect, or a dark or bright spot of one size. The worst cue counts most, and the others bear it out.
"""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.anomaly_map import MAX_SPOTS, HeatMap, Spot
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Positive, Record

CELL = 4
LEVELS = 4
GRAPH = "cues.onnx"
_WORST_SHARE = 0.6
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


class CuesDetector:
    border_px = CELL

    def __init__(self, model: Model) -> None:
        cues = model.read(CuesSettings).cues
        rows = np.array([(cue.typical, cue.gain, cue.floor) for cue in cues], np.float32)
        self._typical, self._gain, self._floor = rows.T
        self._graph = Graph(model.files[GRAPH])

    def detect(self, prepared: PreparedFrame) -> "Readings":
        maps = [heat[0, 0] for heat in self._graph(*planes(prepared).values())]
        peaks = np.maximum([heat.max() for heat in maps], self._floor)
        surprises = self._gain * np.log(peaks / self._typical)
        support = math.exp((1 - _WORST_SHARE) * surprises.mean())
        raws = np.exp(_WORST_SHARE * surprises) * support
        return Readings(maps, peaks, raws, _WORST_SHARE * self._gain, support, size_of(prepared.grey))


@dataclass(frozen=True)
class Readings:
    """One map per cue, whose peak has the raw value in `raws`; lower readings fall off by the cue's power.

    `support` is the factor that all cues together put on every raw value. Most frames pass, so the maps are searched
    only when someone asks where.
    """

    maps: list[Array]
    peaks: Array
    raws: Array
    powers: Array
    support: float
    size: tuple[int, int]

    @property
    def peak(self) -> float:
        return float(self.raws.max())

    def spots(self, level: float) -> list[Spot]:
        """Many cues see each defect. The one that sees it most clearly gives its box, and the worst its value."""
        # The support that a plain defect gives to the whole frame must not turn sound places into defects too.
        level = min(level * max(self.support, 1), self.peak)
        maps = [self._placed(heat) for heat in self.maps]
        # A plain speck lights up the long windows too, so finer maps count for more.
        fineness = np.maximum([math.prod(heat_map.step) for heat_map in maps], CELL**2) ** -0.25
        clarity = (np.log(self.raws / level) + 0.1) * fineness
        least = self.peaks * (level / self.raws) ** (1 / self.powers) * np.float32(0.9999)  # or rounding loses a peak
        kept: list[Spot] = []
        for cue in np.argsort(-clarity).tolist():
            if self.raws[cue] < level:
                continue
            heat_map, step = maps[cue], maps[cue].step
            extent = heat_map.extent(least[cue], self.peaks[cue])
            is_known = _source(extent, step, kept) is not None  # true of most cues, and saves labelling their maps
            for spot in [extent] if is_known else sorted(heat_map.spots(least[cue]), key=lambda spot: -spot.raw):
                raw, source = max(float(self._raw(cue, spot.raw)), level), _source(spot, step, kept)
                if source is None:
                    kept.append(replace(spot, raw=raw))
                elif raw > kept[source].raw:
                    kept[source] = replace(kept[source], raw=raw)
        return kept

    def picture(self, size: tuple[int, int]) -> Array:
        pictures = [self._placed(self._raw(cue, heat)).picture(size) for cue, heat in enumerate(self.maps)]
        return np.asarray(np.max(pictures, axis=0))

    def _raw(self, cue: int, reading: Array | float) -> Array:
        return np.asarray((reading / self.peaks[cue]) ** self.powers[cue] * self.raws[cue])

    def _placed(self, heat: Array) -> HeatMap:
        width, height = (side // CELL * CELL for side in self.size)
        return HeatMap(heat, (0, 0, width, height))


def _source(spot: Spot, step: tuple[float, float], known: list[Spot]) -> int | None:
    """The known spot that this one only echoes: it reaches no further from it than a window of three steps does."""
    reach_x, reach_y = (3 * max(side, 2 * CELL) for side in step)
    for index, other in enumerate(known[:MAX_SPOTS]):
        if (
            other.x - reach_x <= spot.x <= other.x + other.width + reach_x - spot.width
            and other.y - reach_y <= spot.y <= other.y + other.height + reach_y - spot.height
        ):
            return index
    return None


def planes(prepared: PreparedFrame) -> dict[str, Array]:
    """The graph's inputs, each of shape (1, channels, rows, columns). Only `shade` depends on the level of light."""
    columns, rows = (side // CELL for side in size_of(prepared.grey))
    whole_cells = np.s_[: rows * CELL, : columns * CELL]
    shade = max(cv2.mean(prepared.grey, prepared.valid)[0], 1.0)
    logarithm = np.log(_LEVELS_8_BIT / shade + _BLACK)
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
        "shade": np.full((1, 1, 1, 1), math.log(shade), np.float32),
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
