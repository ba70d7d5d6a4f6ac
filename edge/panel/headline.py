"""The one large state of the Live page, with its cause and its cure."""

from dataclasses import dataclass
from typing import Literal

from edge.inspection.verdict import Reason
from edge.line.messages import Outcome, Status
from edge.line.problems import Problem, ProblemKind

REJECT_SHOWN_S = 1.2
IDLE_AFTER_S = 10.0

ADVICE: dict[str, tuple[str, str]] = {
    Reason.DEFECT: ("a defect was found", "if the material was good, open the frame in History and mark it so"),
    Reason.UNREADABLE: ("the frame could not be read", "check the camera and its cable"),
    Reason.WRONG_SIZE: ("the frame is not the size that was taught", "switch to a recipe taught with this camera"),
    Reason.NOT_A_NUMBER: ("the recipe gave no usable score", "roll the recipe back, or teach it again"),
    Reason.BLACK: ("the picture is black", "check the lamp, and that nothing covers the lens"),
    Reason.SATURATED: ("the picture is washed out", "shield the camera from stray light, or dim the lamp"),
    Reason.BLURRED: ("the picture is blurred", "clean the lens, and check the focus in Set-up"),
    Reason.NO_MATERIAL: ("there is no material in view", "check the feed, and the aim in Set-up"),
    Reason.ABSENT: ("no part is in view", "check the feed and the trigger sensor"),
    Reason.UNREGISTERED: ("the part does not lie as it was taught", "check the guides, and that the recipe is right"),
    Reason.FROZEN: ("the camera repeats the same picture", "check the camera and its cable"),
    Reason.LIGHT_DRIFT: ("the light has changed since teaching", "clean or replace the lamp, or teach again"),
    Reason.LATE: ("the verdict came too late", "slow the line, or ask an engineer for a lighter recipe"),
    Reason.DROPPED: ("a frame was lost", "slow the line, and check the camera's cable"),
    Reason.OBSCURED: ("part of the picture shows neither material nor belt", "check the lamp, and clean the lens"),
    Reason.UNINSPECTED: ("material went by unseen", "check it by hand; if this goes on, slow the line"),
}


@dataclass(frozen=True)
class Headline:
    tone: Literal["pass", "reject", "fault", "idle"]
    word: str
    cause: str
    cure: str = ""
    can_reset: bool = False
    is_line_stop: bool = False


def shown_outcome(status: Status) -> Outcome | None:
    """The one that both headline and picture are about. On a fast line a reject must stay to be seen at all."""
    if status.state not in ("ready", "trial"):
        return None
    if status.last_reject and status.at - status.last_reject.at < REJECT_SHOWN_S:
        return status.last_reject
    last = worst_lane(status)
    return None if last is None or last.is_gap else last


def worst_lane(status: Status) -> Outcome | None:
    """The newest outcome, unless another lane of the same frame was rejected."""
    last, reject = status.last, status.last_reject
    return reject if last and reject and last.frame and reject.frame == last.frame else last


def faults_in_order(status: Status) -> list[Problem]:
    """A line stop counts rejects, so beside another fault it is an effect, even if it came first."""
    return sorted(status.faults, key=lambda fault: fault.kind is ProblemKind.LINE_STOP)


def headline(status: Status | None) -> Headline:
    if status is None:
        cure = "check the line, and the unit's log if it does not restart by itself"
        return Headline("fault", "No answer", "the unit's controller does not answer, so nothing is inspected", cure)
    return _not_inspecting(status) or _inspecting(shown_outcome(status), status.at)


def _not_inspecting(status: Status) -> Headline | None:
    if status.state == "no recipe":
        return Headline("fault", "No recipe", status.faults[0].cause, status.faults[0].cure)
    if status.state == "starting" and status.asked_recipe:
        return Headline("idle", "Changing", f"nothing passes until recipe number {status.asked_recipe} runs")
    if status.state == "starting":
        return Headline("idle", "Starting", "the camera and the recipe are loading")
    if status.faults:
        word = "Line stop" if status.line_stop and len(status.faults) == 1 else "Fault"
        first = faults_in_order(status)[0]
        return Headline("fault", word, first.cause, first.cure, can_reset=True, is_line_stop=status.line_stop)
    if status.state not in ("ready", "trial"):
        return Headline("fault", "Stopped", "the unit is not inspecting", "start it again")
    return None


def _inspecting(outcome: Outcome | None, now: float) -> Headline:
    if outcome is None:
        return Headline("idle", "Ready", "waiting for material")
    if now - outcome.at > IDLE_AFTER_S:
        return Headline("idle", "Ready", f"waiting; the last {'passed' if outcome.passed else 'was rejected'}")
    if outcome.reason is None:
        return Headline("pass", "Pass", "nothing is over the limit")
    cause, cure = ADVICE[outcome.reason]
    kinds = sorted({found.defect.kind for found in outcome.findings if found.defect.kind and not found.defect.accepted})
    return Headline("reject", "Reject", f"{cause}: {', '.join(kinds)}" if kinds else cause, cure)
