"""Gabor texture against a memory of good patches (Zhou et al. 2022): finds changes of weave and grain."""

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import HeatMap
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model

CELL_PX = 8
PATCH_CELLS = 4
PATCH_PX = CELL_PX * PATCH_CELLS
BATCH = 128  # patches whose distances to the whole memory fit in the processor's cache


class GaborDetector(Detector):
    border_px = CELL_PX // 2
    echo_px = PATCH_PX  # a patch that is partly masked is like none in its memory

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
        return HeatMap(heat, (columns.start + CELL_PX / 2, rows.start + CELL_PX / 2, width, height))

    def ratios(self, features: Array) -> Array:
        batches = (features[start : start + BATCH] for start in range(0, len(features), BATCH))
        return np.concatenate([self._memory(*self._encoder(batch))[0] for batch in batches])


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
