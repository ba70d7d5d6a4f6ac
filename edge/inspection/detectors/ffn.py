"""A small feed-forward network on each pixel's neighbourhood (Kumar 2003, section 2): segments local defects."""

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import HeatMap
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model

WINDOW_PX = 7
MEDIAN_PX = 9
# Few frames set a limit as a share above the usual peak, which near zero would leave no room for good frames.
BASELINE = 0.5
SEGMENTED_BONUS = (0.25,)
BAND_PIXELS = 40_000  # the hidden layer of a whole frame would take 100 bytes a pixel


class FfnDetector(Detector):
    echo_px = WINDOW_PX + MEDIAN_PX

    def __init__(self, model: Model) -> None:
        self._network = Graph(model.files["network.onnx"])

    def detect(self, prepared: PreparedFrame) -> HeatMap:
        # The segmentation says only yes or no. The mean confidence ranks frames, and shows a defect too small for it.
        outputs, confidence = self.classify(prepared)
        heat: Array = cv2.blur(confidence, (MEDIAN_PX, MEDIAN_PX))
        heat += BASELINE
        cv2.add(heat, SEGMENTED_BONUS, heat, segment(outputs))
        return HeatMap(heat, (0, 0, *size_of(heat)))

    def classify(self, prepared: PreparedFrame) -> tuple[Array, Array]:
        """For each pixel the network's output, above 0 on a defect, and its confidence that there is one."""
        image, margin = equalise(prepared), WINDOW_PX // 2
        outputs, confidence = np.empty_like(image), np.empty_like(image)
        rows = max(BAND_PIXELS // image.shape[1], 32)
        for top in range(0, len(image), rows):
            above = min(top, margin)
            bands = self._network(image[None, None, top - above : top + rows + margin])
            outputs[top : top + rows], confidence[top : top + rows] = (band[0, 0, above:][:rows] for band in bands)
        if prepared.valid is not None:
            outside = prepared.valid == 0
            outputs[outside], confidence[outside] = -1, 0
        return outputs, confidence


def segment(outputs: Array) -> Array:
    """255 where the 9x9 median is above 0. That is where most of the 81 outputs are, which a box filter can count."""
    votes = cv2.boxFilter((outputs > 0).view(np.uint8), -1, (MEDIAN_PX, MEDIAN_PX), normalize=False)
    return cv2.threshold(votes, MEDIAN_PX**2 // 2, 255, cv2.THRESH_BINARY)[1]


def equalise(prepared: PreparedFrame) -> Array:
    """Each valid pixel's rank among the valid pixels, from -1 to 1; 0 elsewhere."""
    counts = cv2.calcHist([prepared.grey], [0], prepared.valid, [256], [0, 256]).ravel()
    ranks = (2 * counts.cumsum(dtype=np.float64) - counts) / max(counts.sum(dtype=np.float64), 1) - 1
    equalised = cv2.LUT(prepared.grey, ranks.astype(np.float32))
    if prepared.valid is not None:
        equalised[prepared.valid == 0] = 0
    return equalised
