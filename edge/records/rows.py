"""What the history holds. Ids give the order; a `time` is seconds since 1970 by the wall clock, and only a label."""

from pathlib import Path
from typing import Literal

from msgspec import Struct, field

from edge.config.schema import GradingConfig
from edge.inspection.verdict import Reason
from edge.line.messages import Coverage, Finding, Place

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
    def is_judged(self) -> bool:
        """If not, its score means nothing."""
        return self.reason in (None, Reason.DEFECT)

    @property
    def own_score(self) -> float | None:
        """A pass that lies beside a defect, accepted or in another lane, may be known only to be within the limit."""
        return self.score if self.is_judged and (self.reason or self.score != 1) else None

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


class PartBox(Struct, frozen=True, array_like=True):
    """Where a defect lies on a part in the taught pose of the recipe with this digest, in the frame's pixels.

    `shape` has a bit for each of 8 by 8 cells of the box, set where the anomaly map shows the defect.
    """

    digest: str
    left: float
    top: float
    right: float
    bottom: float
    shape: int = 2**64 - 1


class Flaw(Struct, frozen=True):
    """One defect of a roll or batch, however many frames showed it. `outcome` is the id of the clearest."""

    outcome: int
    part: int
    time: float
    score: float
    kind: str | None
    accepted: bool
    place: Place | None
    on_part: PartBox | None = None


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


class Interruption(Struct):
    """A time in which the unit was not ready, or could not vouch for the line. `seconds` is None if nobody knows.

    While it `is_blind`, material may have gone by unseen. In a roll that has very many, one stands for `times` alike.
    """

    time: float
    at_mm: float
    cause: str
    is_blind: bool
    seconds: float | None = None
    times: int = 1


class Correction(Struct, frozen=True):
    time: float
    by: str
    text: str
    old_name: str


class PartPicture(Struct, frozen=True):
    """A part in its taught pose. `size` is that of the frame, which the stored picture shows smaller."""

    recipe: str
    size: tuple[int, int]
    is_good: bool


class Roll(Struct):
    """A roll of web, or a batch of parts, which has no length. `unrecorded` counts outcomes lost on their way here.

    `width_mm` is the one that somebody stated. `seen_mm` is the least that a recipe inspected, beside the `masked_mm`.
    `rules` are those that graded it, from when it ends. A batch has `hours` by their start, its defective parts by
    `kinds`, and `pictures` by recipe digest. The fields from `run` on tie an open roll to the running unit.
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
    seen_mm: float | None = None
    masked_mm: float = 0.0
    strips_mm: float = 0.0
    was_widened: bool = False  # by a correction, though schema 1 did not record the width that was inspected
    uninspected_mm: float = 0.0
    gap_mm: float = 0.0
    unrecorded: int = 0
    restarts: int = 0
    interruptions: list[Interruption] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    grade: Grade | None = None
    rules: GradingConfig | None = None
    unit: str | None = None
    hours: dict[int, Totals] = field(default_factory=dict)
    kinds: dict[str, int] = field(default_factory=dict)
    pictures: dict[str, PartPicture] = field(default_factory=dict)
    run: str | None = None
    origin_mm: float | None = None
    last_part: int = 0
    coverage: Coverage | None = None
    ongoing: dict[str, tuple[int, float]] = field(default_factory=dict)  # by cause: its interruption's index, and start

    @property
    def inspected_mm(self) -> float:
        return self.length_mm - self.uninspected_mm - self.gap_mm

    @property
    def graded_width_mm(self) -> float | None:
        return min(filter(None, (self.width_mm, self.seen_mm)), default=None)

    @property
    def unseen_width_mm(self) -> float:
        """Of the stated width, or in masked strips within the material. To the nearest mm."""
        return round(max(self.width_mm - self.seen_mm if self.width_mm and self.seen_mm else 0, self.strips_mm))

    @property
    def complete(self) -> bool:
        """Whether all of it was inspected."""
        is_blind = any(interruption.is_blind for interruption in self.interruptions)
        lost = (self.uninspected_mm, self.totals.unjudged, self.unrecorded, self.restarts, self.unseen_width_mm)
        return not (is_blind or any(lost) or self.was_widened)

    @property
    def result(self) -> str:
        """The one word on it, for the screen, the print and the CSV alike."""
        if self.ended is None:
            return "Open"
        if self.grade is None:
            return "Not all inspected" if not self.complete else "All inspected" if self.totals.total else "Empty"
        if not self.grade.passed:
            return "Failed"
        return "Passed in part" if not self.complete else "Passed with notes" if self.interruptions else "Passed"
