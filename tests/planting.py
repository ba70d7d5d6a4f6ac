"""Plants a dark defect of a known size in a frame."""

import cv2
import numpy as np

KINDS = ("hole", "line", "stain")


def cover_of(kind, length, centre, shape, random):
    """From 0 to 1: how much of the defect's full depth each pixel gets. Its edge lies where that is a half."""
    width = {"hole": random.uniform(0.5, 1) * length, "line": random.uniform(3, 7), "stain": 0.7 * length}[kind]
    angle = random.choice([0, 90, random.uniform(0, 180)])
    cover = np.zeros(shape, np.float32)
    if kind == "line":
        cv2.fillConvexPoly(cover, cv2.boxPoints((centre, (length, width), angle)).round().astype(np.int32), 1)
    else:
        cv2.ellipse(cover, (centre, (length, width), angle), 1, cv2.FILLED)
    return cv2.GaussianBlur(cover, (0, 0), min(1 + length / 20, 5) if kind == "stain" else 0.6)


def planted(frame, kind, length, random, centre=None):
    """The frame with the defect in it, and the defect's box: x, y, width and height."""
    shape = frame.shape[:2]
    if centre is None:
        margin = min(length / 2 + 6, min(shape) / 2)
        centre = random.uniform(margin, np.subtract(shape[::-1], margin))
    cover = cover_of(kind, length, tuple(map(float, centre)), shape, random)
    if kind == "hole":  # the belt shows through it
        defect = np.full(frame.shape, 0.12 * frame.mean())
    else:
        depth = random.uniform(0.4, 0.6) if kind == "line" else random.uniform(0.3, 0.5)
        defect = frame * (1 - depth)
    share = cover if frame.ndim == 2 else cover[..., None]
    spoiled = (frame * (1 - share) + defect * share).clip(0, 255).round().astype(np.uint8)
    return spoiled, cv2.boundingRect((cover >= 0.5).view(np.uint8))


def is_measured(defect, box):
    """Whether the longer side is within 10% or 4 px."""
    longer = max(box[2:])
    return abs(max(defect.width, defect.height) - longer) <= max(0.1 * longer, 4)
