"""Finds the material in a frame, so that the belt around it is not judged.

A hole, a knot at the edge and wane all look like belt. So the mask is not what looks like material, but the
straight-sided board that ought to be there. Continuous material ought to be there from end to end of the frame.
Whatever is left out must look like the taught belt.
"""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.verdict import CannotJudge, Reason
from edge.recipe.archive import Model
from edge.recipe.manifest import Box, Manifest, Record

GRID_SIDE = 320
_GAINS = np.geomspace(0.7, 1 / 0.7, 15)
_SLOPES = np.tan(np.radians(np.linspace(-5, 5, 41)))[:, None]
_BELT_LIGHT = 0.3  # belt may differ from the taught colour by this share, or by its noise
_HUE_LEVELS, _HUE_SHARE = 5.0, 0.08  # by how much a gap's colour may be off the belt's, at equal brightness
_BELT_SHARE = 0.7  # the rest may be chips and dust
_WIDEST_TEAR = 0.25  # of the frame; more than that is no longer a picture of the material
_SPECK = np.ones((3, 3), np.uint8)


class MaterialSettings(Record, frozen=True):
    """Colours are grey, or B, G, R. Lengths are in cells of the grid.

    `margin` is left out along every edge. An edge may also stray `stray` from a straight line.
    A board narrower than `narrowest` has lost an edge, and is judged as if it were `width` wide.
    If less than `least_seen` of its width shows, something hides it. Only material in `pieces` has gaps.
    They took up at most the share `widest_gap` of a teaching frame.
    """

    travel: Literal["x", "y"]
    belt: tuple[float, ...]
    material: tuple[float, ...]
    margin: int = 2
    stray: float = 3.0
    width: float = 0.0
    narrowest: float = 0.0
    least_seen: float = 0.0
    pieces: bool = False
    widest_gap: float = 0.0
    belt_noise: float = 32.0  # in grey levels; generous, for format 1, which did not measure it


class Material(NamedTuple):
    """`mask` is 255 on what to judge, or None for all. `gaps` are the bands in which no material shows."""

    mask: Array | None
    gaps: tuple[Box, ...] = ()


def comes_in_pieces(manifest: Manifest) -> bool:
    return bool(manifest.models.get("material", {}).get("pieces"))


def widest_gap(manifest: Manifest) -> float:
    return float(manifest.models.get("material", {}).get("widest_gap", 0))


class MaterialFinder:
    def __init__(self, model: Model) -> None:
        self._settings = settings = model.read(MaterialSettings)
        self.in_pieces = settings.pieces
        self._margin = np.ones((2 * settings.margin + 1,) * 2, np.uint8)
        # One channel, from 0 to 255, along which material lies above belt.
        weights = np.subtract(settings.material, settings.belt)
        weights /= np.abs(weights).sum()
        black = -255 * weights[weights < 0].sum()
        self._mix = np.append(weights, black)[None]
        belt, material = (
            black + np.outer(_GAINS, colour).clip(0, 255) @ weights for colour in (settings.belt, settings.material)
        )
        self._thresholds = 0.6 * belt + 0.4 * material
        # Pure black is padding, not dark material, unless the material is all but black itself.
        self._ceiling = 254 if black > 254 and material.max() < 245 else 255
        # How well each level suits each change of light. Ties go to material, which is judged.
        levels, contrast = np.arange(256), np.maximum(material - belt, 1)[:, None]
        on_belt = np.exp(-(((levels - belt[:, None]) / (0.2 * contrast)) ** 2))
        on_material = np.exp(-(((levels - material[:, None]) / (0.4 * contrast)) ** 2))
        self._suits = ((on_belt + on_material) * (1 - np.log(_GAINS) ** 2)[:, None]).astype(np.float32)

    def __call__(self, image: Array) -> Array | None:
        return self.find(image).mask

    def find(self, image: Array) -> Material:
        """Raises CannotJudge: NO_MATERIAL on an empty belt, and OBSCURED if what is not material is not belt either."""
        settings, grid = self._settings, to_grid(image)
        seen = self.seen(grid)
        outlines = boards(seen)
        whole = np.zeros_like(seen)
        for outline in outlines:
            cv2.fillConvexPoly(whole, self._mended(outline, seen.shape), (255,))
        is_gap: Array = whole.max(axis=1) == 0
        is_gap &= is_gap[settings.margin : -settings.margin or None].any()  # the frame's own rim is no gap
        is_belt = not is_gap.any() or self._is_gap(grid, np.broadcast_to(is_gap[:, None], whole.shape))
        if not outlines:
            raise CannotJudge(Reason.NO_MATERIAL if is_belt else Reason.OBSCURED)
        if not (is_belt and settings.pieces):
            if is_gap.mean() > _WIDEST_TEAR:
                raise CannotJudge(Reason.OBSCURED)
            outline = cv2.convexHull(np.concatenate(outlines))[:, 0]
            cv2.fillConvexPoly(whole, self._mended(outline, seen.shape, is_endless=True), (255,))
        gaps = self._boxes(is_gap, size_of(image))
        mask = cv2.erode(whole, self._margin)
        if not cv2.countNonZero(mask):  # a sliver, thinner than the margin
            mask = whole
        if cv2.countNonZero(mask) == mask.size:
            return Material(None, gaps)
        beside = (cv2.dilate(whole, self._margin) == 0) & ~is_gap[:, None]
        is_hidden = not is_gap.any() and np.count_nonzero(whole.any(axis=0)) < settings.least_seen
        if is_hidden or (beside.mean() > 0.01 and not self._is_belt(grid, beside)):
            raise CannotJudge(Reason.OBSCURED)
        mask = cv2.transpose(mask) if settings.travel == "x" else mask
        return Material(cv2.resize(mask, size_of(image), interpolation=cv2.INTER_NEAREST), gaps)

    def distance_from_belt(self, grid: Array, cells: Array) -> Array:
        """In grey levels, for each of these cells. Travel is down `cells`."""
        return np.asarray(np.abs(self._colours(grid, cells) - np.array(self._settings.belt, np.float32)).max(axis=1))

    def _colours(self, grid: Array, cells: Array) -> Array:
        return np.asarray(np.atleast_3d(grid)[cells.T if self._settings.travel == "x" else cells])

    def _is_gap(self, grid: Array, cells: Array) -> bool:
        """Charred material may be as dark as the belt. But unlike a change of light, it has another hue."""
        colours, belt = self._colours(grid, cells), np.array(self._settings.belt)
        usual = np.median(colours[:: len(colours) // 2000 + 1], axis=0)
        off_hue = np.abs(usual - belt * (usual.sum() + 1) / (belt.sum() + 1)).max()
        return bool(off_hue <= max(_HUE_LEVELS, _HUE_SHARE * belt.max())) and self._is_belt(grid, cells)

    def _is_belt(self, grid: Array, cells: Array) -> bool:
        settings, sample = self._settings, np.zeros(cells.shape, bool)
        sample[::3, ::2] = cells[::3, ::2]
        distance = self.distance_from_belt(grid, sample if sample.any() else cells)
        return bool(np.mean(distance <= max(settings.belt_noise, _BELT_LIGHT * max(settings.belt))) >= _BELT_SHARE)

    def _boxes(self, is_gap: Array, size: tuple[int, int]) -> tuple[Box, ...]:
        is_vertical, (width, height) = self._settings.travel == "y", size
        edges = np.flatnonzero(np.diff(is_gap, prepend=False, append=False)) * size[is_vertical] // len(is_gap)
        return tuple(
            Box(0, start, width, end - start) if is_vertical else Box(start, 0, end - start, height)
            for start, end in edges.reshape(-1, 2).tolist()
        )

    def seen(self, image: Array) -> Array:
        """255 on the cells of the grid that look like material. Travel is down the grid."""
        levels = cv2.transform(to_grid(image), self._mix)
        if self._settings.travel == "x":
            levels = cv2.transpose(levels)
        light = np.argmax(self._suits @ cv2.calcHist([levels[::4]], [0], None, [256], [0, 256]))
        return cv2.inRange(levels, np.array(self._thresholds[light]), np.array(float(self._ceiling)))

    def _mended(self, outline: Array, shape: tuple[int, ...], is_endless: bool = False) -> Array:
        """The outline with its corners put back between straight, parallel sides."""
        settings, (rows, columns) = self._settings, shape
        slope, left, right = sides(outline, columns)
        points = outline.tolist()
        length = max(y for _, y in points) - min(y for _, y in points)
        # A board that just enters the frame aslant shows only part of its width.
        if left > 0 and right < columns - 1 and right - left < settings.narrowest and length > 0.15 * rows:
            left, right = right - settings.width, left + settings.width
        slack = settings.stray - settings.margin
        corners = []
        for end in [[[0, 0]], [[0, rows - 1]]] if is_endless else _ends(points, right - left):
            # An end that crosses the frame's edge aslant tapers to less than a cell, so it needs its margin there too.
            if len({y for _, y in end}) > 1:
                for point in end:
                    point[1] = min(max(point[1], 1), rows - 2)
            (_, left_y), (_, right_y) = min(end), max(end)
            corners += [(left + slack + slope * left_y, left_y), (right - slack + slope * right_y, right_y)]
        return cv2.convexHull(np.array(points + corners).round().astype(np.int32))


def to_grid(image: Array) -> Array:
    step = -(-max(image.shape[:2]) // GRID_SIDE)
    size = (max(image.shape[1] // step, 1), max(image.shape[0] // step, 1))
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR_EXACT)


def boards(seen: Array) -> list[Array]:
    """The convex outline of each board. Pieces that only a crack or a split parts are one board."""
    rows, columns = seen.shape
    solid = cv2.morphologyEx(seen, cv2.MORPH_OPEN, _SPECK)
    pieces = []
    for contour in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        _, top, width, length = cv2.boundingRect(contour)
        if width >= 0.12 * columns or length >= 0.3 * rows:  # anything smaller is a chip on the belt
            pieces.append((top, top + length, contour))
    groups: list[list[Array]] = []
    reach = -np.inf
    for top, bottom, contour in sorted(pieces, key=lambda piece: piece[0]):
        if top - reach > 0.015 * columns:
            groups.append([])
        groups[-1].append(contour)
        reach = max(reach, bottom)
    return [cv2.convexHull(np.concatenate(group))[:, 0] for group in groups]


def sides(outline: Array, columns: int) -> tuple[float, float, float]:
    """The tightest parallel lines beside an outline: their slope, and the columns at which they cross row 0."""
    x, y = outline.T
    middle = (y.min() + y.max()) / 2
    upright = x - _SLOPES * (y - middle)
    left, right = upright.min(axis=1), upright.max(axis=1)
    # A side that the frame cuts off says nothing about the slope. Of equal fits, the most upright wins.
    slack = right * (right.min() < columns - 1) - left * (left.max() > 0) + 0.1 * middle * np.abs(_SLOPES[:, 0])
    best = slack.argmin()
    slope = float(_SLOPES[best, 0])
    return slope, float(left[best] - slope * middle), float(right[best] - slope * middle)


def _ends(points: list[list[int]], width: float) -> list[list[list[int]]]:
    """The outline's points on each of its two ends. A short, steep cut across a corner is damage, not an end."""
    ends = [[min(points, key=lambda point: point[1])], [max(points, key=lambda point: point[1])]]
    for start, stop in zip(points, points[1:] + points[:1], strict=True):
        run, rise = stop[0] - start[0], abs(stop[1] - start[1])
        if rise <= abs(run) * (0.27 if abs(run) > width / 4 else 0.06):
            ends[run < 0] += [start, stop]
    return ends
