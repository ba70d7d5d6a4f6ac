"""Draws a verdict on its frame."""

import cv2

from edge.images import Array, to_colour
from edge.verdict import Verdict

_RED, _AMBER, _GREEN = (40, 40, 235), (0, 170, 255), (70, 190, 60)


def draw_verdict(frame: Array, verdict: Verdict) -> Array:
    """A colour copy with each defect boxed, inside a green or red edge."""
    picture = to_colour(frame).copy()
    height, width = picture.shape[:2]
    line = max(1, round(min(height, width) / 300))
    for defect in reversed(verdict.defects):
        colour = _AMBER if defect.accepted else _RED
        left, top = defect.x - 2 * line, defect.y - 2 * line
        cv2.rectangle(picture, (left, top, defect.width + 4 * line, defect.height + 4 * line), colour, line)
        label = f"{defect.kind or defect.detector} {defect.score:.1f}"
        cv2.putText(
            picture, label, (max(left, 2), max(top - 3, 12 * line)), cv2.FONT_HERSHEY_SIMPLEX, 0.4 * line, colour
        )
    cv2.rectangle(picture, (0, 0, width, height), _GREEN if verdict.passed else _RED, 2 * line)
    return picture
