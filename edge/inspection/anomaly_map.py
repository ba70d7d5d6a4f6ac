"""The one map of a frame: every detector's evidence on every tile, on one scale, where 1 is the limit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.evidence import CELL_PX, Evidence, cells_in
from edge.inspection.prepare import PreparedFrame
from edge.inspection.verdict import UNJUDGED_SCORE
from edge.recipe.manifest import Limit


@dataclass(frozen=True)
class Layer:
    """What one detector made of one tile."""

    limit: Limit
    sensitivity: float
    tile: PreparedFrame
    evidence: Evidence
    took_s: float = 0.0

    @cached_property
    def peak(self) -> float:
        """NaN if the detector gave no number. Under the limit, it may come from beside a seam."""
        return float(self.scores.max()) if self.tile.own and self._highest > 1 else self._highest

    @cached_property
    def scores(self) -> Array:
        scores = self._score(self.evidence.cells(cells_in(self.tile.size)))
        scores[np.unravel_index(scores.argmax(), scores.shape)] = self._highest  # whatever rounding did
        pixels = self.tile.own if self._highest > 1 else None
        own = tuple(slice(side.start // CELL_PX, -(-side.stop // CELL_PX)) for side in pixels or ())
        kept = np.zeros_like(scores)
        kept[own] = np.minimum(scores[own], np.float32(self._highest))
        return kept

    @cached_property
    def _highest(self) -> float:
        raw = self.evidence.peak
        return float(self._score(np.float32(raw))) if np.isfinite(raw) else np.nan

    def _score(self, raw: Array | np.float32) -> Array:
        return np.asarray(np.minimum(self.limit.score(raw) * self.sensitivity, UNJUDGED_SCORE / 2), np.float32)


class AnomalyMap:
    """`scores` covers the region as the camera saw it, at working size, in cells. It is the highest of all layers."""

    def __init__(self, region: PreparedFrame, layers: Sequence[Layer]) -> None:
        self.scores: Array = np.zeros(cells_in(region.size), np.float32)
        self._names = [layer.limit.detector for layer in layers]
        self._owners = np.zeros(self.scores.shape, np.int16)
        for number, layer in enumerate(layers):
            to_region = layer.tile.matrix_to(region)
            to_region[:, 2] /= CELL_PX
            cells, scores = self._placed(layer.scores, to_region)
            self._owners[cells][scores > self.scores[cells]] = number
            np.maximum(self.scores[cells], scores, out=self.scores[cells])

    def detector_at(self, row: int, column: int) -> str:
        return self._names[int(self._owners[row, column])]

    def _placed(self, scores: Array, matrix: Array) -> tuple[tuple[slice, slice], Array]:
        rows, columns = self.scores.shape
        left, top = (round(value) for value in matrix[:, 2].tolist())
        if np.abs(matrix - [[1, 0, left], [0, 1, top]]).max() < 1e-6 and min(left, top) >= 0:
            cells = np.s_[top : top + scores.shape[0], left : left + scores.shape[1]]
            if self.scores[cells].shape == scores.shape:
                return cells, scores
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5
        placed = cv2.warpAffine(scores, matrix, (columns, rows), flags=cv2.INTER_NEAREST)
        # Sampling a turned part may skip a cell, and a shift may take one out of the frame.
        y, x = np.nonzero(scores >= min(scores.max(), 1))
        across, down = (matrix @ [x, y, np.ones(len(x))]).round().astype(int)
        np.maximum.at(placed, (down.clip(0, rows - 1), across.clip(0, columns - 1)), scores[y, x])
        return np.s_[:, :], placed
