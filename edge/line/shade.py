"""Follows a web's shade from frame to frame. A frame wholly inside a long stain looks like good web in less light.

A lamp drifts slowly, or changes the whole picture at once. A stain travels in from one side.
Levels are logarithms, so that a difference is a share.
"""

import math
from statistics import median
from typing import NamedTuple

from edge.line.health import Cleared, Raised, Reporter
from edge.line.problems import Problem, ProblemKind

_LEAST_TOLERANCE = 0.12
_DRIFT_PER_S, _DRIFT_PER_VIEW = 0.002, 0.02
_LEAST_OVERLAP = 1 / 8  # two bands, so that an edge cannot hide between two frames
_SHAPE_FRAMES = 30
_WARN_AFTER_VIEWS = 10


class ShadeSighting(NamedTuple):
    """`bands` are grey levels along the web, 0 where it has a gap. `place` is in lengths of the view."""

    at: float
    place: float
    bands: tuple[float, ...]
    is_clean: bool
    has_wide_defect: bool


def shade_tolerance(spread: float | None, in_pieces: bool) -> float:
    """`spread` is that of the teaching frames' shade, if the recipe says. Each new piece may have any of theirs."""
    return math.inf if spread is None else max(_LEAST_TOLERANCE, (5 if in_pieces else 3) * spread)


class ShadeMonitor:
    def __init__(self, tolerance: float, report: Reporter) -> None:
        self._tolerance, self._report = tolerance, report
        self._last: ShadeSighting | None = None
        self._usual = self._clean = self._level = self._unevenness = 0.0
        self._shape: list[float] = []
        self._stain_from: float | None = None
        self._follows_edge = self._has_warned = False
        report(Cleared(ProblemKind.SHADE))

    def review(self, sighting: ShadeSighting) -> float:
        """The frame's score for its shade. Over 1, none of it is good."""
        known = [math.log(band) for band in sighting.bands if band]
        if len(known) < len(sighting.bands) / 4:
            return 0.0
        level = median(known)
        shape = [band - level for band in known] if len(known) == len(sighting.bands) else []
        self._shape = self._shape or shape
        errors = [band - usual for band, usual in zip(shape, self._shape, strict=False)]
        unevenness = max(errors) - min(errors) if errors else math.inf
        last = self._last or sighting
        views = abs(sighting.place - last.place)
        if self._last is None or self._is_lamp_step(level, unevenness, views):
            self._usual = self._clean = level
        score = abs(level - self._usual) / self._tolerance
        if self._follows_edge:
            score = max(score, abs(level - self._clean) / _LEAST_TOLERANCE)
        self._follows_edge = sighting.has_wide_defect or (self._follows_edge and score > 1)
        self._last, self._level, self._unevenness = sighting, level, unevenness
        if score > 1:
            self._warn(sighting.place, level)
            return score
        self._forget_stain()
        most = min(_DRIFT_PER_S * (sighting.at - last.at), _DRIFT_PER_VIEW * views or math.inf)
        self._usual += min(max(level - self._usual, -most), most)
        if sighting.is_clean:
            self._clean = level
            for index, error in enumerate(errors):
                self._shape[index] += error / _SHAPE_FRAMES
        return score

    def piece_ended(self) -> None:
        self._follows_edge = False

    def accept(self) -> None:
        """Somebody says that the material is good, and the light has changed. It counts once they were asked."""
        if self._has_warned:
            self._last, self._shape, self._follows_edge = None, [], False
            self._forget_stain()

    def _forget_stain(self) -> None:
        self._stain_from, self._has_warned = None, False
        self._report(Cleared(ProblemKind.SHADE))

    def _is_lamp_step(self, level: float, unevenness: float, views: float) -> bool:
        """Two frames that share some material are each even, and yet differ."""
        step, is_shown = abs(level - self._level), self._stain_from is None and views <= 1 - _LEAST_OVERLAP
        return is_shown and step > max(_LEAST_TOLERANCE / 3, 2 * unevenness, 2 * self._unevenness)

    def _warn(self, place: float, level: float) -> None:
        self._stain_from = place if self._stain_from is None else self._stain_from
        if place - self._stain_from >= _WARN_AFTER_VIEWS and not self._has_warned:
            self._has_warned = True
            cause = f"the material has {math.exp(level - self._clean):.0%} of its earlier brightness, and is rejected"
            cure = "if it is good and only the light has changed, reset while there is no fault"
            self._report(Raised(Problem(ProblemKind.SHADE, cause, cure)))
