"""Troubles of the picture and of the material that only show over many frames."""

import math
from collections import Counter, deque
from statistics import fmean

from edge.config.schema import LineStopConfig
from edge.inspection.verdict import UNJUDGED_SCORE, Reason, Verdict
from edge.line.health import Cleared, Raised, Reporter
from edge.line.messages import Outcome
from edge.line.problems import Problem, ProblemKind
from edge.runtime.ipc import CapturedFrame, ProvedRecipe

_DRIFT_FRAMES, _SPREADS = 100, 5
_UNJUDGED_S, _UNJUDGED_OUTCOMES = 2.0, 5
_CURES = {
    Reason.BLACK: "check the light and the lens cap",
    Reason.SATURATED: "lower the light or the exposure",
    Reason.BLURRED: "clean and focus the lens",
    Reason.FROZEN: "check the camera's cable",
    Reason.LIGHT_DRIFT: "clean or adjust the light, or teach again",
    Reason.WRONG_SIZE: "set the camera to the recipe's size, or teach again",
    Reason.NOT_A_NUMBER: "teach the recipe again",
    Reason.LATE: "run `pickglass bench`, then slow the line or raise budget_ms",
    Reason.DROPPED: "check camera.fps against the camera and the triggers",
    Reason.UNREADABLE: "check the files",
    Reason.OBSCURED: "check the light, and that nothing covers the lens",
}


def light_share(verdict: Verdict, captured: CapturedFrame, recipe: ProvedRecipe) -> float:
    """Of the taught light. On a belt only the material counts, or a narrow board would look like a dim lamp."""
    if recipe.material_shade and verdict.shades and (bands := list(filter(None, verdict.shades.rows))):
        return fmean(bands) / (recipe.material_shade + 1)
    return (captured.brightness + 1) / (recipe.brightness + 1)


class ImageMonitor:
    """Frozen frames, a change of the light, and a long run of frames that could not be judged."""

    def __init__(self, max_drift: float, report: Reporter) -> None:
        self._max_drift, self._report = max_drift, report
        self._light, self._frames = 1.0, 0
        self._unjudged, self._unjudged_since = 0, 0.0
        self._excused_until = -math.inf

    def start_again(self) -> None:
        self._frames = 0

    def review(self, verdict: Verdict, captured: CapturedFrame, recipe: ProvedRecipe) -> Verdict:
        """A frame that already has a better reason, such as black, keeps it."""
        if verdict.reason not in (None, Reason.DEFECT):
            return (
                Verdict.unjudged(Reason.FROZEN) if captured.frozen and verdict.reason is Reason.NO_MATERIAL else verdict
            )
        if captured.frozen:
            return Verdict.unjudged(Reason.FROZEN)
        if verdict.gaps:  # the belt's share of the picture says nothing about the lamp
            return verdict
        light = light_share(verdict, captured, recipe)
        self._frames = min(self._frames + 1, _DRIFT_FRAMES)
        self._light += (light - self._light) / self._frames
        drift = abs(self._light - 1) / self._max_drift
        if drift > 0.5:
            cause = f"the picture is at {self._light:.0%} of the taught brightness"
            self._report(Raised(Problem(ProblemKind.LIGHT, cause, _CURES[Reason.LIGHT_DRIFT])))
        elif drift < 0.4:
            self._report(Cleared(ProblemKind.LIGHT))
        # One frame may be further off than the mean: by its defects, or as good material differs.
        is_explained = not verdict.passed or recipe.shade_spread is None
        most = min(2 * self._max_drift, math.inf if is_explained else _SPREADS * (recipe.shade_spread or 0))
        if abs(light - 1) > max(self._max_drift, most if drift <= 1 else 0):
            return Verdict(Reason.LIGHT_DRIFT, UNJUDGED_SCORE, verdict.ms, verdict.defects)
        return verdict

    def count(self, reason: Reason | None, at: float) -> None:
        if reason is Reason.UNINSPECTED or (reason in (Reason.LATE, Reason.DROPPED) and at <= self._excused_until):
            return
        if reason is None or reason not in _CURES:
            self._unjudged = 0
            self._report(Cleared(ProblemKind.PICTURE))
            return
        self._unjudged += 1
        if self._unjudged == 1:
            self._unjudged_since = at
        if self._unjudged >= _UNJUDGED_OUTCOMES and at - self._unjudged_since >= _UNJUDGED_S:
            self._report(Raised(Problem(ProblemKind.PICTURE, f"no frame can be judged ({reason})", _CURES[reason])))

    def excuse(self, until: float) -> None:
        """The controller was held up. That is why frames were late or lost, and it says nothing of the picture."""
        self._excused_until = until

    def forgive(self) -> None:
        """A line that stopped for the fault sends no frame that could clear it."""
        self._unjudged = 0
        self._report(Cleared(ProblemKind.PICTURE))


class LineStop:
    def __init__(self, config: LineStopConfig | None, report: Reporter) -> None:
        self._config, self._report = config, report
        self._rejects: deque[tuple[int, Reason]] = deque()
        self._has_stopped = False

    def count(self, outcome: Outcome) -> None:
        if self._config is None or outcome.trial or outcome.is_gap or outcome.reason is None:
            return
        self._rejects.append((outcome.part, outcome.reason))
        while self._rejects[0][0] <= outcome.part - self._config.within:
            self._rejects.popleft()
        if len(self._rejects) >= self._config.rejects and not self._has_stopped:
            self._has_stopped = True
            reasons = Counter(reason for _, reason in self._rejects).most_common()
            why = ", ".join(f"{reason}: {count}" for reason, count in reasons)
            cause = f"{self._config.rejects} of the last {self._config.within} were rejected ({why})"
            cure = _CURES.get(reasons[0][0], "find the cause")
            self._report(Raised(Problem(ProblemKind.LINE_STOP, cause, f"{cure}, then reset")))

    def reset(self) -> None:
        self._rejects.clear()
        self._has_stopped = False
