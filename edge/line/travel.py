"""Holds a web's position against the shift of its picture, which shows a wrong speed, scale or wheel."""

import math
from collections import deque
from typing import NamedTuple

from edge.config.schema import Config
from edge.line.field import FieldOfView
from edge.line.health import Raised, Reporter
from edge.line.problems import Problem, ProblemKind
from edge.runtime.ipc import Shifts

_TOLERANCE = 0.15
_DOUBT_S, _DOUBT_STEPS = 3.0, 3  # a drive may take this long to reach its set speed


class TravelReading(NamedTuple):
    """What the line's sensors say at a frame. `uncounted_mm` is the most that they may have missed since the start."""

    at: float
    mm: float
    uncounted_mm: float


class _Step(NamedTuple):
    counted_mm: float
    excess_mm: float  # how much further the picture moved
    slack_mm: float  # the error of that

    @property
    def sure_share(self) -> float:
        return math.copysign(max(abs(self.excess_mm) - self.slack_mm, 0.0), self.excess_mm) / self.counted_mm


class TravelMonitor:
    """A small difference becomes the gates' margin. A large one is a doubt, and a fault if it lasts."""

    def __init__(self, config: Config, report: Reporter) -> None:
        self._config, self._report = config, report
        self._count_mm = config.encoder.mm_per_count if config.encoder else 0.0
        self._reference: TravelReading | None = None
        self._steps: deque[_Step] = deque(maxlen=256)
        # A folder may hold separate pictures, which never overlap.
        self._overlaps_to_see = _DOUBT_STEPS if config.camera.kind == "folder" else 0
        self.reset()

    def reset(self) -> None:
        self._misses, self._first_miss_at, self._last_miss_at = 0, math.inf, -math.inf

    @property
    def is_in_doubt(self) -> bool:
        return self._misses > 0

    @property
    def excess(self) -> float:
        """The share by which the web surely ran further than was counted, when it was last measured."""
        return max(self._steps[-1].sure_share, 0.0) if self._steps else 0.0

    def margins(self, distance_mm: float) -> tuple[float, float]:
        """How early and how late the web may come to a gate this far away, by the counts."""
        counted_mm = excess_mm = 0.0
        for step in reversed(self._steps):
            counted_mm, excess_mm = counted_mm + step.counted_mm, excess_mm + step.excess_mm
            if counted_mm >= distance_mm:
                break
        shares = (0.0, excess_mm / counted_mm, self._steps[-1].sure_share) if self._steps else (0.0,)
        errors_mm = [distance_mm - distance_mm / (1 + share) for share in shares]
        return max(errors_mm), -min(errors_mm)

    def see(self, shifts: Shifts, reading: TravelReading, field: FieldOfView, is_silent: bool) -> None:
        """A sensor that `is_silent` says nothing to compare with."""
        reference, mm_per_pixel = self._reference, field.mm_per_pixel
        if shifts.is_reference:
            self._reference = reading
        if reference is None or is_silent:
            return
        counted_mm, uncounted_mm = reading.mm - reference.mm, reading.uncounted_mm - reference.uncounted_mm
        least, most = counted_mm / mm_per_pixel, (counted_mm + max(uncounted_mm, 0.0)) / mm_per_pixel
        slack = shifts.bin_px / 2 + self._count_mm / mm_per_pixel
        # Over a shorter step, an error in a frame's time would count for too much.
        step_mm = max(abs(counted_mm), (field.upstream_mm - field.downstream_mm) / 4)
        reach = _TOLERANCE * step_mm / mm_per_pixel + shifts.bin_px + slack
        found, possible = (
            [shift for shift in each if least - reach <= shift <= most + reach]
            for each in (shifts.found, shifts.possible)
        )
        if self._overlaps_to_see:
            self._overlaps_to_see = self._overlaps_to_see - shifts.is_reference if shifts.found else _DOUBT_STEPS
            return
        if not possible and any(start <= least and most <= end for start, end in shifts.detailed):
            self._miss(reading.at, shifts.found[0] / least if shifts.found and abs(least) > slack else None)
        elif shifts.is_reference and (found or reading.at > self._last_miss_at + _DOUBT_S):
            self.reset()
        if found and shifts.is_reference and uncounted_mm <= 0 and least > 4 * slack:
            excess = (
                min(found, key=lambda shift: abs(shift - least)) - least
            )  # a printed pattern matches at each repeat
            self._steps.append(_Step(counted_mm, excess * mm_per_pixel, slack * mm_per_pixel))

    def _miss(self, at: float, ratio: float | None) -> None:
        self._misses, self._first_miss_at, self._last_miss_at = self._misses + 1, min(self._first_miss_at, at), at
        if self._misses >= _DOUBT_STEPS and at >= self._first_miss_at + _DOUBT_S:
            self._report(Raised(self._problem(ratio)))

    def _problem(self, ratio: float | None) -> Problem:
        has_encoder = self._config.encoder is not None
        sensor = "the encoder counts" if has_encoder else "line.speed_mm_s says"
        check = "the encoder's wheel, encoder.mm_per_count" if has_encoder else "the line's speed"
        if ratio is None:
            cause = f"frames that should overlap have nothing in common, so the web may run further than {sensor}"
            other = "if the surface looks different at each place in the view, set line.check_travel = false"
            return Problem(ProblemKind.SPEED, cause, f"check {check}, the scale and line.travel, then reset; {other}")
        if ratio < 0:
            return Problem(ProblemKind.SPEED, "the picture moves against line.travel", "correct that, then reset")
        cause = f"the picture moves {ratio:.2f} times as far as {sensor}"
        return Problem(ProblemKind.SPEED, cause, f"check {check} and the scale in mm per pixel, then reset")
