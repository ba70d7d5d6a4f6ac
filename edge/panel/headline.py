"""The one large state of the Live page, with its cause and its cure."""

from dataclasses import dataclass
from typing import Literal

from edge.line.messages import Status
from edge.verdict import Reason

REJECT_SHOWN_S = 1.5  # on a fast line, a reject would otherwise be gone before anyone saw it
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
    Reason.UNINSPECTED: ("material went by unseen", "check it by hand; if this goes on, slow the line"),
}


@dataclass(frozen=True)
class Headline:
    tone: Literal["pass", "reject", "fault", "idle"]
    word: str
    cause: str
    cure: str = ""
    can_reset: bool = False


class Headlines:
    """Follows the counts from one status to the next, so that it sees the rejects that fall between two looks."""

    def __init__(self) -> None:
        self._previous: Status | None = None
        self._reject: tuple[float, str] | None = None

    def next(self, status: Status) -> Headline:
        previous, self._previous = self._previous, status
        if previous and previous.run == status.run and status.at - previous.at < REJECT_SHOWN_S:
            for reason, count in status.counts.rejected.items():
                if count > previous.counts.rejected.get(reason, 0):
                    self._reject = status.at, reason
        is_recent = self._reject and status.at - self._reject[0] < REJECT_SHOWN_S
        return _not_inspecting(status) or _inspecting(status, self._reject[1] if self._reject and is_recent else None)


def _not_inspecting(status: Status) -> Headline | None:
    if status.state == "no recipe":
        return Headline("fault", "No recipe", "nothing passes without one", "teach or upload one under Recipes")
    if status.state == "starting":
        return Headline("idle", "Starting", "the camera and the recipe are loading")
    if status.faults:
        return Headline("fault", "Fault", status.faults[0].cause, status.faults[0].cure, can_reset=True)
    if status.line_stop:
        return Headline("fault", "Line stop", "there were too many rejects", "find the cause, then reset", True)
    if status.state not in ("ready", "trial"):
        return Headline("fault", "Stopped", "the unit is not inspecting", "start it again")
    return None


def _inspecting(status: Status, recent_reject: str | None) -> Headline:
    last = status.last
    if recent_reject:
        return Headline("reject", "Reject", *ADVICE[recent_reject])
    if last is None or last.is_gap:
        return Headline("idle", "Ready", "waiting for material")
    if status.at - last.at > IDLE_AFTER_S:
        return Headline(
            "idle", "Ready", f"waiting for material; the last {'passed' if last.passed else 'was rejected'}"
        )
    if last.reason:
        return Headline("reject", "Reject", *ADVICE[last.reason])
    return Headline("pass", "Pass", "nothing over the limit")
