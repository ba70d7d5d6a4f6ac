"""What the unit tells the world (reports) and what it can be told (commands).

Every `at` is in seconds on CLOCK_MONOTONIC. Part, defect and event numbers start at 1 in each run.
"""

from typing import Literal

from msgspec import Struct, field

from edge.errors import PickglassError
from edge.inspection.verdict import Defect, FramePose, Reason
from edge.line.problems import Problem, ProblemKind
from edge.recipe.manifest import CameraSettings

State = Literal["starting", "no recipe", "ready", "trial", "fault", "stopped"]
Level = Literal["info", "warning", "fault"]


class Message(Struct, frozen=True, tag=True):
    pass


class FrameRef(Struct, frozen=True, array_like=True):
    """Where a frame lies in the ring, until a later one overwrites it."""

    offset: int
    serial: int


class Place(Struct, frozen=True):
    """A box in mm. `across_mm` runs from the region's left (or top) edge.

    `along_mm` runs along a web, on the scale of `Outcome.start_mm`, or from a part's leading edge.
    """

    along_mm: float
    across_mm: float
    length_mm: float
    width_mm: float

    @property
    def end_mm(self) -> float:
        return self.along_mm + self.length_mm


class Finding(Struct, frozen=True):
    """A defect on the material. `place` is None when nobody has given mm per pixel.

    A web's defect that shows again in a later frame keeps its `number`, is a `repeat`, and its `place` grows.
    """

    number: int
    defect: Defect
    lanes: tuple[int, ...] = (1,)
    place: Place | None = None
    repeat: bool = False


class RecipeInfo(Struct, frozen=True):
    """`number` selects the recipe by pins or Modbus, and is 0 if the store could not take it.

    `width_mm` is the inspected region across the line, of which masks and the recipe's border hide `masked_mm`.
    Of that, `strips_mm` has inspected material on both sides.
    """

    name: str
    number: int
    digest: str
    revision: int
    sensitivity: float
    measured_ms: float
    width_mm: float | None = None
    masked_mm: float = 0.0
    strips_mm: float = 0.0

    @property
    def label(self) -> str:
        return f"{self.name} r{self.revision}"


class Outcome(Message, frozen=True, kw_only=True):
    """The one result of a part, or of a stretch of web from `start_mm` to `end_mm`. Stretches tile the web.

    `at` is the exposure, and `latency_ms` runs from the frame's arrival to its verdict.
    `is_gap` marks empty belt between the pieces of a web: neither good nor bad.
    """

    part: int
    lane: int = 1
    at: float
    reason: Reason | None
    score: float
    findings: tuple[Finding, ...] = ()
    start_mm: float | None = None
    end_mm: float | None = None
    latency_ms: float | None = None
    recipe: RecipeInfo | None = None
    frame: FrameRef | None = None
    source: str | None = None
    trial: bool = False
    is_gap: bool = False
    pose: FramePose | None = None

    @property
    def passed(self) -> bool:
        return self.reason is None

    @property
    def rejected(self) -> bool:
        return not self.passed and not self.is_gap


class Coverage(Struct, frozen=True):
    """The `causes` for which the unit is not ready from now on, each with whether material then goes by unseen.

    `doubt` is a trouble that is already over, and `has_missed` says whether material may have gone unseen in it.
    The events that carry a coverage are numbered without holes.
    """

    number: int
    causes: dict[str, bool] = field(default_factory=dict)
    doubt: str | None = None
    has_missed: bool = True


class RollChange(Struct, frozen=True):
    """The id of the roll or batch that ends, or 0 if none is open; and the name and width of any that starts."""

    ends: int
    starts: str | None = None
    width_mm: float | None = None


class Event(Message, frozen=True, kw_only=True):
    """Something for the log. `part` is the number of the last outcome before it."""

    at: float
    kind: str
    text: str
    level: Level = "info"
    part: int = 0
    position_mm: float | None = None
    coverage: Coverage | None = None
    roll: RollChange | None = None


class Counts(Struct):
    """Since the start of the run. `rejected` has each reason apart. `lost_reports` never reached the disk."""

    frames: int = 0
    dropped_frames: int = 0
    outcomes: int = 0
    passed: int = 0
    rejected: dict[str, int] = field(default_factory=dict)
    gaps: int = 0
    defects: int = 0
    uninspected_mm: float = 0.0
    missed_pulses: int = 0
    restarts: int = 0
    lost_reports: int = 0


class Latency(Struct, frozen=True):
    """From arrival to verdict, over recent frames."""

    budget_ms: float
    p50_ms: float = 0.0
    p99_ms: float = 0.0
    max_ms: float = 0.0


class Proposal(Struct, frozen=True):
    """What a trial has seen. `sensitivity` is the recipe setting that meets the wanted rate, once known."""

    frames: int
    sensitivity: float | None
    text: str


class Requests(Struct, frozen=True):
    """What a PLC has written to ask for a trigger, a reset and a recipe; the answers; and the last trigger's part."""

    values: tuple[int, ...] = (0, 0, 0)
    answers: tuple[int, ...] = (0, 0, 0)
    part: int = 0


class SavedState(Struct, frozen=True):
    """What was latched or asked for, and so must outlast a restart.

    A PLC's trigger changes too often to save. While it is in use, `trigger_is_unknown` is saved in its place.
    """

    faults: tuple[Problem, ...] = ()
    asked_recipe: int = 0
    trial: bool = False
    requests: tuple[int, int, int] = (0, 0, 0)
    trigger_is_unknown: bool = False


class Status(Message, frozen=True, kw_only=True):
    """`faults` keep the unit from being ready, first cause first. `warnings` do not.

    `heartbeat` counts up only while camera and workers answer. `run` names this start of the unit, and
    `serial` orders its statuses.
    `asked_recipe` is the number that the line waits for, or 0. `losses` counts what could not be stored or sent.
    """

    run: str
    at: float
    state: State
    faults: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    recipe: RecipeInfo | None = None
    counts: Counts = field(default_factory=Counts)
    latency: Latency
    heartbeat: int = 0
    busy: bool = False
    line_stop: bool = False
    trial: bool = False
    workers: int = 0
    position_mm: float | None = None
    proposal: Proposal | None = None
    camera: CameraSettings | None = None
    newest_frame: FrameRef | None = None
    last: Outcome | None = None
    last_reject: Outcome | None = None
    serial: int = 0
    asked_recipe: int = 0
    requests: Requests = Requests()
    losses: dict[str, int] = field(default_factory=dict)


Report = Outcome | Event | Status


class GetStatus(Message, frozen=True):
    pass


class Trigger(Message, frozen=True):
    """A part has arrived. The reply holds its number (that of its first lane)."""


class Reset(Message, frozen=True):
    """Clear the latched faults and the line stop. `by` is who asks, for the log."""

    by: str = "a command"


class LoadRecipe(Message, frozen=True):
    """Switch to a stored recipe. The reply comes once it is running, or has been refused."""

    name: str | None = None
    number: int | None = None
    digest: str | None = None


class WriteRequests(Message, frozen=True):
    """A PLC has written these values, from the request of index `first` on. The reply holds the status."""

    first: int
    values: tuple[int, ...]


class RollBack(Message, frozen=True):
    """Switch to the recipe that ran before this one."""


class SetTrial(Message, frozen=True):
    on: bool


class Note(Message, frozen=True):
    """Put an event among the outcomes, stamped with time, part and position: the start of a roll, say."""

    kind: str
    text: str
    roll: RollChange | None = None


class SetWarning(Message, frozen=True):
    """Show a problem that does not stop inspection, or with None, clear the warning of that kind."""

    kind: ProblemKind
    problem: Problem | None = None


class SetInput(Message, frozen=True):
    """Drive a mock input pin."""

    pin: int
    level: bool


Command = GetStatus | Trigger | Reset | LoadRecipe | WriteRequests | RollBack | SetTrial | Note | SetWarning | SetInput


class Reply(Message, frozen=True):
    """The acknowledgement of one command. A refusal has a `cause` and a `cure`."""

    ok: bool
    cause: str = ""
    cure: str = ""
    part: int | None = None
    status: Status | None = None

    @classmethod
    def refusal(cls, error: PickglassError) -> "Reply":
        return cls(False, error.cause, error.cure)

    def check(self) -> None:
        """Raise a refusal as the error that it was."""
        if not self.ok:
            raise PickglassError(self.cause, self.cure)
