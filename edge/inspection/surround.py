"""Judges what a part's shift or turn leaves outside the taught view, where no detector knows what to expect.

It must look like the belt at the rim of the taught view, which the detectors do judge.
"""

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.evidence import CELL_PX, HeatMap, cells_in
from edge.inspection.prepare import PreparedFrame

NAME = "surround"
_RIM_CELLS = 4
_OUTSIDE, _RIM, _INSIDE = 0, 1, 2


def judge_surround(prepared: PreparedFrame) -> HeatMap:
    """Over the unmoved region: by how many grey levels each cell outside the taught view is unlike the rim."""
    assert prepared.unmoved
    region, (rows, columns) = prepared.unmoved, cells_in(prepared.size)
    heat = np.zeros((rows, columns), np.float32)
    to_taught = region.matrix_to(prepared)
    to_taught[:, 2] = to_taught[:, 2] / CELL_PX + to_taught[:, :2].sum(axis=1) / 2 - 0.5
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    # The outermost cells are the detectors' own blind border, so they count as outside.
    zones: Array = np.full((rows, columns), _OUTSIDE, np.uint8)
    zones[1:-1, 1:-1] = _RIM
    zones[1 + _RIM_CELLS : -1 - _RIM_CELLS, 1 + _RIM_CELLS : -1 - _RIM_CELLS] = _INSIDE
    zones = cv2.warpAffine(zones, to_taught, (columns, rows), flags=flags)
    rim, outside = zones == _RIM, zones == _OUTSIDE
    if prepared.valid is not None:  # a mask that reaches the edge of the taught view goes on beyond it
        valid = cv2.resize(prepared.valid, (columns, rows), interpolation=cv2.INTER_NEAREST)
        judged = cv2.warpAffine(valid, to_taught, (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE) > 0
        rim, outside = rim & judged, outside & judged
    if outside.any() and rim.any():
        halved = cv2.resize(region.image, (2 * columns, 2 * rows))
        levels = cv2.resize(halved, (columns, rows), interpolation=cv2.INTER_AREA).reshape(rows, columns, -1)
        # Only the rim nearby counts: elsewhere the part itself may reach into it.
        reach = int(cv2.distanceTransform((~rim).view(np.uint8), cv2.DIST_C, 3)[outside].max()) + _RIM_CELLS
        near, on_rim = np.ones((2 * reach + 1,) * 2, np.uint8), rim[..., None]
        low = cv2.erode(np.where(on_rim, levels, np.uint8(255)), near).reshape(levels.shape)
        high = cv2.dilate(np.where(on_rim, levels, np.uint8(0)), near).reshape(levels.shape)
        seen = levels[outside].astype(np.float32)
        heat[outside] = np.maximum(low[outside] - seen, seen - high[outside]).max(axis=1).clip(0)
    return HeatMap(heat, (0, 0, CELL_PX * columns, CELL_PX * rows))
