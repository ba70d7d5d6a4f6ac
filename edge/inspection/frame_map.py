"""The anomaly map as the unit keeps it beside a frame: small, in bytes, and covering the whole frame."""

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.anomaly_map import AnomalyMap
from edge.inspection.detectors.evidence import CELL_PX
from edge.inspection.overlay import CALM, LIMIT
from edge.inspection.search import Search


def frame_map(search: Search, size: tuple[int, int]) -> Array:
    """For a frame of this size, with about one byte for each cell. It is over LIMIT on the defects, and nowhere else.

    A plain defect raises the map far around itself, so then all is scaled to its peak.
    """
    if not search.regions and max(layer.peak for layer in search.layers) < CALM:
        return np.zeros((1, 1), np.uint8)
    to_frame = search.region.to_frame * (CELL_PX, CELL_PX, 1)
    small = np.ceil(size / to_frame.diagonal()).astype(int)
    matrix = to_frame * (small / size)[:, None]
    matrix[:, 2] += matrix.diagonal() / 2 - 0.5
    scores = AnomalyMap(search.region, search.layers).scores
    shares = np.clip(scores / max(scores.max(), 1), 0, 1)
    levels = (shares * LIMIT).astype(np.uint8)
    for region in search.regions:  # one that was masked for another look has left no scores
        cells = region.cells > 0
        levels[cells] = LIMIT + 1 + (254 - LIMIT) * np.where(scores[cells] > 1, shares[cells], 1)
    return np.asarray(cv2.warpAffine(levels, matrix, small.tolist(), flags=cv2.INTER_NEAREST))


def lane_scores(search: Search, lanes: int, *, side_by_side: bool) -> tuple[float, ...]:
    """The highest score in each of the equal lanes, from the left if they lie side by side, or else from the top."""
    across = AnomalyMap(search.region, search.layers).scores.max(axis=0 if side_by_side else 1)
    return tuple(float(lane.max(initial=0)) for lane in np.array_split(across, lanes))
