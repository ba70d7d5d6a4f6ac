"""Learned features: a pretrained network describes each patch, and a memory of good patches says how unusual it is.

One graph, the backbone, is the same for every product. The other holds what was taught.
"""

import math

import cv2
import numpy as np
from msgspec import structs

from edge.images import Array, to_colour
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import CELL_PX, HeatMap
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Positive, Record, Side

BACKBONE, MEMORY = "backbone.onnx", "memory.onnx"
_STEPS_PER_PATCH = 3


class Window(Record, frozen=True):
    """The rectangle of the prepared frame that the network is shown. It is turned by `degrees` about its centre."""

    centre: tuple[float, float]
    size: tuple[Positive, Positive]
    degrees: float = 0.0

    def matrix(self, grid: tuple[int, int], step_px: float = 1) -> Array:
        """From the pixel centres of a picture of the window, `grid` in size, to those of the frame in steps."""
        turn = cv2.getRotationMatrix2D((0, 0), -self.degrees, 1)[:, :2] * np.divide(self.size, grid) / step_px
        return np.column_stack([turn, np.divide(self.centre, step_px) - 0.5 - turn @ np.subtract(grid, 1) / 2])


class FeaturesSettings(Record, frozen=True):
    """The network sees `window` as `grid` columns and rows of patches, each `patch_px` of its own pixels wide."""

    window: Window
    grid: tuple[Side, Side]
    patch_px: Side
    credit: str


class Backbone:
    """Describes a frame as an array of shape (patches, features), row by row."""

    def __init__(self, settings: FeaturesSettings, graph: bytes) -> None:
        self._window, self._graph = settings.window, Graph(graph)
        self._size = (settings.grid[0] * settings.patch_px, settings.grid[1] * settings.patch_px)

    def __call__(self, prepared: PreparedFrame) -> Array:
        return self.describe(self.view_of(prepared))

    def describe(self, view: Array) -> Array:
        return self._graph(view)[0]

    def view_of(self, prepared: PreparedFrame) -> Array:
        """What the network is shown."""
        image, valid, window = prepared.image, prepared.valid, self._window
        if valid is not None:  # the network would carry what it saw there into every other patch
            image = np.full_like(image, cv2.mean(image, valid)[: image.shape[2] if image.ndim == 3 else 1])
            cv2.copyTo(prepared.image, valid, image)
        while min(np.divide(window.size, self._size)) >= 1.7:  # sampling alone would miss fine lines
            image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            window = structs.replace(window, centre=_half(window.centre), size=_half(window.size))
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        seen = cv2.warpAffine(
            image, window.matrix(self._size), self._size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        return to_colour(seen)


class FeaturesDetector(Detector):
    """Teaching passes a `backbone` that remembers the frames that it has described."""

    takes_tiles = False

    def __init__(self, model: Model, backbone: Backbone | None = None) -> None:
        self._settings = settings = model.read(FeaturesSettings)
        self._backbone = backbone or Backbone(settings, model.files[BACKBONE])
        self._memory = Graph(model.files[MEMORY])
        patch_px = math.sqrt(math.prod(settings.window.size) / math.prod(settings.grid))
        self._step_px = CELL_PX * max(round(patch_px / _STEPS_PER_PATCH / CELL_PX), 1)
        self.border_px, self.echo_px = math.ceil(patch_px / 4), math.ceil(2 * patch_px)

    def detect(self, prepared: PreparedFrame) -> HeatMap:
        settings, step = self._settings, self._step_px
        patches = self._memory(self._backbone(prepared))[0]
        size = (-(-prepared.size[0] // step), -(-prepared.size[1] // step))
        matrix = settings.window.matrix(settings.grid, step)
        heat: Array = cv2.warpAffine(patches, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        heat *= cv2.warpAffine(np.ones_like(patches), matrix, size, flags=cv2.INTER_NEAREST)
        if prepared.valid is not None:
            heat *= cv2.resize(prepared.valid, size, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        return HeatMap(heat, (0, 0, step * size[0], step * size[1]))


def _half(pair: tuple[float, float]) -> tuple[float, float]:
    return pair[0] / 2, pair[1] / 2
