"""First version of the default detector: local contrast."""

import cv2
import numpy as np

from edge.evidence import HeatMap
from edge.images import size_of
from edge.recipe import Model
from edge.scene import Scene


class Detector:
    border_px = 0

    def __init__(self, model: Model) -> None:
        pass

    def look(self, scene: Scene) -> HeatMap:
        small = cv2.pyrDown(cv2.pyrDown(scene.grey)).astype(np.float32)
        return HeatMap.masked(
            np.abs(small / (cv2.blur(small, (15, 15)) + 1) - 1), (0, 0, *size_of(scene.grey)), scene.valid
        )
