"""From pixels to verdict. The unit, `inspect` and teaching all judge frames through this one class."""

import math
import time
from collections.abc import Iterator

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array, is_near_size, size_of
from edge.inspection.anomaly_map import Evidence, Spot, strongest
from edge.inspection.classifier import DefectClassifier
from edge.inspection.detectors import load_detector
from edge.inspection.image_quality import check_exposure, check_focus
from edge.inspection.prepare import Preparation, PreparedFrame
from edge.inspection.verdict import UNJUDGED_SCORE, CannotJudge, Defect, Reason, Verdict
from edge.recipe.archive import Recipe
from edge.recipe.manifest import Limit


class Inspector:
    def __init__(self, recipe: Recipe) -> None:
        self.manifest = manifest = recipe.manifest
        try:
            models = {name: recipe.model(name) for name in manifest.models}
            self.prepare = Preparation(manifest.view, models.get("registration"), models.get("material"))
            self.detectors = [
                (limit, load_detector(limit.detector, models[limit.detector])) for limit in manifest.detectors
            ]
            self._classifier = DefectClassifier(models["grader"]) if "grader" in models else None
        except Exception as error:  # onnxruntime's errors share no narrower base
            cause = " ".join(str(error).split())
            raise PickglassError(f"the recipe's models will not load ({cause})", "teach it again") from error

    def inspect(self, frame: Array, *, exact_size: bool = False, deadline: float = math.inf) -> Verdict:
        """Judge one frame. A camera's frames need `exact_size`; files may be 3% off.

        Once `time.monotonic()` passes `deadline`, no further detector starts and the frame cannot pass.
        """
        started = time.perf_counter()
        score, defects = 0.0, []
        try:
            prepared = self._prepared(frame, exact_size)
            for limit, evidence in self._evidence(prepared, deadline):
                found = self._defects(prepared, limit, evidence, size_of(frame))
                defects += found
                if any(defect.accepted for defect in found):
                    # What is left once accepted defects are set aside is known only to lie within the limit.
                    score = max(score, 1.0, *(defect.score for defect in found if not defect.accepted))
                else:
                    score = max(score, self._score(limit, evidence.peak))
        except CannotJudge as problem:
            if problem.reason is not Reason.LATE or score <= 1:
                return Verdict.unjudged(problem.reason, (time.perf_counter() - started) * 1e3)
        defects.sort(key=lambda defect: (defect.accepted, -defect.score))
        reason = Reason.DEFECT if score > 1 else None
        return Verdict(reason, score, (time.perf_counter() - started) * 1e3, tuple(defects))

    def heat_map(self, frame: Array) -> Array:
        """The highest score of any detector at each pixel of the frame. Raises CannotJudge."""
        prepared = self._prepared(frame, exact_size=False)
        size = size_of(prepared.image)
        maps = [limit.score(evidence.picture(size)) for limit, evidence in self._evidence(prepared, math.inf)]
        heat = np.maximum(np.max(maps, axis=0), 0) * self.manifest.sensitivity
        return cv2.warpAffine(heat, prepared.between_centres(), size_of(frame))

    def _prepared(self, frame: Array, exact_size: bool) -> PreparedFrame:
        size, taught = size_of(frame), self.manifest.view.size
        if size != taught and (exact_size or not is_near_size(size, taught)):
            raise CannotJudge(Reason.WRONG_SIZE)
        if frame.dtype != np.uint8:
            if not np.isfinite(frame).all():
                raise CannotJudge(Reason.NOT_A_NUMBER)
            raise CannotJudge(Reason.UNREADABLE)
        check_exposure(frame, self.manifest.picture)
        prepared = self.prepare(frame)
        check_focus(prepared.grey, self.manifest.picture)
        return prepared

    def _evidence(self, prepared: PreparedFrame, deadline: float) -> Iterator[tuple[Limit, Evidence]]:
        for limit, detector in self.detectors:
            if time.monotonic() > deadline:
                raise CannotJudge(Reason.LATE)
            evidence = detector.detect(prepared)
            if not math.isfinite(evidence.peak):
                raise CannotJudge(Reason.NOT_A_NUMBER)
            yield limit, evidence

    def _score(self, limit: Limit, raw: float) -> float:
        return float(min(limit.score(raw) * self.manifest.sensitivity, UNJUDGED_SCORE / 2))

    def _defects(
        self, prepared: PreparedFrame, limit: Limit, evidence: Evidence, size: tuple[int, int]
    ) -> list[Defect]:
        level = limit.raw(1 / self.manifest.sensitivity)
        if evidence.peak <= level:
            return []
        spots, rest = strongest(evidence.spots(level))
        kinds = self._classifier.name(prepared, spots) if self._classifier else [None] * len(spots)
        named = [*zip(spots, kinds, strict=True), *([(rest, None)] if rest else [])]
        return [
            Defect(
                *_box(spot, prepared, size),
                self._score(limit, spot.raw),
                limit.detector,
                kind,
                kind in self.manifest.accept,
            )
            for spot, kind in named
        ]


def _box(spot: Spot, prepared: PreparedFrame, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The upright box in the frame that holds a spot of the frame."""
    (a, b, c), (d, e, f) = prepared.to_frame.tolist()
    x, y = spot.x + spot.width / 2, spot.y + spot.height / 2
    centre_x, half_width = a * x + b * y + c, (abs(a) * spot.width + abs(b) * spot.height) / 2
    centre_y, half_height = d * x + e * y + f, (abs(d) * spot.width + abs(e) * spot.height) / 2
    left = min(max(round(centre_x - half_width), 0), size[0] - 1)
    top = min(max(round(centre_y - half_height), 0), size[1] - 1)
    right, bottom = min(round(centre_x + half_width), size[0]), min(round(centre_y + half_height), size[1])
    return left, top, max(right - left, 1), max(bottom - top, 1)
