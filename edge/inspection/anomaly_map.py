"""What a detector reports, in its own raw units and in prepared pixels: a heat map, or a list of spots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from edge.images import Array

MAX_SPOTS = 32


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
        """The frame's raw value: higher is worse. NaN rejects the frame."""

    def spots(self, level: float) -> list[Spot]:
        """The places whose raw value reaches `level`."""

    def picture(self, size: tuple[int, int]) -> Array:
        """Raw values as a float32 image of the frame's size."""


@dataclass(frozen=True)
class HeatMap:
    """A float32 grid of raw values whose cells evenly cover `area`: x, y, width and height in the frame."""

    heat: Array
    area: tuple[float, float, float, float]

    @classmethod
    def masked(cls, heat: Array, area: tuple[float, float, float, float], valid: Array | None) -> "HeatMap":
        """Zeroes the cells that lie mostly outside a frame's `valid` mask."""
        if valid is not None:
            x, y, width, height = (round(value) for value in area)
            covered = valid[max(y, 0) : y + height, max(x, 0) : x + width]
            heat = heat * (cv2.resize(covered, heat.shape[::-1], interpolation=cv2.INTER_LINEAR) > 127)
        return cls(heat, area)

    @property
    def peak(self) -> float:
        return float(self.heat.max())

    @property
    def step(self) -> tuple[float, float]:
        return self.area[2] / self.heat.shape[1], self.area[3] / self.heat.shape[0]

    def extent(self, level: float, raw: float) -> Spot:
        """One spot around all that reaches `level`."""
        x, y, columns, rows = cv2.boundingRect((self.heat >= level).view(np.uint8))
        step_x, step_y = self.step
        return Spot(self.area[0] + x * step_x, self.area[1] + y * step_y, columns * step_x, rows * step_y, raw)

    def spots(self, level: float) -> list[Spot]:
        count, labels, boxes, _ = cv2.connectedComponentsWithStats((self.heat >= level).view(np.uint8))
        (left, top), (step_x, step_y) = self.area[:2], self.step
        spots = []
        for label in range(1, count):
            x, y, columns, rows = boxes[label, :4].tolist()
            window = np.s_[y : y + rows, x : x + columns]
            heat = np.where(labels[window] == label, self.heat[window], 0)
            peak = float(heat.max())
            # Filters smear a strong defect far past its edge, so the box holds only the upper half of the hill.
            dx, dy, columns, rows = cv2.boundingRect((heat >= peak / 2).view(np.uint8))
            spots.append(Spot(left + (x + dx) * step_x, top + (y + dy) * step_y, columns * step_x, rows * step_y, peak))
        return spots

    def picture(self, size: tuple[int, int]) -> Array:
        (x, y), (step_x, step_y) = self.area[:2], self.step
        placing = np.array([[step_x, 0, x + (step_x - 1) / 2], [0, step_y, y + (step_y - 1) / 2]])
        return cv2.warpAffine(self.heat, placing, size, borderMode=cv2.BORDER_REPLICATE)


@dataclass(frozen=True)
class Spots:
    """Every candidate that a detector weighed, however weak."""

    candidates: Sequence[Spot]

    @property
    def peak(self) -> float:
        return float(np.max([spot.raw for spot in self.candidates], initial=0.0))

    def spots(self, level: float) -> list[Spot]:
        return [spot for spot in self.candidates if spot.raw >= level]

    def picture(self, size: tuple[int, int]) -> Array:
        picture = np.zeros(size[::-1], np.float32)
        for spot in sorted(self.candidates, key=lambda spot: spot.raw):
            picture[pixels_of(spot)] = spot.raw
        return picture


def pixels_of(spot: Spot) -> tuple[slice, slice]:
    """The rows and columns of a frame that a spot covers."""
    return (
        slice(max(int(spot.y), 0), int(np.ceil(spot.y + spot.height))),
        slice(max(int(spot.x), 0), int(np.ceil(spot.x + spot.width))),
    )


def strongest(spots: Sequence[Spot]) -> tuple[list[Spot], Spot | None]:
    """The MAX_SPOTS strongest, and one spot around all the others so that none is lost."""
    ranked = sorted(spots, key=lambda spot: -spot.raw)
    rest = ranked[MAX_SPOTS:]
    if not rest:
        return ranked, None
    x, y = min(spot.x for spot in rest), min(spot.y for spot in rest)
    right, bottom = max(spot.x + spot.width for spot in rest), max(spot.y + spot.height for spot in rest)
    return ranked[:MAX_SPOTS], Spot(x, y, right - x, bottom - y, rest[0].raw)
