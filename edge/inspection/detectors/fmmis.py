"""Colour seeds grow into fuzzy min-max boxes (Ruz, Estevez and Perez 2005), and a small network weighs each box."""

import cv2
import numpy as np

from edge.images import Array, size_of, to_colour
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import Spots
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Record
from edge.vision.hyperboxes import Box, Growth, Surface, segment
from edge.vision.regions import Regions
from edge.vision.segmentation import LOG_LEVELS, background, shrink, shrink_valid, typical_sizes

GRAPH = "network.onnx"
MAX_SEEDS = 100
# The first STRENGTHS can only make a box worse.
FEATURES = (
    "peak contrast",
    "peak over grain",
    "mean contrast",
    "area",
    "aspect",
    "grain",
    "blue shift",
    "red shift",
    "contrast beside",
    "contrast above and below",
    "polarity",
)
STRENGTHS = 4
_OUTWARDS = np.array([-1.0, -1.0, 1.0, 1.0])
_PAIR = np.ones((2, 2), np.uint8)
_NEIGHBOURS = np.ones((7, 7), np.uint8)


class FmmisSettings(Record, frozen=True):
    """`channels` weighs blue, green and red. A seed stands `seed_level` times as far out as the frame's grain.

    A bright place counts `bright` times as much as one that is equally dark.
    """

    channels: tuple[float, float, float] = (1 / 3, 1 / 3, 1 / 3)
    bright: float = 1.0
    seed_level: float = 0.0
    growth: Growth = Growth()


class FmmisDetector(Detector):
    def __init__(self, model: Model) -> None:
        self._settings = model.read(FmmisSettings)
        self._network = Graph(model.files[GRAPH])

    def detect(self, prepared: PreparedFrame) -> Spots:
        return Seeded(prepared, self._settings).regions(self._settings.growth).weighed(self._network)


def colour_contrast(prepared: PreparedFrame) -> tuple[Array, Array | None]:
    """At half size: how much darker than the clear surface around it each channel is, and the valid mask."""
    # Dark lines are thickened by a pixel first, or halving would fade a hairline crack into the grain.
    image = to_colour(shrink(cv2.erode(prepared.image, _PAIR), 2))
    valid = shrink_valid(prepared.valid, size_of(image))
    clear = background(image, valid, 8, 5, (0.7, 1.12))
    image = image if valid is None else cv2.copyTo(image, valid, clear.copy())
    return cv2.subtract(cv2.LUT(clear, LOG_LEVELS), cv2.LUT(image, LOG_LEVELS)), valid


class Seeded:
    """A frame's seeds, strongest first: the local extremes of colour that pass a threshold set by its own grain."""

    def __init__(self, prepared: PreparedFrame, settings: FmmisSettings) -> None:
        contrast, valid = colour_contrast(prepared)
        darkness = cv2.transform(contrast, np.array([settings.channels]))
        self._surface = Surface(contrast, darkness)
        self._scale = np.tile(np.divide(size_of(prepared.image), size_of(darkness)), 2)
        self._grain = float(typical_sizes([darkness], valid)[0])
        smooth = cv2.GaussianBlur(darkness, (3, 3), 0)
        self._strength = strength = cv2.max(smooth, smooth * -settings.bright)
        # Even the clearest board yields a seed, so that good frames have scores to set a limit by.
        threshold = max(min(settings.seed_level * self._grain, strength.max()), 1e-6)
        places = np.flatnonzero(strength >= np.maximum(cv2.dilate(strength, _NEIGHBOURS), threshold))
        places = places[np.argsort(-strength.take(places), kind="stable")[:MAX_SEEDS]]
        self.levels = strength.take(places) / self._grain
        rows, columns = np.divmod(places, strength.shape[1])
        self._seeds = list(zip(columns.tolist(), rows.tolist(), strict=True))

    def regions(self, growth: Growth) -> Regions:
        boxes = segment(self._seeds, self._surface, growth)
        corners = (np.reshape(boxes, (-1, 4)) + growth.margin * _OUTWARDS).clip(0, self._strength.shape[::-1] * 2)
        corners[:, 2:] -= corners[:, :2]
        features = np.array([self._measure(box) for box in boxes], np.float32).reshape(-1, len(FEATURES))
        features[:, :6] = np.log(features[:, :6])
        return Regions(corners * self._scale, features)

    def _measure(self, box: Box) -> tuple[float, ...]:
        left, top, right, bottom = box
        darkness = self._surface.darkness
        mean, (blue, green, red) = darkness(*box), self._surface.colour(*box)
        peak = cv2.minMaxLoc(self._strength[top:bottom, left:right])[1] + 0.01
        size = abs(mean) + 0.01
        signed = size if mean > 0 else -size
        return (
            peak,
            peak / self._grain,
            size,
            (right - left) * (bottom - top),
            (bottom - top) / (right - left),
            self._grain,
            (blue - green) / (size + 0.1),
            (red - green) / (size + 0.1),
            (darkness(left - 4, top, left, bottom) + darkness(right, top, right + 4, bottom)) / signed,
            (darkness(left, top - 4, right, top) + darkness(left, bottom, right, bottom + 4)) / signed,
            mean < 0,
        )
