"""Reads regions from the anomaly map. Each is one defect, with its box, and the cells that it accounts for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.anomaly_map import AnomalyMap
from edge.inspection.detectors.evidence import CELL_PX
from edge.inspection.outline import Outline, Ruler

MAX_REGIONS = 32
_HALF = 0.6  # the power of a hill's peak that counts as half way up: scores grow far faster than contrast
_STEP = 1.25  # between the levels at which the map is cut
_PROMINENCE = 1.15  # over the pass that joins a hill to a higher one; less is a bump on that one's slope
_TOUCH = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Region:
    """`cells` is a uint8 mask of the map's shape. The box is left, top, right and bottom, in working pixels.

    A `lumped` region stands for several, such as all those past MAX_REGIONS, so it can have no kind. A `measured`
    one has its outline from the pixels.
    """

    box: tuple[float, float, float, float]
    cells: Array
    score: float
    detector: str
    lumped: bool = False
    measured: bool = False

    def joined(self, other: "Region") -> "Region":
        both = np.array([self.box, other.box])
        box = (*both.min(axis=0)[:2].tolist(), *both.max(axis=0)[2:].tolist())
        stronger = max(self, other, key=lambda region: region.score)
        lumped, measured = self.lumped or other.lumped, self.measured or other.measured
        return replace(stronger, box=box, cells=self.cells | other.cells, lumped=lumped, measured=measured)

    def touches(self, other: "Region") -> bool:
        if self.lumped or other.lumped:
            return self.lumped and other.lumped
        gaps = [max(self.box[axis] - other.box[axis + 2], other.box[axis] - self.box[axis + 2]) for axis in (0, 1)]
        return max(gaps) < 16 * CELL_PX and bool(cv2.countNonZero(cv2.dilate(self.cells, _TOUCH) & other.cells))


def read_hills(anomaly_map: AnomalyMap, lowest: float, ruler: Ruler | None, known: Sequence[Region]) -> list[Region]:
    """`known`, and a region for each hill of the map above `lowest`, strongest first.

    Filters smear a defect far past its edge. So `ruler` measures it on the pixels, and where that cannot be done its
    box holds only the upper half of its hill. While `lowest` is over the limit there will be another look, and a lesser
    hill that cannot be measured waits for it: it may be an echo.
    """
    regions = list(known)
    for count, hill in enumerate(_hills(anomaly_map.scores, lowest)):
        top = _region(anomaly_map, hill)
        if count >= MAX_REGIONS:
            return _added(regions, replace(_region(anomaly_map, _over(anomaly_map, lowest, regions)), lumped=True))
        outlines = ruler.outlines(hill) if ruler else []
        for outline in outlines:
            regions = _added(regions, _measured(anomaly_map, outline, top, only=len(outlines) == 1))
        if not outlines and (count == 0 or lowest <= 1):
            regions = _added(regions, top)
    return regions


def read_rest(anomaly_map: AnomalyMap, known: Sequence[Region]) -> list[Region]:
    """`known`, and all else that is over the limit, whole."""
    count, labels = cv2.connectedComponents(_over(anomaly_map, 1.0, known))
    regions = list(known)
    for label in range(1, min(count, MAX_REGIONS + 2)):
        lumped = label > MAX_REGIONS
        cells = (labels >= label if lumped else labels == label).view(np.uint8)
        regions = _added(regions, replace(_region(anomaly_map, cells), lumped=lumped))
    return regions


def covered(regions: Sequence[Region], shape: tuple[int, ...]) -> Array:
    cells = np.zeros(shape, np.uint8)
    for region in regions:
        cells |= region.cells
    return cells


def _over(anomaly_map: AnomalyMap, level: float, known: Sequence[Region]) -> Array:
    over: Array = (anomaly_map.scores > level) & (covered(known, anomaly_map.scores.shape) == 0)
    return over.view(np.uint8)


def _hills(scores: Array, lowest: float) -> Iterator[Array]:
    """The upper half of each hill, as a mask. The map is cut at ever lower levels, and each new island is a hill."""
    left, top, width, height = cv2.boundingRect((scores > lowest).view(np.uint8))
    busy = np.s_[top : top + height, left : left + width]
    part = scores[busy]
    claimed, level = np.zeros(part.shape, bool), float(part.max(initial=0))
    while level > lowest:
        level = max(level / _STEP, lowest)
        labels: Array = cv2.connectedComponents((part > level).view(np.uint8))[1]
        peaks = np.zeros(labels.max() + 1, np.float32)
        np.maximum.at(peaks, labels[labels > 0], part[labels > 0])
        peaks[labels[claimed]] = 0
        for label in np.argsort(-peaks, kind="stable").tolist():
            if peaks[label] <= (level if level == lowest else _PROMINENCE * level):
                break
            island = labels == label
            # It may widen to half its height, but not into a hill that is known.
            half = max(peaks[label] ** _HALF, 1)
            wider = cv2.connectedComponents((part > half).view(np.uint8))[1]
            own = wider == wider[island].max()
            own = island if (own & claimed).any() else own
            claimed |= own
            hill = np.zeros(scores.shape, np.uint8)
            hill[busy] = own
            yield hill
            if claimed[labels > 0].all():
                break


def _region(anomaly_map: AnomalyMap, cells: Array) -> Region:
    _, score, _, (column, row) = cv2.minMaxLoc(anomaly_map.scores, cells)
    left, top, width, height = (CELL_PX * value for value in cv2.boundingRect(cells))
    return Region((left, top, left + width, top + height), cells, score, anomaly_map.detector_at(row, column))


def _measured(anomaly_map: AnomalyMap, outline: Outline, hill: Region, only: bool) -> Region:
    own = _region(anomaly_map, outline.cells)
    source = hill if only or not 1 < own.score < hill.score else own
    return replace(source, box=outline.box, cells=outline.cells, measured=True)


def _added(regions: Sequence[Region], new: Region) -> list[Region]:
    """Regions that touch are one defect."""
    apart = []
    for region in regions:
        if region.touches(new):
            new = new.joined(region)
        else:
            apart.append(region)
    apart = sorted([*apart, new], key=lambda region: -region.score)
    while len(apart) > MAX_REGIONS + 1:
        apart.append(replace(apart.pop().joined(apart.pop()), lumped=True))
    return apart
