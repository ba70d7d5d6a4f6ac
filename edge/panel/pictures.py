"""Frames as JPEG pictures of a size that a phone can take."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from edge.images import Array, read_frame, resize, size_of, to_colour
from edge.inspection.overlay import draw_verdict
from edge.inspection.verdict import Defect, Reason, Verdict
from edge.line.messages import Outcome
from edge.records.rows import GAP, Entry

LIVE_PIXELS = 700_000
STILL_PIXELS = 4_000_000
_THUMBNAIL_PIXELS = 50_000
_LEAST_CLOSE_UP = 160
_RED = (40, 40, 235)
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
        picture = draw_verdict(picture, _scaled(verdict, picture.shape[1] / frame.shape[1]))
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()


def still(path: Path, verdict: Verdict | None) -> bytes:
    with _decoding:
        return jpeg(read_frame(path), verdict, STILL_PIXELS)


def thumbnail(path: Path, defects: Iterable[Defect] = ()) -> bytes:
    """A close-up of the strongest defect, or the whole frame if it has none."""
    with _decoding:
        return _thumbnail(path, max(defects, key=lambda defect: (not defect.accepted, defect.score), default=None))


@lru_cache(maxsize=64)
def _thumbnail(path: Path, defect: Defect | None) -> bytes:
    frame = read_frame(path)
    if defect is None:
        return jpeg(frame, pixels=_THUMBNAIL_PIXELS)
    height = max(_LEAST_CLOSE_UP, defect.width, 3 * defect.height // 2)
    width = 4 * height // 3
    left = max(min(defect.x + (defect.width - width) // 2, frame.shape[1] - width), 0)
    top = max(min(defect.y + (defect.height - height) // 2, frame.shape[0] - height), 0)
    close_up, gap = np.array(to_colour(frame[top : top + height, left : left + width])), height // 20
    box = defect.x - left - gap, defect.y - top - gap, defect.width + 2 * gap, defect.height + 2 * gap
    cv2.rectangle(close_up, box, _RED, height // 80)
    return jpeg(close_up, pixels=_THUMBNAIL_PIXELS)


def _scaled(verdict: Verdict, scale: float) -> Verdict:
    defects = []
    for defect in verdict.defects:
        x, y, width, height = (round(scale * side) for side in (defect.x, defect.y, defect.width, defect.height))
        defects.append(replace(defect, x=x, y=y, width=width, height=height))
    return replace(verdict, defects=tuple(defects))
