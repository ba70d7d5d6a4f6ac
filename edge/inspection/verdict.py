"""What inspection says about one frame."""

from dataclasses import dataclass
from enum import StrEnum

from edge.recipe.manifest import Box

UNJUDGED_SCORE = 1e6

# A 2x3 matrix, row by row. It takes a pixel of a part in its taught pose to where that lies in one frame.
FramePose = tuple[float, ...]


class Reason(StrEnum):
    """Why a frame was rejected. All but DEFECT mean that it could not be judged."""

    DEFECT = "defect"
    UNREADABLE = "unreadable"
    WRONG_SIZE = "wrong size"
    NOT_A_NUMBER = "not a number"
    BLACK = "black"
    SATURATED = "saturated"
    BLURRED = "blurred"
    NO_MATERIAL = "no material"
    ABSENT = "part absent"
    UNREGISTERED = "will not register"
    FROZEN = "frozen"
    LIGHT_DRIFT = "light drift"
    LATE = "late"
    DROPPED = "dropped"
    UNINSPECTED = "uninspected"
    OBSCURED = "obscured"


class CannotJudge(Exception):
    """Raised by any step of inspection to reject the frame with a reason of its own."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


@dataclass(frozen=True, slots=True)
class Defect:
    """A box in the input frame's pixels. An accepted defect is of a kind that the recipe lets pass."""

    x: int
    y: int
    width: int
    height: int
    score: float
    detector: str
    kind: str | None = None
    accepted: bool = False


@dataclass(frozen=True, slots=True)
class Shades:
    """The material's grey level in equal bands of the region, from the top and from the left. 0 where there is none."""

    rows: tuple[float, ...]
    columns: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class Verdict:
    """`score` is 1.0 at the limit and about 0.5 for a typical good frame. Defects come strongest first."""

    reason: Reason | None
    score: float
    ms: float = 0.0
    defects: tuple[Defect, ...] = ()
    gaps: tuple[Box, ...] = ()  # where belt shows from side to side
    shades: Shades | None = None  # of a web
    hurried: bool = False  # the search was cut short, so a faint defect may lie outside the boxes
    pose: FramePose | None = None  # of a part
    lane_scores: tuple[float, ...] = ()  # where a unit has several lanes

    @property
    def passed(self) -> bool:
        return self.reason is None

    @classmethod
    def unjudged(cls, reason: Reason, ms: float = 0.0) -> "Verdict":
        return cls(reason, UNJUDGED_SCORE, ms)
