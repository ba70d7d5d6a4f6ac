"""Lays a roll out as strips, read like lines of text. Places are percentages of a strip's length and of the width."""

import math
from dataclasses import dataclass, field

from edge.records.roll_writer import RESTART
from edge.records.rolls import RollReport
from edge.records.rows import Flaw

_MOST_STRIPS = 8
_CELLS = (120, 10)  # of a strip; each draws its strongest defect only, so that a ruined roll's page stays small


@dataclass(frozen=True)
class MapMark:
    x: float
    y: float
    width: float
    height: float
    flaw: Flaw


@dataclass
class Strip:
    """`filled` is how much of it the roll takes up. `unseen` has the start and width of uninspected stretches."""

    start_mm: float
    filled: float
    spots: dict[tuple[int, int], MapMark] = field(default_factory=dict)
    unseen: dict[int, tuple[float, float]] = field(default_factory=dict)
    restarts: set[float] = field(default_factory=set)


@dataclass(frozen=True)
class RollMap:
    strip_mm: float
    width_mm: float
    strips: list[Strip]

    def pieces(self, start_mm: float, end_mm: float) -> list[tuple[Strip, float, float]]:
        """Each strip that a length touches, with its start and width there."""
        first, last = (min(max(int(mm // self.strip_mm), 0), len(self.strips) - 1) for mm in (start_mm, end_mm))
        pieces: list[tuple[Strip, float, float]] = []
        for strip in self.strips[first : last + 1]:
            left, right = (min(max(100 * (mm - strip.start_mm) / self.strip_mm, 0), 100) for mm in (start_mm, end_mm))
            if right > left or not pieces:
                pieces.append((strip, left, right - left))
        return pieces


def lay_out(report: RollReport) -> RollMap | None:
    """None for a batch, which has no length."""
    placed = [(flaw, flaw.place) for flaw in report.flaws if flaw.place]
    length = report.roll.length_mm
    if length <= 0:
        return None
    region_mm = report.roll.seen_mm + report.roll.masked_mm if report.roll.seen_mm else report.roll.width_mm or 1
    width = max([region_mm, *(place.across_mm + place.width_mm for _, place in placed)])
    strip_mm = _round_up(max(length / _MOST_STRIPS, min(length, 8 * width)))
    starts = [number * strip_mm for number in range(math.ceil(length / strip_mm))]
    plan = RollMap(strip_mm, width, [Strip(start, min(100 * (length - start) / strip_mm, 100)) for start in starts])
    for stretch in report.stretches:
        for strip, x, span in plan.pieces(stretch.start_mm, stretch.end_mm):
            if stretch.reason == RESTART:
                strip.restarts.add(round(x, 1))
                continue
            left, earlier = strip.unseen.get(int(4 * x), (x, 0))
            strip.unseen[int(4 * x)] = left, max(earlier, x + span - left)
    for flaw, place in sorted(placed, key=lambda pair: (not pair[0].accepted, pair[0].score)):
        y, height = 100 * place.across_mm / width, 100 * place.width_mm / width
        for strip, x, span in plan.pieces(place.along_mm, place.along_mm + place.length_mm):
            cell = int((x + span / 2) * _CELLS[0] / 100), int((y + height / 2) * _CELLS[1] / 100)
            strip.spots[cell] = MapMark(x, y, span, height, flaw)
    return plan


def _round_up(length: float) -> float:
    decade = 10.0 ** math.floor(math.log10(length))
    return next(step * decade for step in (1, 2, 4, 5, 10) if step * decade >= length)
