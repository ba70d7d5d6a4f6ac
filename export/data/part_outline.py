"""Where in the registered frames the part lies."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.images import Array, resize
from edge.inspection.prepare import PreparedFrame

_SIDE_PX = 400
_FAINTEST_EDGE = 0.2  # of the part's strong edges


def part_outline(frames: Sequence[PreparedFrame]) -> Array:
    """The corners of the convex outline of all that has edges in most frames, as float32 (x, y) pairs."""
    width, height = frames[0].size
    scale = min(_SIDE_PX / np.sqrt(width * height), 1)
    size = (max(round(scale * width), 1), max(round(scale * height), 1))
    total = np.zeros(size[::-1], np.float32)
    for frame in frames:
        smooth = cv2.GaussianBlur(resize(frame.image, size).astype(np.float32), (0, 0), 2)
        total += np.atleast_3d(np.hypot(cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1))).max(axis=2)
    edges = cv2.findNonZero((total >= _FAINTEST_EDGE * np.quantile(total, 0.995)).astype(np.uint8))
    return np.asarray((cv2.convexHull(edges).reshape(-1, 2) + 0.5) / scale, np.float32)
