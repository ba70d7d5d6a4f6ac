"""Frames as JPEG pictures of a size that a phone can take."""

import threading
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2

from edge.images import Array, read_frame, resize, size_of
from edge.line.messages import Outcome
from edge.overlay import draw_verdict
from edge.records.rows import GAP, Entry
from edge.verdict import Reason, Verdict

LIVE_PIXELS = 700_000
STILL_PIXELS = 4_000_000
_THUMBNAIL_PIXELS = 50_000
_LEAST_CLOSE_UP = 160
# A page asks for many pictures at once, and each may take tens of megabytes while it is decoded.
_decoding = threading.Lock()


def verdict_of(outcome: Outcome | Entry) -> Verdict:
    reason = Reason.NO_MATERIAL if outcome.reason == GAP else Reason(outcome.reason) if outcome.reason else None
    return Verdict(reason, outcome.score, defects=tuple(finding.defect for finding in outcome.findings))


def shrink(frame: Array, pixels: int) -> Array:
    width, height = size_of(frame)
    scale = min((pixels / (width * height)) ** 0.5, 1)
    return resize(frame, (max(round(width * scale), 1), max(round(height * scale), 1)))


def jpeg(frame: Array, verdict: Verdict | None = None, pixels: int = LIVE_PIXELS) -> bytes:
    """Defects are drawn after shrinking, so that their boxes stay sharp."""
    picture = shrink(frame, pixels)
    if verdict:
        picture = draw_verdict(picture, _moved(verdict, 0, 0, picture.shape[1] / frame.shape[1]))
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()


def still(path: Path, verdict: Verdict | None) -> bytes:
    with _decoding:
        return jpeg(read_frame(path), verdict, STILL_PIXELS)


def thumbnail(path: Path, verdict: Verdict | None = None) -> bytes:
    """The surroundings of the strongest defect, or the whole frame if it has none."""
    with _decoding:
        return _thumbnail(path, verdict)


@lru_cache(maxsize=64)
def _thumbnail(path: Path, verdict: Verdict | None) -> bytes:
    frame = read_frame(path)
    if verdict is None or not verdict.defects:
        return jpeg(frame, pixels=_THUMBNAIL_PIXELS)
    worst = max(verdict.defects, key=lambda defect: (not defect.accepted, defect.score))
    side = max(_LEAST_CLOSE_UP, 2 * worst.width, 2 * worst.height)
    left = max(min(worst.x + (worst.width - side * 4 // 3) // 2, frame.shape[1] - side * 4 // 3), 0)
    top = max(min(worst.y + (worst.height - side) // 2, frame.shape[0] - side), 0)
    close_up = frame[top : top + side, left : left + side * 4 // 3]
    return jpeg(close_up, _moved(verdict, left, top, 1), _THUMBNAIL_PIXELS)


def _moved(verdict: Verdict, left: int, top: int, scale: float) -> Verdict:
    defects = tuple(
        replace(
            defect,
            x=round((defect.x - left) * scale),
            y=round((defect.y - top) * scale),
            width=round(defect.width * scale),
            height=round(defect.height * scale),
        )
        for defect in verdict.defects
    )
    return replace(verdict, defects=defects)
