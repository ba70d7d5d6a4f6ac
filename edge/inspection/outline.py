"""Measures a defect on the pixels themselves: its outline lies where its contrast has fallen to half."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.detectors.evidence import CELL_PX
from edge.inspection.prepare import PreparedFrame

_AROUND_CELLS = 20  # of sound material around a hill, to take its level and its grain from
_BESIDE_PX = 40
_EDGE = np.ones((21, 21), np.uint8)
_MOST_PIXELS = 400_000  # a larger window is shrunk
_BLURS = (0.7, 1.4, 2.8, 5.6)
_STREAK, _ANGLES = (7, 1.4), range(0, 180, 15)  # deviations along and across, in pixels; and degrees
# Half the contrast, in deviations of the grain. The least blur that makes a defect plain gives the truest outline.
_PLAIN, _MEASURABLE, _HOPELESS = 4.0, 2.2, 1.4
_SHARES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_FAR_OFF = 0.15  # log; a level this far from the taught one is no likelier to be sound than any other
_PLATEAU_SHARE = 0.15
_WIDEST_EDGE_CELLS, _FADED = 8, 0.04
_MOST_PIECES = 8


@dataclass(frozen=True)
class Outline:
    """`box` is left, top, right and bottom in working pixels. `cells` masks the defect and its soft edge on the map."""

    box: tuple[float, float, float, float]
    cells: Array


@dataclass(frozen=True)
class _Contrast:
    """`levels` is above zero on the side of the ground that the defect lies on."""

    levels: Array
    depth: float
    clarity: float


class Ruler:
    """For even material. `expected` is the grey level that sound material would have in the taught light."""

    def __init__(self, prepared: PreparedFrame, expected: float) -> None:
        self._prepared, self._expected = prepared, expected

    def outlines(self, hill: Array) -> list[Outline]:
        """Of what is clearly darker or brighter than the material, under a hill of the map. Often there is one.

        The map shows only the edge of a wide stain. So if an outline runs out of the window, the whole frame is read.
        """
        x, y, columns, rows = cv2.boundingRect(hill)
        window = np.add((x, y, x + columns, y + rows), (-_AROUND_CELLS,) * 2 + (_AROUND_CELLS,) * 2)
        whole = np.array([0, 0, *size_of(hill)])
        window = window.clip(0, np.tile(whole[2:], 2))
        outlines = self._outlines_in(hill, *window.tolist())
        if any(((np.abs(np.divide(each.box, CELL_PX) - window) < 1) & (window != whole)).any() for each in outlines):
            return self._outlines_in(hill, *whole.tolist()) or outlines
        return outlines

    def _outlines_in(self, hill: Array, left: int, top: int, right: int, bottom: int) -> list[Outline]:
        cells = np.s_[top:bottom, left:right]
        pixels = tuple(slice(side.start * CELL_PX, side.stop * CELL_PX) for side in cells)
        grey, valid = self._prepared.grey[pixels], self._prepared.valid
        full_size, step = size_of(grey), math.ceil(math.sqrt(grey.size / _MOST_PIXELS))
        size = (max(full_size[0] // step, 1), max(full_size[1] // step, 1))
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
        valid = None if valid is None else _stretched(valid[pixels], size)
        under = _stretched(hill[cells], size)
        under = under if valid is None else under & valid
        if not under.any() or (contrast := self._contrast(grey, valid, under)) is None:
            return []
        scale, outlines = np.tile(np.divide(full_size, size), 2), []
        for piece in _pieces(contrast, under):
            x, y, width, height = cv2.boundingRect(piece)
            box = np.array([x, y, x + width, y + height]) * scale + CELL_PX * np.array([left, top] * 2)
            touched = np.zeros_like(hill)
            touched[cells] = _with_soft_edge(piece, contrast, size_of(hill[cells]))
            outlines.append(Outline(tuple(box.tolist()), touched))
        return outlines

    def _contrast(self, grey: Array, valid: Array | None, under: Array) -> _Contrast | None:
        levels: Array = grey.astype(np.float32)
        levels -= self._ground(grey, valid, under)
        levels = levels if valid is None else cv2.copyTo(levels, valid)
        tried = []
        for blur in _BLURS:
            tried.append(_measure(cv2.GaussianBlur(levels, (0, 0), blur), valid, under))
            if tried[-1].clarity >= _PLAIN:
                break
        best = max(tried, key=lambda contrast: contrast.clarity)
        if _HOPELESS < best.clarity < _MEASURABLE:
            best = _measure(_along_line(levels, under), valid, under)
        return best if best.clarity >= _MEASURABLE else None

    def _ground(self, grey: Array, valid: Array | None, under: Array) -> float:
        """The level of sound material beside the hill. A stain may cover most of that, so `expected` has a say."""
        x, y, width, height = cv2.boundingRect(under)
        near = np.s_[max(y - _BESIDE_PX, 0) : y + height + _BESIDE_PX, max(x - _BESIDE_PX, 0) : x + width + _BESIDE_PX]
        grey, valid = grey[near], None if valid is None else valid[near]
        size = tuple(max(side // 16, 1) for side in size_of(grey))
        blocks = cv2.resize(grey.astype(np.float32), size, interpolation=cv2.INTER_AREA) + 1
        whole = None if valid is None else cv2.resize(valid, size, interpolation=cv2.INTER_AREA) == 255
        ranked = np.sort(blocks[whole] if whole is not None and whole.any() else blocks, axis=None)
        levels = ranked[(_SHARES * len(ranked)).astype(int)]
        is_plateau = (np.abs(ranked[:, None] / levels - 1) < 0.05).mean(axis=0) > _PLATEAU_SHARE
        misses = np.where(is_plateau, np.abs(np.log(levels / (self._expected + 1))), np.inf).clip(max=_FAR_OFF)
        level = levels[np.argmin(misses + 0.15 * np.abs(_SHARES - 0.5))]
        alike = ranked[np.abs(ranked - level) <= 0.1 * level]
        return float(alike[len(alike) // 2]) - 1


def _measure(smooth: Array, valid: Array | None, under: Array) -> _Contrast:
    darkest, brightest, _, _ = cv2.minMaxLoc(smooth, under)
    if -darkest > brightest:
        smooth = -smooth
    # The grain is read on the far side of the ground, which the defect does not reach.
    sample = smooth[::3, ::3] if valid is None else smooth[::3, ::3][valid[::3, ::3] > 0]
    beyond = sample[sample <= 0]
    grain = (float(np.sort(beyond)[len(beyond) // 3]) / -0.97 if len(beyond) else 0) + 0.3
    depth = cv2.mean(smooth, (smooth >= 0.7 * max(-darkest, brightest)).view(np.uint8) & under)[0]
    return _Contrast(smooth, depth, depth / 2 / grain)


def _along_line(levels: Array, under: Array) -> Array:
    """Blurred in the direction that keeps most contrast. A round blur that calms a coarse weave wipes out a line."""
    x, y, width, height = cv2.boundingRect(under)
    hill = np.s_[y : y + height, x : x + width]
    size = (max(width // 2, 1), max(height // 2, 1))
    small, mask = cv2.resize(levels[hill], size, interpolation=cv2.INTER_AREA), _stretched(under[hill], size)
    angle = max(_ANGLES, key=lambda angle: cv2.norm(cv2.filter2D(small, -1, _streak(angle, 2)), cv2.NORM_INF, mask))
    return cv2.filter2D(levels, -1, _streak(angle, 1))


@cache
def _streak(degrees: int, step: int) -> Array:
    """A long, thin Gaussian, for a picture that is shrunk by `step`."""
    reach, turn = 2 * _STREAK[0] // step, math.radians(degrees)
    y, x = step * np.mgrid[-reach : reach + 1, -reach : reach + 1]
    along, across = x * math.cos(turn) + y * math.sin(turn), y * math.cos(turn) - x * math.sin(turn)
    kernel: Array = np.exp(-((along / _STREAK[0]) ** 2 + (across / _STREAK[1]) ** 2) / 2).astype(np.float32)
    kernel /= kernel.sum()
    return kernel


def _pieces(contrast: _Contrast, under: Array) -> list[Array]:
    """Masks (255) of all that is joined to the defect's deepest places, at half its depth."""
    labels = cv2.connectedComponents((contrast.levels > contrast.depth / 2).view(np.uint8))[1]
    deep = labels[(contrast.levels >= 0.85 * contrast.depth) & (under > 0)]
    found, sizes = np.unique(deep, return_counts=True)
    if len(found) > _MOST_PIECES:  # a disturbed texture rather than one thing
        return []
    pieces = [(labels == label).view(np.uint8) * np.uint8(255) for label in found[np.argsort(-sizes, kind="stable")]]
    return [piece & under if _is_shading(piece, contrast, under) else _filled(piece) for piece in pieces]


def _filled(piece: Array) -> Array:
    outline = cv2.findContours(piece, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(piece, outline, -1, (255,), cv2.FILLED)


def _with_soft_edge(piece: Array, contrast: _Contrast, size: tuple[int, int]) -> Array:
    """The cells that a piece touches, and those around it until its contrast has died away. `size` is in cells."""
    apart = (cv2.resize(piece, size, interpolation=cv2.INTER_AREA) == 0).view(np.uint8)
    distance = cv2.distanceTransform(apart, cv2.DIST_C, 3)
    levels = cv2.resize(contrast.levels, size, interpolation=cv2.INTER_AREA)
    for reach in range(1, _WIDEST_EDGE_CELLS + 1):
        ring = levels[distance == reach]
        if not len(ring) or np.median(ring) < _FADED * contrast.depth:
            break
    near: Array = distance <= reach
    return near


def _is_shading(piece: Array, contrast: _Contrast, under: Array) -> bool:
    """Whether a piece has leaked from its hill into uneven light, which has no edge."""
    if np.count_nonzero(piece) < 2 * np.count_nonzero(piece & under):
        return False
    outside = contrast.levels[(cv2.dilate(piece, _EDGE) > piece) & (cv2.dilate(under, _EDGE) == 0)]
    return len(outside) > 0 and bool(np.median(outside) > 0.35 * contrast.depth)


def _stretched(mask: Array, size: tuple[int, int]) -> Array:
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
