"""Runs a recipe's detectors on the tiles of a prepared frame."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from edge.images import Array
from edge.inspection import tiles
from edge.inspection.anomaly_map import Layer
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import CELL_PX, HeatMap, cells_in
from edge.inspection.prepare import PreparedFrame
from edge.inspection.verdict import CannotJudge, Reason
from edge.recipe.manifest import Limit

_SECOND_LOOK = 1.5  # its time, with masks and with reading its map, against the first's


class Scanner:
    """With several `threads`, tiles are judged side by side: OpenCV and onnxruntime release Python's lock."""

    def __init__(
        self,
        detectors: Sequence[tuple[Limit, Detector]],
        tile_size: tiles.Size,
        sensitivity: float = 1.0,
        threads: int = 1,
    ) -> None:
        self.detectors = detectors
        self._tile_size, self._sensitivity = tile_size, sensitivity
        self._pool = None
        if threads > 1:
            from concurrent.futures import ThreadPoolExecutor  # slow to import

            self._pool = ThreadPoolExecutor(threads)

    def scan(self, prepared: PreparedFrame, deadline: float = math.inf) -> list[Layer]:
        """A layer for each detector on each tile. Raises CannotJudge once `time.monotonic()` passes `deadline`."""
        cut = tiles.cut(prepared, self._tile_size)
        jobs = [(*each, prepared) for each in self.detectors if not each[1].takes_tiles]
        jobs += [(*each, tile) for tile in cut for each in self.detectors if each[1].takes_tiles]
        if (layers := self._run(jobs, deadline)) is None:
            raise CannotJudge(Reason.LATE)
        return layers

    def rescan(
        self, prepared: PreparedFrame, layers: Sequence[Layer], masked: Array, deadline: float
    ) -> list[Layer] | None:
        """`layers` once more, where `prepared` no longer shows the defects that the map's cells `masked` hold.

        None if that, and reading its map, would not end by `deadline`.
        """
        cut, detectors = tiles.cut(prepared, self._tile_size), dict(self.detectors)
        corners = tiles.corners(prepared.size, self._tile_size)
        jobs, kept, takes_s = [], [], 0.0
        for layer in (layer for layer in layers if layer.limit in detectors):
            detector, number = detectors[layer.limit], layer.tile.tile
            tile, (left, top) = (cut[number], corners[number]) if detector.takes_tiles else (prepared, (0, 0))
            rows, columns = cells_in(tile.size)
            own = masked[top // CELL_PX :, left // CELL_PX :][:rows, :columns]
            if layer.peak <= 1 and not own.any():
                kept.append(layer)
            elif detector.echo_px is None:
                jobs.append((layer.limit, detector, tile))
                takes_s += _SECOND_LOOK * layer.took_s
            else:
                kept.append(_cleared(layer, own, detector.echo_px))
        if time.monotonic() + takes_s > deadline:
            return None
        again = self._run(jobs, deadline)
        return None if again is None else kept + again

    def _run(self, jobs: Sequence[tuple[Limit, Detector, PreparedFrame]], deadline: float) -> list[Layer] | None:
        """None if the deadline passes before the last job begins."""

        def judge(job: tuple[Limit, Detector, PreparedFrame]) -> Layer | None:
            limit, detector, tile = job
            if (started := time.monotonic()) > deadline:
                return None
            layer = Layer(limit, self._sensitivity, tile, detector.detect(tile), time.monotonic() - started)
            if math.isnan(layer.peak):
                raise CannotJudge(Reason.NOT_A_NUMBER)
            return layer

        jobs = [job for job in jobs if job[2].is_judged]
        layers = [layer for layer in (self._pool.map if self._pool else map)(judge, jobs) if layer]
        return layers if len(layers) == len(jobs) else None


def _cleared(layer: Layer, masked: Array, echo_px: int) -> Layer:
    raw, reach = layer.evidence.cells(masked.shape), math.ceil(echo_px / CELL_PX)
    raw[cv2.dilate(masked, np.ones((2 * reach + 1,) * 2, np.uint8)) > 0] = layer.limit.typical
    return replace(layer, evidence=HeatMap(raw, (0, 0, CELL_PX * raw.shape[1], CELL_PX * raw.shape[0])))
