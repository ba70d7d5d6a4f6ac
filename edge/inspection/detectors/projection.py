"""Row and column sums against a fixed linear predictor (Kumar 2003, section 3): finds bars and lines along a web."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import HeatMap
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Record, Side

# By the axis that is summed away: summing down the frame leaves one value per column.
DIRECTIONS = ("columns", "rows")
TAPS = 5
POOLED = 5  # errors are averaged over this many steps: a fault pushes them one way, the weave both ways
STRIPS = 5

# A block is a strip and half of each neighbour. The last block is the whole frame.
_BLOCKS = np.vstack(
    [np.eye(STRIPS) + (np.eye(STRIPS, k=1) + np.eye(STRIPS, k=-1)) / 2, np.ones(STRIPS)], dtype=np.float32
)
_FULL_TRUST = np.ones((STRIPS + 1, 1), np.float32)


class ProjectionSettings(Record, frozen=True, omit_defaults=True):
    taps: Side = TAPS


class ProjectionDetector(Detector):
    def __init__(self, model: Model) -> None:
        self.border_px = self._taps = model.read(ProjectionSettings).taps
        self._graphs = [Graph(model.files[f"{direction}.onnx"]) for direction in DIRECTIONS]

    def detect(self, prepared: PreparedFrame) -> "Errors":
        columns, rows = (graph(*project(prepared, axis, self._taps))[0] for axis, graph in enumerate(self._graphs))
        return Errors(columns, rows, size_of(prepared.grey), self._taps)


def project(prepared: PreparedFrame, axis: int, taps: int = TAPS) -> tuple[Array, Array]:
    """Each block's sums as shares above or below its mean, (blocks, steps); and the trust in each run of errors."""
    if prepared.valid is None:
        sums = _block_sums(prepared.grey, axis)
        sums /= cv2.reduce(sums, 1, cv2.REDUCE_AVG)
        sums -= 1
        return sums, _FULL_TRUST
    sums, counts = _block_sums(cv2.bitwise_and(prepared.grey, prepared.valid), axis), _block_sums(prepared.valid, axis)
    level = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    signals = np.where(counts > 1, sums / (counts * level) - 1, np.float32(0))
    # A sum of few pixels is noisy, and one that gains or loses pixels jumps with no defect there.
    run = np.ones((1, taps + POOLED), np.uint8)
    fewest, most = (extreme(counts, run, anchor=(0, 0))[:, : 1 - run.size] for extreme in (cv2.erode, cv2.dilate))
    full = _BLOCKS.sum(axis=1, keepdims=True) * (255 * prepared.grey.shape[axis] / STRIPS)
    return signals, np.sqrt(fewest / full) * np.square(np.square(fewest / most)) * (fewest > 1)


def _block_sums(image: Array, axis: int) -> Array:
    sums = np.empty((STRIPS, image.shape[1 - axis]), np.float32)
    for strip, into in zip(_strips(image.shape[axis], axis), sums, strict=True):
        cv2.reduce(image[strip], axis, cv2.REDUCE_SUM, into[:, None] if axis else into[None], cv2.CV_32F)
    blocks: Array = _BLOCKS.dot(sums)
    blocks += 1e-3  # so that a black or empty block can be divided by
    return blocks


@cache
def _strips(length: int, axis: int) -> list[tuple[slice, ...]]:
    edges = [length * strip // STRIPS for strip in range(STRIPS + 1)]
    return [(slice(None),) * axis + (slice(*ends),) for ends in pairwise(edges)]


@dataclass(frozen=True)
class Errors:
    """Both graphs' outputs. They are laid out over the frame only when someone asks where the peak is."""

    columns: Array
    rows: Array
    size: tuple[int, int]
    taps: int

    @property
    def peak(self) -> float:
        return float(np.maximum(self.columns.max(), self.rows.max()))

    def cells(self, shape: tuple[int, int]) -> Array:
        cells: Array = np.maximum(*(heat_map.cells(shape) for heat_map in self._maps()))
        return cells

    def _maps(self) -> tuple[HeatMap, HeatMap]:
        (width, height), first, span = self.size, self.taps + POOLED // 2, self.taps + POOLED
        return (
            HeatMap(_by_strip(self.columns), (first, 0, width - span + 1, height)),
            HeatMap(np.ascontiguousarray(_by_strip(self.rows).T), (0, first, width, height - span + 1)),
        )


def _by_strip(errors: Array) -> Array:
    """The whole frame's error cannot say where along its line a fault lies, so it only lifts the blocks' errors."""
    blocks, highest = errors[:-1], errors[:-1].max(axis=0)
    shares = np.divide(blocks, highest, out=np.ones_like(blocks), where=highest > 0)
    heat: Array = shares * errors.max(axis=0)
    return heat
