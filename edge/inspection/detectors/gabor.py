"""Gabor texture against a memory of good patches (Zhou et al. 2022): finds changes of weave and grain."""

from dataclasses import replace

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.anomaly_map import HeatMap, Spot
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model

CELL_PX = 8
PATCH_CELLS = 4
PATCH_PX = CELL_PX * PATCH_CELLS
BATCH = 128  # patches whose distances to the whole memory fit in the processor's cache


class GaborDetector:
    border_px = CELL_PX // 2

    def __init__(self, model: Model) -> None:
        self._filters, self._encoder, self._memory = (
            Graph(model.files[f"{name}.onnx"]) for name in ("filters", "encoder", "memory")
        )

    def detect(self, prepared: PreparedFrame) -> HeatMap:
        features, judged = describe(prepared, self._filters)
        heat: Array = np.zeros(judged.shape, np.float32)
        if len(features):
            heat[judged] = self.ratios(features)
        # Each patch colours the cell at its middle; the outermost stand for the cells beyond them too.
        heat = np.pad(heat, 1, mode="edge")
        height, width = CELL_PX * heat.shape[0], CELL_PX * heat.shape[1]
        rows, columns = _whole_cells(prepared)
        return PatchMap(heat, (columns.start + CELL_PX / 2, rows.start + CELL_PX / 2, width, height))

    def ratios(self, features: Array) -> Array:
        batches = (features[start : start + BATCH] for start in range(0, len(features), BATCH))
        return np.concatenate([self._memory(*self._encoder(batch))[0] for batch in batches])


class PatchMap(HeatMap):
    """A defect heats every patch that touches it, so its box is drawn back in, except at the edge of the frame."""

    def spots(self, level: float) -> list[Spot]:
        left, top, width, height = self.area
        tight = []
        for spot in super().spots(level):
            x, wide = _drawn_in(spot.x, spot.width, left, left + width)
            y, high = _drawn_in(spot.y, spot.height, top, top + height)
            tight.append(replace(spot, x=x, y=y, width=wide, height=high))
        return tight


def _drawn_in(start: float, length: float, first: float, last: float) -> tuple[float, float]:
    margin = min((length - 3 * CELL_PX) / 2, PATCH_PX / 2)
    before, after = (margin if gap > 0 else 0 for gap in (start - first, last - start - length))
    return start + before, length - before - after


def describe(prepared: PreparedFrame, filters: Graph) -> tuple[Array, Array]:
    """The features of each patch that is mostly valid, (patches, 180); and which patches of the grid those are."""
    crop = _whole_cells(prepared)
    grey, valid = prepared.grey[crop], None if prepared.valid is None else prepared.valid[crop]
    levels = np.arange(256, dtype=np.float32) / np.float32(cv2.mean(grey, valid)[0] + 1e-3) - 1
    contrast = cv2.LUT(grey, levels)
    if valid is not None:
        contrast[valid == 0] = 0
    grid = filters(contrast[None, None])[0][0]
    if valid is None:
        judged, features = np.ones(grid.shape[:2], bool), grid.reshape(-1, grid.shape[2])
    else:
        cells = cv2.resize(valid, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)
        judged = cv2.blur(cells, (PATCH_CELLS,) * 2, anchor=(0, 0))[: 1 - PATCH_CELLS, : 1 - PATCH_CELLS] > 100
        features = grid[judged]
    # One scale for all features: a drift of contrast cancels, and the wrong cloth still shows.
    features /= cv2.mean(features)[0] + 1e-4
    return features, judged


def _whole_cells(prepared: PreparedFrame) -> tuple[slice, slice]:
    rows, columns = (slice(side % CELL_PX // 2, side - (side % CELL_PX + 1) // 2) for side in prepared.grey.shape)
    return rows, columns
