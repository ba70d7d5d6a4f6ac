"""Draws a verdict on its frame."""

import cv2

from edge.images import Array, to_colour
from edge.inspection.verdict import Verdict

LIMIT = 100  # the byte of a kept anomaly map that stands for a score of 1
CALM = 0.75  # below this score, a map is drawn clear
_RED, _AMBER, _GREEN, _WHITE = (40, 40, 225), (0, 130, 215), (70, 190, 60), (255, 255, 255)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_LABELLED = 4


def draw_verdict(frame: Array, verdict: Verdict) -> Array:
    """A colour copy with each defect boxed and the strongest labelled, inside a green or red edge."""
    picture = to_colour(frame).copy()
    height, width = picture.shape[:2]
    line = max(1, round(min(height, width) / 300))
    for rank, defect in reversed(list(enumerate(verdict.defects))):
        colour = _AMBER if defect.accepted else _RED
        left, top = defect.x - 2 * line, defect.y - 2 * line
        cv2.rectangle(picture, (left, top, defect.width + 4 * line, defect.height + 4 * line), colour, line)
        if rank < _LABELLED:
            _label(picture, f"{defect.kind or 'defect'} {defect.score:.1f}", (left, top), colour, 0.25 + 0.15 * line)
    cv2.rectangle(picture, (0, 0, width, height), _GREEN if verdict.passed else _RED, 2 * line)
    return picture


def _label(picture: Array, text: str, corner: tuple[int, int], colour: tuple[int, int, int], scale: float) -> None:
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, 1)
    x, y = max(min(corner[0], picture.shape[1] - width - 6), 0), max(corner[1] - height - 6, 0)
    cv2.rectangle(picture, (x, y, width + 6, height + 6), colour, cv2.FILLED)
    cv2.putText(picture, text, (x + 3, y + height + 2), _FONT, scale, _WHITE, 1, cv2.LINE_AA)
