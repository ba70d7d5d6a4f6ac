"""Splits a frame into dark and bright regions by optimal thresholds, and measures all of them at once."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.evidence import Spot, Spots
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.vision.segmentation import (
    FAINTEST,
    LOG_LEVELS,
    background,
    geometry,
    optimal_threshold,
    shrink,
    shrink_valid,
    typical_sizes,
)

# All but the last two are logarithms. The first STRENGTHS can only make a region worse.
FEATURES = (
    "peak contrast",
    "peak over noise",
    "mean contrast",
    "edge slope",
    "area",
    "complexity",
    "aspect",
    "fill",
    "ridge",
    "slope across",
    "slope down",
    "grain",
    "rival",
    "frame's noise",
    "frame's slope across",
    "frame's slope down",
    "frame's grain",
    "brightness",
    "polarity",
    "at the border",
)
STRENGTHS = 5
MAX_REGIONS = 48
PLAIN_OVER_NOISE = 6
SHARP = 0.14  # the edge slope of a cut or a hole; that of shading and faint flaws is lower
SHADOW_RIVAL = 1.35
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_NEAR = np.ones((21, 21), np.uint8)
# Contrast is counted in eighths of the noise, and clipped so that a strong defect cannot lift the threshold
# over a faint one.
_NOISE, _FLOOR, _CLIP = 8, 16, 112


@dataclass(frozen=True)
class Regions:
    """`boxes` is (n, 4): x, y, width and height in the frame. `features` is float32, one row per box."""

    boxes: Array
    features: Array

    def weighed(self, *networks: Graph) -> Spots:
        """Each region takes the highest value that any network gives it."""
        raw = np.max([network(self.features)[0] for network in networks], axis=0).tolist() if len(self.boxes) else []
        return Spots([Spot(x, y, w, h, value) for (x, y, w, h), value in zip(self.boxes.tolist(), raw, strict=True)])


def are_shadows(features: Array) -> Array:
    """Which regions are false ones, that a strong defect casts beside itself."""
    shadows: Array = features[:, FEATURES.index("rival")] > np.log(SHADOW_RIVAL)
    return shadows


def are_marks(features: Array) -> Array:
    """Which regions are plain to see, whatever their kind."""
    is_plain = features[:, FEATURES.index("peak over noise")] > np.log(PLAIN_OVER_NOISE)
    marks: Array = is_plain & (features[:, FEATURES.index("edge slope")] > np.log(SHARP)) & ~are_shadows(features)
    return marks


def find_regions(prepared: PreparedFrame) -> Regions:
    """The MAX_REGIONS that stand out most, strongest first. Clean surface has regions too; they are just weak."""
    grey = shrink(prepared.grey, 2)
    rows, columns = grey.shape
    valid = shrink_valid(prepared.valid, (columns, rows))
    ground = background(grey, valid, 4, 7, (0.7, 2.0))
    contrast = cv2.subtract(cv2.LUT(grey, LOG_LEVELS), cv2.LUT(ground, LOG_LEVELS))
    contrast = contrast if valid is None else cv2.copyTo(contrast, valid)
    textures = [
        cv2.Sobel(contrast, -1, 1, 0, scale=1 / 8),
        cv2.Sobel(contrast, -1, 0, 1, scale=1 / 8),
        shrink(cv2.absdiff(prepared.grey, cv2.blur(prepared.grey, (3, 3))), 2) / (grey + np.float32(8)),
    ]
    usual = typical_sizes([contrast, *textures], valid)

    smooth = cv2.GaussianBlur(contrast, (5, 5), 0.8)  # so that a faint defect stays in one piece
    # Dark above bright, with an empty row between: one pass then labels both.
    both = np.vstack([_split(smooth, -usual[0]), np.zeros(columns, np.uint8), _split(smooth, usual[0])])
    count, labels, stats, _ = cv2.connectedComponentsWithStats(both)
    where = np.flatnonzero(both.view(bool))
    label, cell = labels.take(where), where % ((rows + 1) * columns)
    value = contrast.take(cell)
    energy = np.bincount(label, np.square(value * value), count)
    chosen = np.argsort(-energy[1:], kind="stable")[:MAX_REGIONS] + 1
    x, y, width, height, pixels = stats[chosen].T
    bright, y = np.divmod(y, rows + 1)

    def mean(values: Array) -> Array:
        means: Array = np.bincount(label, values, count)[chosen] / pixels
        return means

    area, complexity = geometry(pixels, pixels * mean(cv2.erode(both, _CROSS).take(where) == 0))
    ridge = np.maximum(np.sign(value) * (value - cv2.blur(contrast, (13, 13)).take(cell)), 0)
    ridge, across, down, grain = (np.sqrt(mean(v * v)) for v in (ridge, *(t.take(cell) for t in textures)))
    peak = (energy[chosen] / pixels) ** 0.25
    # A strong defect drags the background its way, and so casts a false region of the other polarity beside it.
    opposite = np.where(value < 0, cv2.dilate(contrast, _NEAR).take(cell), -cv2.erode(contrast, _NEAR).take(cell))
    rival = np.maximum(mean(opposite) / (peak + FAINTEST), 0.5)
    strengths = [peak, peak / usual[0], np.abs(mean(value)), np.hypot(across, down), area + 2]
    looks = [complexity, height / width, pixels / (width * height), ridge, across, down, grain, rival]
    surroundings = [*np.outer(usual, np.ones(len(chosen))), ground[y + height // 2, x + width // 2] + 8.0]
    sizes = np.log(np.array(strengths + looks + surroundings) + FAINTEST / 2)
    features = np.vstack([sizes, bright, (x == 0) | (x + width == columns)])
    scale = np.array([prepared.grey.shape[1] / columns, prepared.grey.shape[0] / rows] * 2)
    return Regions(np.array([x, y, width, height]).T * scale, np.ascontiguousarray(features.T, np.float32))


def _split(contrast: Array, noise: float) -> Array:
    """1 where the contrast passes its optimal threshold, in the direction of `noise`'s sign."""
    bins = cv2.addWeighted(contrast, _NOISE / noise, contrast, 0, 0, dtype=cv2.CV_8U)
    highest = cv2.minMaxLoc(bins)[1]
    cv2.threshold(bins, _CLIP, 0, cv2.THRESH_TRUNC, bins)
    threshold = max(optimal_threshold(cv2.calcHist([bins], [0], None, [256], [0, 256]), _FLOOR), _FLOOR)
    # Even the smoothest surface yields a region, so that good frames have scores to set a limit by.
    return cv2.threshold(bins, min(threshold, max(highest - 1, 0)), 1, cv2.THRESH_BINARY)[1]
