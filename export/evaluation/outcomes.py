"""Judges every frame of a test folder, and keeps a few numbers about each: never its pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from edge.cli import report
from edge.commands.inspect import FILE_FAULTS, judge_files
from edge.errors import PickglassError
from edge.files import printable
from edge.images import Array, size_of, to_grey
from edge.inspection.inspector import Inspector
from edge.inspection.verdict import Reason, Verdict
from edge.videos import in_sequence, locate
from export.data.dataset import Sample
from export.data.fingerprints import fingerprint

NEAR_PX = 4


@dataclass(frozen=True, slots=True)
class Marked:
    """A defect as its mask shows it. `size_px` is the diameter of a disc of its area."""

    size_px: float
    contrast: float
    found: bool


@dataclass(frozen=True, slots=True)
class FrameResult:
    """`faulty` is what the frame's folder or label says; a kind that the recipe accepts is not faulty.

    Beside a defect that is accepted, the score is only a bound, and does not follow the sensitivity: `is_bound`.
    """

    sample: Sample
    faulty: bool
    reason: Reason | None
    score: float
    ms: float
    marked: Marked | None
    taught: bool = False
    is_bound: bool = False

    @property
    def rejected(self) -> bool:
        return self.reason is not None

    @property
    def verdict(self) -> str:
        return "reject" if self.rejected else "pass"

    @property
    def judged(self) -> bool:
        return self.reason in (None, Reason.DEFECT)

    def is_rejected_at(self, factor: float) -> bool:
        """If the sensitivity were multiplied by `factor`."""
        return self.score * factor > 1 if self.judged and not self.is_bound else self.rejected


@dataclass(frozen=True)
class FrameResults:
    """`unusable` files say nothing about the recipe, so they are in neither `good` nor `faulty`."""

    good: list[FrameResult]
    faulty: list[FrameResult]
    unusable: list[FrameResult]
    bad_masks: list[Path]

    @property
    def usable(self) -> list[FrameResult]:
        return [*self.good, *self.faulty]

    @property
    def everything(self) -> list[FrameResult]:
        return [*self.usable, *self.unusable]


def judge_all(inspector: Inspector, samples: Sequence[Sample]) -> FrameResults:
    """Files that cannot be used are reported on standard error as they are met."""
    outcomes = FrameResults([], [], [], [])
    samples, taught = sorted(samples, key=_place_in_video), set(inspector.manifest.taught_frames)
    paths = [sample.path for sample in samples]
    for sample, (frame, verdict) in zip(samples, judge_files(inspector, paths, "Evaluating"), strict=True):
        faulty = sample.kind is not None and sample.kind not in inspector.manifest.accept
        usable, marked = verdict.reason not in FILE_FAULTS, None
        if faulty and usable and frame is not None:
            try:
                marked = _measure(frame, sample.read_mask(size_of(frame)), verdict)
            except PickglassError as error:
                report(error)
                outcomes.bad_masks.append(sample.path)
        group = (outcomes.faulty if faulty else outcomes.good) if usable else outcomes.unusable
        was_taught = frame is not None and bool(taught) and fingerprint(frame) in taught
        is_bound = verdict.passed and bool(verdict.defects)
        result = FrameResult(sample, faulty, verdict.reason, verdict.score, verdict.ms, marked, was_taught, is_bound)
        group.append(result)
    return _with_taught_videos(outcomes)


def _place_in_video(sample: Sample) -> tuple[str, int]:
    """Images keep their order."""
    file, number = in_sequence(sample.path)
    return ("", 0) if file == sample.path else (str(file), number)


def _with_taught_videos(outcomes: FrameResults) -> FrameResults:
    """Teaching reads only some frames of a video, but the others show the same material."""
    files = {locate(each.sample.path)[0] for each in outcomes.usable if each.taught and each.judged}
    for group in outcomes.good, outcomes.faulty:
        group[:] = [replace(each, taught=True) if locate(each.sample.path)[0] in files else each for each in group]
    return outcomes


def name_within(path: Path, folder: Path) -> str:
    """`folder` is what the user gave, which may be a video."""
    return printable(path.relative_to(folder).as_posix() if path.is_relative_to(folder) else path.name)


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
