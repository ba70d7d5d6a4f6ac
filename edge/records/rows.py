"""What the history holds. Ids give the order; a `time` is seconds since 1970 by the wall clock, and only a label."""

from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from edge.inspection.verdict import Reason
from edge.line.messages import Finding, Place

Mark = Literal["good", "faulty"]

GAP = "gap"  # the stored reason of empty belt between the boards of a web


class Entry(Struct, frozen=True):
    """One stored outcome. `at` is its exposure on the monotonic clock, which the lanes of one frame share.

    Within a roll, positions along the web count from the roll's start. `frame` is a PNG file, while it is kept.
    """

    id: int
    time: float
    at: float
    part: int
    lane: int
    reason: str | None
    score: float
    latency_ms: float | None
    start_mm: float | None
    end_mm: float | None
    source: str | None
    trial: bool
    findings: tuple[Finding, ...]
    mark: Mark | None = None
    digest: str | None = None
    recipe: str | None = None
    revision: int | None = None
    roll: int | None = None
    frame: Path | None = None

    @property
    def kinds(self) -> list[str]:
        return sorted({found.defect.kind for found in self.findings if found.defect.kind})

    @property
    def verdict(self) -> str:
        return "pass" if self.reason is None else GAP if self.reason == GAP else "reject"


class LogLine(Struct, frozen=True):
    id: int
    time: float
    kind: str
    level: str
    text: str


class Totals(Struct):
    """Counts of outcomes. `rejected` has each reason apart."""

    passed: int = 0
    rejected: dict[str, int] = field(default_factory=dict)
    gaps: int = 0

    def add(self, reason: str | None, count: int = 1) -> None:
        if reason is None:
            self.passed += count
        elif reason == GAP:
            self.gaps += count
        else:
            self.rejected[reason] = self.rejected.get(reason, 0) + count

    @property
    def defective(self) -> int:
        return self.rejected.get(Reason.DEFECT, 0)

    @property
    def unjudged(self) -> int:
        return sum(self.rejected.values()) - self.defective

    @property
    def total(self) -> int:
        return self.passed + sum(self.rejected.values())

    @property
    def yield_percent(self) -> float | None:
        return 100 * self.passed / self.total if self.total else None


class Flaw(Struct, frozen=True):
    """One defect of a roll or batch, however many frames showed it. `outcome` is the id of the clearest."""

    outcome: int
    part: int
    time: float
    score: float
    kind: str | None
    accepted: bool
    place: Place | None


class Stretch(Struct, frozen=True):
    """A length of a roll that nothing vouches for."""

    start_mm: float
    end_mm: float
    reason: str


class Grade(Struct, frozen=True):
    points: int
    yards: float
    width_inches: float
    per_100_square_yards: float
    max_points: float
    passed: bool


class Roll(Struct):
    """A roll of web, or a batch of parts, which has no length. `unrecorded` counts outcomes lost on their way here.

    `run`, `origin_mm` and `last_part` tie an open roll to the numbering of the running unit.
    """

    id: int
    name: str
    started: float
    ended: float | None = None
    totals: Totals = field(default_factory=Totals)
    recipes: list[str] = field(default_factory=list)
    defects: int = 0
    stretches: int = 0
    length_mm: float = 0.0
    width_mm: float | None = None
    uninspected_mm: float = 0.0
    gap_mm: float = 0.0
    unrecorded: int = 0
    restarts: int = 0
    grade: Grade | None = None
    run: str | None = None
    origin_mm: float = 0.0
    last_part: int = 0

    @property
    def inspected_mm(self) -> float:
        return self.length_mm - self.uninspected_mm - self.gap_mm

    @property
    def complete(self) -> bool:
        """Whether the record answers for all of it."""
        return not (self.uninspected_mm or self.unrecorded or self.restarts)
