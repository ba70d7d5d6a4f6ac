"""Pictures of the frames that a recipe did worst on."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array, resize, size_of, to_colour, to_grey
from edge.inspection.inspector import Inspector
from edge.inspection.overlay import draw_verdict
from edge.inspection.verdict import Verdict
from edge.sources import read_each
from edge.videos import in_sequence
from export.evaluation.outcomes import FrameResult

SHOWN = 6
HEAT_RANGE = (0.25, 1.25)
_PIXELS = 400 * 300
_CYAN = (255, 220, 0)


@dataclass(frozen=True)
class GalleryEntry:
    """JPEG pictures of one frame. One that could not be judged has no heat map."""

    outcome: FrameResult
    frame: bytes
    heat: bytes | None


def worst_cards(inspector: Inspector, group: Sequence[FrameResult]) -> list[GalleryEntry]:
    """The frames furthest on the wrong side of the limit; if there are none, the two that came closest to it."""
    ranked = sorted(group, key=lambda outcome: outcome.score if outcome.faulty else -outcome.score)
    wrong = [outcome for outcome in ranked if outcome.rejected != outcome.faulty]
    # Frames that were not judged all score alike. Two of them leave room for those that have a heat map.
    worst = [*[each for each in wrong if not each.judged][:2], *(each for each in wrong if each.judged)]
    shown = worst[:SHOWN] or ranked[:2]
    to_read = sorted(shown, key=lambda outcome: in_sequence(outcome.sample.path))
    frames = read_each([outcome.sample.path for outcome in to_read], inspector.manifest.view.bits)
    cards = [_card(inspector, outcome, frame) for outcome, frame in zip(to_read, frames, strict=True)]
    return sorted(cards, key=lambda card: shown.index(card.outcome))


def heat_colours(scores: Array) -> Array:
    low, high = HEAT_RANGE
    return cv2.applyColorMap(
        (255 * np.clip((scores - low) / (high - low), 0, 1)).astype(np.uint8), cv2.COLORMAP_INFERNO
    )


def _card(inspector: Inspector, outcome: FrameResult, frame: Array) -> GalleryEntry:
    width, height = size_of(frame)
    scale = math.sqrt(_PIXELS / (width * height))
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    picture = draw_verdict(resize(frame, size), _scaled(inspector.inspect(frame), scale))
    with suppress(PickglassError):  # a bad mask has been reported already
        if (mask := outcome.sample.read_mask(size_of(frame))) is not None:
            grown = cv2.dilate(_keeping_peaks(mask, size), np.ones((11, 11), np.uint8))
            cv2.drawContours(picture, cv2.findContours(grown, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, _CYAN, 2)
    if not outcome.judged:
        return GalleryEntry(outcome, _jpeg(picture), None)
    heat = heat_colours(_keeping_peaks(inspector.heat_map(frame), size))
    return GalleryEntry(
        outcome, _jpeg(picture), _jpeg(cv2.addWeighted(heat, 0.85, to_colour(resize(to_grey(frame), size)), 0.35, 0))
    )


def _scaled(verdict: Verdict, scale: float) -> Verdict:
    """Boxes are drawn at the size shown, so that their lines and labels stay sharp."""
    boxes = [
        (box, [math.ceil(value * scale) for value in (box.x, box.y, box.width, box.height)]) for box in verdict.defects
    ]
    return replace(verdict, defects=tuple(replace(box, x=x, y=y, width=w, height=h) for box, (x, y, w, h) in boxes))


def _keeping_peaks(image: Array, size: tuple[int, int]) -> Array:
    """Resizes without averaging a small defect away."""
    reach = math.ceil(image.shape[1] / size[0])
    return cv2.resize(cv2.dilate(image, np.ones((reach, reach), np.uint8)), size)


def _jpeg(picture: Array) -> bytes:
    full_colour = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 88, *full_colour])[1].tobytes()
