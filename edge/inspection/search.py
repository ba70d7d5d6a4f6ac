"""Finds each defect of a frame once.

A plain defect raises the map far around itself, and makes the rest of the frame look calm by comparison. So on a web
the plainest are measured and masked, and the detectors look again at what is left, until nothing is over the limit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.anomaly_map import AnomalyMap, Layer
from edge.inspection.detectors.evidence import CELL_PX
from edge.inspection.outline import Ruler
from edge.inspection.prepare import PreparedFrame
from edge.inspection.regions import Region, covered, read_hills, read_rest
from edge.inspection.scanner import Scanner

_MOST_LOOKS = 4
_ECHO = 0.25  # of the peak; what is weaker may be a mere echo, and waits for the next look
_BLOCKING_SHARE = 1 / 3
_LONG_SHARE, _STRIP_PX, _LEAST_STEP = 0.4, 32, 0.06
_SKIRT = np.ones((7, 7), np.uint8)


@dataclass(frozen=True)
class Search:
    """`layers` are those of the last look at `region`. Unless `finished`, it still found something.

    If `late`, there was no time for one more.
    """

    regions: list[Region]
    region: PreparedFrame
    layers: Sequence[Layer]
    finished: bool = True
    late: bool = False

    def scores(self) -> Array:
        """The frame's map as the verdict reads it: over 1 on the defects, and nowhere else."""
        scores = np.minimum(AnomalyMap(self.region, self.layers).scores, 1)
        for region in reversed(self.regions):
            scores[region.cells > 0] = region.score
        return scores


def search_part(prepared: PreparedFrame, layers: Sequence[Layer], scanner: Scanner, deadline: float) -> Search:
    """A mask leaves a hole where a feature is expected. So the second look may only sort out what the first saw."""
    assert prepared.unmoved
    region = prepared.unmoved
    first = _map_of(region, layers)
    regions = read_hills(first, 1.0, None, [])
    masked = cv2.dilate(covered(regions, first.scores.shape), _SKIRT)
    is_open = (first.scores > 1) & (cv2.dilate(masked, _SKIRT, iterations=3) == 0)
    if not is_open.any():
        return Search(regions, region, layers)
    to_region = prepared.matrix_to(region) / (1, 1, CELL_PX)
    registered = cv2.warpAffine(masked, to_region, size_of(masked), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    if (again := scanner.rescan(_without(prepared, registered), layers, registered, deadline)) is None:
        return Search(regions, region, layers, finished=False, late=True)
    second = _map_of(region, again)
    second.scores = np.minimum(first.scores, second.scores) * is_open
    return Search(read_hills(second, 1.0, None, regions), region, layers)


def search_web(
    prepared: PreparedFrame,
    layers: Sequence[Layer],
    scanner: Scanner,
    expected: float,
    is_accepted: Callable[[Region], bool],
    deadline: float,
) -> Search:
    """`expected` is the grey level of sound material. With no time for another look, all that is left counts."""
    regions: list[Region] = []
    current = _map_of(prepared, layers)
    for look in range(1, _MOST_LOOKS + 1):
        peak = float(current.scores.max())
        if peak <= 1:
            return Search(regions, prepared, layers)
        regions = read_hills(current, max(_ECHO * peak, 1.0), Ruler(prepared, expected), regions)
        wide = (each for each in regions if _blocks_view(each, prepared) or _is_edge(each, prepared))
        if not all(map(is_accepted, wide)):
            whole = replace(regions[0], box=(0, 0, *prepared.size), cells=np.ones_like(regions[0].cells), lumped=True)
            return Search([whole], prepared, layers)
        masked = covered(regions, current.scores.shape)
        current.scores[masked > 0] = 0
        if look == _MOST_LOOKS:
            break
        prepared = _without(prepared, masked)
        if (again := scanner.rescan(prepared, layers, masked, deadline)) is None:
            return Search(read_rest(current, regions), prepared, layers, finished=False, late=True)
        layers, current = again, _map_of(prepared, again)
        current.scores[masked > 0] = 0
    return Search(read_rest(current, regions), prepared, layers, finished=False)


def _blocks_view(region: Region, prepared: PreparedFrame) -> bool:
    """Such as a rag on the lens, or the start of a long stain. What is left cannot be trusted to be sound."""
    left, top, right, bottom = region.box
    spans = max((right - left) / prepared.size[0], (bottom - top) / prepared.size[1]) > 0.95
    area = min((right - left) * (bottom - top) / CELL_PX**2, cv2.countNonZero(region.cells))
    return region.measured and spans and area > _BLOCKING_SHARE * region.cells.size


def _is_edge(region: Region, prepared: PreparedFrame) -> bool:
    """Whether a region parts two shades. Then it is the edge of a stain, and either side may be the bad one."""
    left, top, right, bottom = (round(edge) for edge in region.box)
    grey, valid = prepared.grey, prepared.valid
    is_upright = bottom - top > right - left
    start, end, near, far = (top, bottom, left, right) if is_upright else (left, right, top, bottom)
    short_by = max(round(_LONG_SHARE * prepared.size[is_upright]) - (end - start), 0)  # a faint edge shows in stretches
    start, end = max(start - short_by // 2, 0), end + short_by // 2

    def level(along: tuple[int, int], across: int) -> float:
        block = np.s_[along[0] : along[1], max(across, 0) : max(across + _STRIP_PX, 0)][:: 1 if is_upright else -1]
        return cv2.mean(grey[block], None if valid is None else valid[block])[0] if grey[block].size else 0.0

    cuts = np.linspace(start, min(end, prepared.size[is_upright]), 5).astype(int).tolist()
    strips = (near - 2 * _STRIP_PX, near - _STRIP_PX, far, far + _STRIP_PX)
    levels = np.array([[level(along, across) for along in pairwise(cuts)] for across in strips])
    if not levels.all():
        return False
    before, step, after = np.diff(np.log(levels), axis=0)
    unevenness = np.abs([before, after]).max()  # of wood, say, or of the light
    return bool(max(step.min(), -step.max()) > _LEAST_STEP + unevenness)


def _without(prepared: PreparedFrame, masked: Array) -> PreparedFrame:
    width, height = prepared.size
    rest = cv2.resize((masked == 0) * np.uint8(255), None, fx=CELL_PX, fy=CELL_PX, interpolation=cv2.INTER_NEAREST)
    rest = rest[:height, :width]
    return replace(prepared, valid=np.ascontiguousarray(rest) if prepared.valid is None else rest & prepared.valid)


def _map_of(region: PreparedFrame, layers: Sequence[Layer]) -> AnomalyMap:
    return AnomalyMap(region, [layer for layer in layers if layer.peak > 1])
