"""What a detector reports for one tile, in its own raw units. Higher is worse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from edge.images import Array

CELL_PX = 4  # the side of a cell of the anomaly map


@dataclass(frozen=True, slots=True)
class Spot:
    x: float
    y: float
    width: float
    height: float
    raw: float


class Evidence(Protocol):
    @property
    def peak(self) -> float:
        """The highest raw value. Most tiles pass, and nothing else is asked of them. NaN rejects the frame."""

    def cells(self, shape: tuple[int, int]) -> Array:
        """A new float32 array of the highest raw value in each cell of the tile. Its own highest is `peak`."""


@dataclass(frozen=True)
class HeatMap:
    """A float32 grid of raw values whose steps evenly cover `area`: x, y, width and height in the tile."""

    heat: Array
    area: tuple[float, float, float, float]

    @property
    def peak(self) -> float:
        return float(self.heat.max())

    def cells(self, shape: tuple[int, int]) -> Array:
        heat, (left, top, width, height) = self.heat, self.area
        steps = (width / heat.shape[1], height / heat.shape[0])
        # Steps finer than a cell are widened first, so that sampling loses no peak.
        across, down = (math.ceil(CELL_PX / step - 1e-6) for step in steps)
        if across * down > 1:
            heat = cv2.dilate(heat, np.ones((down, across), np.uint8))
        columns, rows = (
            (((np.arange(count) + 0.5) * CELL_PX - start) / step).astype(np.intp)
            for count, start, step in zip(shape[::-1], (left, top), steps, strict=True)
        )
        cells: Array = heat.take(rows, 0, mode="clip").take(columns, 1, mode="clip")
        return cells


@dataclass(frozen=True)
class Spots:
    """Every candidate that a detector weighed, however weak."""

    candidates: Sequence[Spot]

    @property
    def peak(self) -> float:
        return float(np.max([spot.raw for spot in self.candidates], initial=0.0))

    def cells(self, shape: tuple[int, int]) -> Array:
        cells = np.zeros(shape, np.float32)
        for spot in sorted(self.candidates, key=lambda spot: spot.raw):
            cells[pixels_of(spot, CELL_PX)] = spot.raw
        return cells


def grown(spot: Spot, reach: float) -> Spot:
    return Spot(spot.x - reach, spot.y - reach, spot.width + 2 * reach, spot.height + 2 * reach, spot.raw)


def pixels_of(spot: Spot, step: int = 1) -> tuple[slice, slice]:
    """The rows and columns that a spot covers, on a grid of `step` pixels."""
    return (
        slice(max(int(spot.y / step), 0), math.ceil((spot.y + spot.height) / step)),
        slice(max(int(spot.x / step), 0), math.ceil((spot.x + spot.width) / step)),
    )


def cells_in(size: tuple[int, int]) -> tuple[int, int]:
    """The rows and columns of cells that cover a picture of this width and height."""
    return -(-size[1] // CELL_PX), -(-size[0] // CELL_PX)
