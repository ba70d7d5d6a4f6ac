"""Finds a wide, soft stain on material whose own shade varies as much, such as wood.

Natural shading runs with the grain and changes the hue. A stain does neither, and the taught weights tell them apart.
"""

import math

import cv2
import numpy as np

from edge.images import Array, to_colour
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import HeatMap
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Record

FAINTEST = 0.1  # share of the brightness, which reads 1; uneven light can change that much
STEEPNESS = 6  # it stays silent through natural shading, and so takes nothing from the finer detectors
_CELLS = 23**2
_WINDOW = (5, 5)


class ShadingSettings(Record, frozen=True):
    """One weight for each of the features of `shades`."""

    weights: tuple[float, ...]


class ShadingDetector(Detector):
    def __init__(self, model: Model) -> None:
        self._weights = np.array(model.read(ShadingSettings).weights, np.float32)

    def detect(self, prepared: PreparedFrame) -> HeatMap:
        return HeatMap(np.abs(shades(prepared) @ self._weights / FAINTEST) ** STEEPNESS, (0, 0, *prepared.size))


def shades(prepared: PreparedFrame) -> Array:
    """On a coarse grid, each colour's logarithm less its mean along the column, then less its mean along the row."""
    cell_px = max(math.sqrt(math.prod(prepared.size) / _CELLS), 2)
    columns, rows = (max(round(side / cell_px), 1) for side in prepared.size)

    def coarse(image: Array) -> Array:
        sampled = cv2.resize(image, (4 * columns, 4 * rows), interpolation=cv2.INTER_NEAREST)
        return cv2.resize(sampled, (columns, rows), interpolation=cv2.INTER_AREA)

    levels = np.log(to_colour(coarse(prepared.image)) + np.float32(10))
    judged = np.ones((rows, columns, 1), np.float32)
    if prepared.valid is not None:
        judged[coarse(prepared.valid) < 255] = 0
    means = [(levels * judged).sum(axis, keepdims=True) / judged.sum(axis, keepdims=True).clip(1) for axis in (0, 1)]
    departures = np.concatenate([levels - mean for mean in means], axis=2) * judged
    return np.asarray(cv2.blur(departures, _WINDOW, borderType=cv2.BORDER_CONSTANT) * judged)
