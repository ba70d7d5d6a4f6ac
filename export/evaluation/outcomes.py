"""Judges every frame of a test folder, and keeps a few numbers about each: never its pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from edge.cli import report
from edge.commands.inspect import FILE_FAULTS, judge_files
from edge.errors import PickglassError
from edge.images import Array, size_of, to_grey
from edge.inspection.inspector import Inspector
from edge.inspection.verdict import Reason, Verdict
from export.data.dataset import Sample

NEAR_PX = 4


@dataclass(frozen=True, slots=True)
class Marked:
    """A defect as its mask shows it. `size_px` is the diameter of a disc of its area."""

    size_px: float
    contrast: float
    found: bool


@dataclass(frozen=True, slots=True)
class FrameResult:
    """`faulty` is what the frame's folder says; a kind that the recipe accepts is not faulty."""

    sample: Sample
    faulty: bool
    reason: Reason | None
    score: float
    ms: float
    marked: Marked | None

    @property
    def rejected(self) -> bool:
        return self.reason is not None

    @property
    def judged(self) -> bool:
        return self.reason in (None, Reason.DEFECT)


@dataclass(frozen=True)
class FrameResults:
    """`unusable` files say nothing about the recipe, so they are in neither `good` nor `faulty`."""

    good: list[FrameResult]
    faulty: list[FrameResult]
    unusable: list[FrameResult]
    bad_masks: list[Path]


def judge_all(inspector: Inspector, samples: Sequence[Sample]) -> FrameResults:
    """Files that cannot be used are reported on standard error as they are met."""
    outcomes = FrameResults([], [], [], [])
    paths = [sample.path for sample in samples]
    for sample, (frame, verdict) in zip(samples, judge_files(inspector, paths, "Evaluating"), strict=True):
        faulty = sample.kind is not None and sample.kind not in inspector.manifest.accept
        usable, marked = verdict.reason not in FILE_FAULTS, None
        if faulty and usable and sample.mask_path and frame is not None:
            try:
                marked = _measure(frame, sample.read_mask(size_of(frame)), verdict)
            except PickglassError as error:
                report(error)
                outcomes.bad_masks.append(sample.mask_path)
        group = (outcomes.faulty if faulty else outcomes.good) if usable else outcomes.unusable
        group.append(FrameResult(sample, faulty, verdict.reason, verdict.score, verdict.ms, marked))
    return outcomes


def is_found(verdict: Verdict, mask: Array, left: int = 0, top: int = 0) -> bool:
    """Whether a rejecting box touches the mask, whose corner lies at `left`, `top` in the frame."""

    def span(start: int, length: int) -> slice:
        return slice(max(start - NEAR_PX, 0), max(start + length + NEAR_PX, 0))

    boxes = (box for box in verdict.defects if not box.accepted)
    return any(mask[span(box.y - top, box.height), span(box.x - left, box.width)].any() for box in boxes)


def _measure(frame: Array, mask: Array | None, verdict: Verdict) -> Marked | None:
    """The contrast is the difference in brightness from a ring around the defect, as a share of the ring's."""
    if mask is None or not mask.any() or verdict.reason not in (None, Reason.DEFECT):
        return None
    grey, ring = to_grey(frame), cv2.dilate(mask, np.ones((17, 17), np.uint8)) & ~mask
    inside, around = cv2.mean(grey, mask)[0], cv2.mean(grey, ring if ring.any() else mask)[0]
    size_px = 2 * math.sqrt(np.count_nonzero(mask) / math.pi)
    return Marked(size_px, abs(inside - around) / max(around, 1), is_found(verdict, mask))
