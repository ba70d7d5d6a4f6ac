"""Carries points and pictures between a part's taught pose and its pose in one frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.verdict import FramePose
from edge.recipe.manifest import Polygon

Points = Sequence[Sequence[float]]


def in_frame(points: Points, pose: FramePose | None) -> Array:
    """With no pose, as on a web, points stay where they are."""
    return _moved(points, _matrix(pose))


def on_part(points: Points, pose: FramePose | None) -> Array:
    return _moved(points, cv2.invertAffineTransform(_matrix(pose)))


def as_polygon(points: Array) -> Polygon:
    """A recipe holds no corner left of or above the frame, so a shape that reaches there is cut off at the edge."""
    corners = list(points)
    for axis in (0, 1):
        edges, corners = zip(corners, corners[1:] + corners[:1], strict=True), []
        for start, end in edges:
            if start[axis] >= 0:
                corners.append(start)
            if (start[axis] >= 0) != (end[axis] >= 0):
                corners.append(start + (end - start) * start[axis] / (start[axis] - end[axis]))
    return tuple((max(round(x), 0), max(round(y), 0)) for x, y in (corners if len(corners) >= 3 else points))


def in_taught_pose(frame: Array, pose: FramePose | None) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(frame, _matrix(pose), size_of(frame), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def _matrix(pose: FramePose | None) -> Array:
    return np.reshape(pose, (2, 3)) if pose else np.eye(2, 3)


def _moved(points: Points, matrix: Array) -> Array:
    return np.asarray(np.array(points, float) @ matrix[:, :2].T + matrix[:, 2])
