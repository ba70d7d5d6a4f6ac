"""Frames as JPEG pictures of a size that a phone can take."""

import math
import threading
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from msgspec.structs import astuple

from edge.images import Array, read_frame, resize, size_of, to_colour
from edge.inspection.overlay import CALM, LIMIT, draw_verdict
from edge.inspection.posing import in_frame
from edge.inspection.verdict import Defect, FramePose, Reason, Verdict
from edge.line.messages import Outcome
from edge.recipe.manifest import Manifest
from edge.records.frame_file import Snapshot, read_snapshot
from edge.records.rows import GAP, Entry

LIVE_PIXELS = 700_000
STILL_PIXELS = 4_000_000
_THUMBNAIL_PIXELS = 50_000
_LEAST_CLOSE_UP = 160
_RED, _BLUE = (40, 40, 235), (255, 160, 30)
# A page asks for many pictures at once, and each may take tens of megabytes while it is decoded.
_decoding = threading.Lock()


def verdict_of(outcome: Outcome | Entry) -> Verdict:
    reason = Reason.NO_MATERIAL if outcome.reason == GAP else Reason(outcome.reason) if outcome.reason else None
    return Verdict(reason, outcome.score, defects=tuple(finding.defect for finding in outcome.findings))


def shrink(frame: Array, pixels: int) -> Array:
    width, height = size_of(frame)
    scale = min((pixels / (width * height)) ** 0.5, 1)
    return resize(frame, (max(round(width * scale), 1), max(round(height * scale), 1)))


def jpeg(frame: Array, pixels: int = LIVE_PIXELS) -> bytes:
    return cv2.imencode(".jpg", shrink(frame, pixels), (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()


def annotated(
    snapshot: Snapshot, verdict: Verdict | None, manifest: Manifest | None, pixels: int = LIVE_PIXELS
) -> bytes:
    """With its anomaly map, region, mask and defects. They are drawn after shrinking, so that lines stay sharp."""
    picture = np.array(to_colour(shrink(snapshot.pixels, pixels)))
    scale = picture.shape[1] / snapshot.pixels.shape[1]
    if snapshot.anomaly_map is not None:
        picture = _with_map(picture, snapshot.anomaly_map)
    if manifest and manifest.view.size == size_of(snapshot.pixels):
        _draw_areas(picture, manifest, snapshot.pose, scale)
    return jpeg(draw_verdict(picture, _scaled(verdict, scale)) if verdict else picture, picture.size)


def still(path: Path, verdict: Verdict | None = None, manifest: Manifest | None = None, has_map: bool = False) -> bytes:
    with _decoding:
        snapshot = read_snapshot(path)
        return annotated(snapshot if has_map else replace(snapshot, anomaly_map=None), verdict, manifest, STILL_PIXELS)


def tinted(picture: Array, redness: Array, cover: Array) -> Array:
    """A colour picture under a film from yellow to red. Both arrays have its size, and run from 0 to 1."""
    green = (230 - 200 * np.clip(redness, 0, 1)).astype(np.uint8)
    film = cv2.merge([np.zeros_like(green), green, np.full_like(green, 255)])
    weight = cover.astype(np.float32)
    return cv2.blendLinear(film, picture, weight, 1 - weight)


def _with_map(picture: Array, anomaly_map: Array) -> Array:
    """Clear where all is calm, yellow towards the limit, and red over it."""
    if anomaly_map.max() < CALM * LIMIT:
        return picture
    if (step := math.ceil(anomaly_map.shape[1] / picture.shape[1])) > 1:  # so that shrinking loses no peak
        anomaly_map = cv2.dilate(anomaly_map, np.ones((step, step), np.uint8))
    levels = cv2.resize(anomaly_map, size_of(picture), interpolation=cv2.INTER_NEAREST_EXACT)
    scores = np.arange(256, dtype=np.float32) / LIMIT
    redness = np.interp(scores, (1, 1.01, 2.55), (0, 0.5, 1))
    cover = np.interp(scores, (CALM, 1, 2.55), (0, 0.3, 0.5))
    return tinted(picture, cv2.LUT(levels, redness.astype(np.float32)), cv2.LUT(levels, cover.astype(np.float32)))


def _draw_areas(picture: Array, manifest: Manifest, pose: FramePose | None, scale: float) -> None:
    """A part's mask moves with the part, so it has no place in a frame where none was found."""
    view, line = manifest.view, max(1, round(min(picture.shape[:2]) / 300))
    if (view.region.width, view.region.height) != view.size:
        cv2.rectangle(picture, [round(scale * side) for side in astuple(view.region)], _BLUE, line)
    if view.ignore and (pose or "registration" not in manifest.models):
        shapes, filled = (
            [(scale * in_frame(each, pose)).round().astype(np.int32) for each in view.ignore],
            picture.copy(),
        )
        for shape in shapes:
            cv2.fillPoly(filled, [shape], _BLUE)
        cv2.addWeighted(filled, 0.35, picture, 0.65, 0, picture)
        cv2.polylines(picture, shapes, True, _BLUE, line)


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
