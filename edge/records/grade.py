"""The four-point grade of a roll of cloth (ASTM D5430)."""

import math
from collections import Counter
from collections.abc import Iterable

from edge.config.schema import GradingConfig
from edge.line.messages import Place
from edge.records.rows import Flaw, Grade, Roll

INCH_MM = 25.4
YARD_MM = 36 * INCH_MM
MOST_PER_YARD = 4


def grade(roll: Roll, flaws: Iterable[Flaw], rules: GradingConfig) -> Grade | None:
    """None unless some length was inspected and the width is known. Cloth that nobody saw does not thin the points."""
    if roll.inspected_mm < 1 or not roll.width_mm:
        return None
    by_yard: Counter[int] = Counter()
    for flaw in flaws:
        if flaw.place:
            by_yard.update(dict.fromkeys(_yards(flaw.place), points(flaw, rules)))
    total = sum(min(scored, MOST_PER_YARD) for scored in by_yard.values())
    yards, inches = roll.inspected_mm / YARD_MM, roll.width_mm / INCH_MM
    rate = total * 3600 / (yards * inches)
    return Grade(total, yards, inches, rate, rules.max_points, _tidy(rate) <= rules.max_points)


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
    first = math.floor(_tidy(place.along_mm / YARD_MM))
    if _tidy(place.length_mm / YARD_MM) <= 1:
        return range(first, first + 1)
    return range(first, math.ceil(_tidy((place.along_mm + place.length_mm) / YARD_MM)))


def _tidy(value: float) -> float:
    """76.2 mm is 3 inches exactly, whatever binary fractions make of it."""
    return round(value, 9)
