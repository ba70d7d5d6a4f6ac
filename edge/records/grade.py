"""The four-point grade of a roll of cloth (ASTM D5430)."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from edge.config.schema import GradingConfig
from edge.line.messages import Place
from edge.records.rows import Flaw, Grade, Roll

INCH_MM = 25.4
YARD_MM = 36 * INCH_MM
MOST_PER_YARD = 4


@dataclass(frozen=True)
class ScoredFlaw:
    """`yards` are numbered from 1. `points` is its worth by size, and `counted` what it adds to the roll's total."""

    flaw: Flaw
    yards: range
    points: int
    counted: int

    @property
    def yard(self) -> str:
        return f"{self.yards[0]} to {self.yards[-1]}" if len(self.yards) > 1 else "".join(map(str, self.yards))


def grade(roll: Roll, flaws: Iterable[Flaw], rules: GradingConfig) -> Grade | None:
    """None unless some length was inspected and the width is known. Cloth that nobody saw does not thin the points."""
    if roll.inspected_mm < 1 or not roll.graded_width_mm:
        return None
    total = sum(scored.counted for scored in score_flaws(flaws, rules))
    return rated(total, roll, rules.max_points)


def rated(total: int, roll: Roll, max_points: float) -> Grade:
    assert roll.graded_width_mm
    yards, inches = roll.inspected_mm / YARD_MM, roll.graded_width_mm / INCH_MM
    rate = total * 3600 / (yards * inches)
    return Grade(total, yards, inches, rate, max_points, _tidy(rate) <= max_points)


def score_flaws(flaws: Iterable[Flaw], rules: GradingConfig) -> list[ScoredFlaw]:
    """Each counts for as much as the earlier ones have left of its yard's four points."""
    by_yard: Counter[int] = Counter()
    scored = []
    for flaw in flaws:
        yards, worth, counted = _yards(flaw.place) if flaw.place else range(0), points(flaw, rules), 0
        for yard in yards:
            share = min(worth, MOST_PER_YARD - by_yard[yard])
            by_yard[yard] += share
            counted += share
        scored.append(ScoredFlaw(flaw, yards, worth, counted))
    return scored


def rules_behind(total: int, flaws: Sequence[Flaw], present: GradingConfig) -> GradingConfig | None:
    """History schema 1 kept a grade without its rules. These give its total again, if any likely ones do."""
    for base in (present, GradingConfig()):
        for holes in (base.holes, "by size", "always four", "by length"):
            rules = replace(base, holes=holes)
            if sum(scored.counted for scored in score_flaws(flaws, rules)) == total:
                return rules
    return None


def points(flaw: Flaw, rules: GradingConfig) -> int:
    """What one defect scores in a yard, by its longer side."""
    if flaw.accepted or flaw.place is None:
        return 0
    inches = _tidy(max(flaw.place.width_mm, flaw.place.length_mm) / INCH_MM)
    if rules.holes != "by length" and flaw.kind and flaw.kind.casefold() in map(str.casefold, rules.hole_kinds):
        return 2 if rules.holes == "by size" and inches <= 1 else 4
    return 1 + (inches > 3) + (inches > 6) + (inches > 9)


def _yards(place: Place) -> range:
    """A running defect, longer than a yard, scores in every yard it touches; any other, in the yard where it starts."""
    first = math.floor(_tidy(place.along_mm / YARD_MM)) + 1
    if _tidy(place.length_mm / YARD_MM) <= 1:
        return range(first, first + 1)
    return range(first, math.ceil(_tidy((place.along_mm + place.length_mm) / YARD_MM)) + 1)


def _tidy(value: float) -> float:
    """76.2 mm is 3 inches exactly, whatever binary fractions make of it."""
    return round(value, 9)
