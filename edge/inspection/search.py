"""Finds each defect of a frame once.

A plain defect raises the map far around itself, and makes the rest of the frame look calm by comparison. So on a web
the plainest are measured and masked, and the detectors look again at what is left, until nothing is over the limit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.anomaly_map import AnomalyMap, Layer
from edge.inspection.detectors.evidence import CELL_PX
from edge.inspection.outline import Ruler
from edge.inspection.prepare import PreparedFrame
from edge.inspection.regions import Region, covered, read_hills, read_rest
from edge.inspection.scanner import Scanner
from edge.inspection.verdict import CannotJudge, Reason

_MOST_LOOKS = 4
_ECHO = 0.25  # of the peak; what is weaker may be a mere echo, and waits for the next look
_BLOCKING_SHARE = 1 / 3


@dataclass(frozen=True)
class Search:
    """`layers` are those of the last look at `region`. If `hurried`, there was no time for one more."""

    regions: list[Region]
    region: PreparedFrame
    layers: Sequence[Layer]
    hurried: bool = False

    def scores(self) -> Array:
        """The frame's map as the verdict reads it: over 1 on the defects, and nowhere else."""
        scores = np.minimum(AnomalyMap(self.region, self.layers).scores, 1)
        for region in reversed(self.regions):
            scores[region.cells > 0] = region.score
        return scores


def search_part(prepared: PreparedFrame, layers: Sequence[Layer]) -> Search:
    """One look is all: masking a piece of a part would leave a hole where the detectors expect its features."""
    region = prepared.unmoved or prepared
    return Search(read_hills(_map_of(region, layers), 1.0, None, []), region, layers)


def search_web(
    prepared: PreparedFrame, layers: Sequence[Layer], scanner: Scanner, expected: float, deadline: float
) -> Search:
    """`expected` is the grey level of sound material. With no time for another look, all that is left counts."""
    regions: list[Region] = []
    current = _map_of(prepared, layers)
    for look in range(1, _MOST_LOOKS + 1):
        peak = float(current.scores.max())
        if peak <= 1:
            return Search(regions, prepared, layers)
        regions = read_hills(current, max(_ECHO * peak, 1.0), Ruler(prepared, expected), regions)
        if any(_blocks_view(region, prepared) for region in regions):
            whole = replace(regions[0], box=(0, 0, *prepared.size), cells=np.ones_like(regions[0].cells), lumped=True)
            return Search([whole], prepared, layers)
        masked = covered(regions, current.scores.shape)
        current.scores[masked > 0] = 0
        if look == _MOST_LOOKS:
            break
        prepared = _without(prepared, masked)
        try:
            layers = scanner.rescan(prepared, layers, masked, deadline)
        except CannotJudge as problem:
            if problem.reason is not Reason.LATE:
                raise
            return Search(read_rest(current, regions), prepared, layers, hurried=True)
        current = _map_of(prepared, layers)
        current.scores[masked > 0] = 0
    return Search(read_rest(current, regions), prepared, layers)


def _blocks_view(region: Region, prepared: PreparedFrame) -> bool:
    """Such as a rag on the lens, or the start of a long stain. What is left cannot be trusted to be sound."""
    left, top, right, bottom = region.box
    spans = max((right - left) / prepared.size[0], (bottom - top) / prepared.size[1]) > 0.95
    return region.measured and spans and cv2.countNonZero(region.cells) > _BLOCKING_SHARE * region.cells.size


def _without(prepared: PreparedFrame, masked: Array) -> PreparedFrame:
    width, height = prepared.size
    rest = cv2.resize((masked == 0) * np.uint8(255), None, fx=CELL_PX, fy=CELL_PX, interpolation=cv2.INTER_NEAREST)
    rest = rest[:height, :width]
    return replace(prepared, valid=np.ascontiguousarray(rest) if prepared.valid is None else rest & prepared.valid)


def _map_of(region: PreparedFrame, layers: Sequence[Layer]) -> AnomalyMap:
    return AnomalyMap(region, [layer for layer in layers if layer.peak > 1])
