"""Tells the gap between two pieces of material from a covered lens, which looks the same in any one frame."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise, product

Span = tuple[float, float]

_VIEW_SHARE, _TRAVEL_SHARE = 0.04, 0.05  # the error in finding an end, and in the line's position
_SAME_PLACE = 0.01  # of the view


class GapRuling(Enum):
    PLAUSIBLE = auto()
    TOO_LONG = auto()
    DID_NOT_MOVE = auto()  # not as the line did


@dataclass(frozen=True, slots=True)
class GapSighting:
    """What one frame shows, in mm along the web. A gap that runs out of the view starts at -inf or ends at inf."""

    start: float
    end: float
    gaps: tuple[Span, ...]

    @classmethod
    def of(cls, view: Span, gaps: list[Span]) -> "GapSighting":
        start, end = view
        inside = [gap for gap in sorted(gaps) if gap[1] > start and gap[0] < end]
        return cls(start, end, tuple((a if a > start else -math.inf, b if b < end else math.inf) for a, b in inside))

    def is_gap(self, mm: float) -> bool:
        return any(start <= mm < end for start, end in self.gaps)


class GapMonitor:
    """A gap is proved once it has moved through the view and out of it, as the line did.

    `unproved_from` is the start of the first gap that is not proved yet.
    """

    def __init__(self, longest_mm: float, step_mm: float) -> None:
        self.unproved_from = math.inf
        self._longest_mm, self._step_mm = longest_mm, step_mm
        self._last: GapSighting | None = None
        self._anchor: GapSighting | None = None
        self._origins: list[float] = []
        self._suspect_until = self._forgiven_at = -math.inf

    def review(self, sighting: GapSighting) -> GapRuling:
        is_refuted = self._is_fixed_in_picture(sighting) or (self._last and self._disagree(self._last, sighting))
        self._origins = [start if start > -math.inf else self._origin(sighting) for start, _ in sighting.gaps]
        self._last, self.unproved_from = sighting, min(self._origins, default=math.inf)
        suspect_ends = [end for start, end in sighting.gaps if is_refuted or start < self._suspect_until]
        self._suspect_until = min(max(suspect_ends, default=-math.inf), sighting.end)
        if is_refuted or suspect_ends:
            return GapRuling.DID_NOT_MOVE
        for origin, (_, end) in zip(self._origins, sighting.gaps, strict=True):
            if min(end, sighting.end) - max(origin, self._forgiven_at) > self._longest_mm:
                return GapRuling.TOO_LONG
        return GapRuling.PLAUSIBLE

    def lose_track(self) -> None:
        """A frame could not be judged, so the gaps before it will never be proved."""
        self._last, self.unproved_from = None, math.inf

    def forgive(self) -> None:
        """A line that stopped for too long a gap must be able to bring the next piece."""
        self._forgiven_at = self._last.end if self._last else -math.inf

    def _origin(self, sighting: GapSighting) -> float:
        """Where the gap began that runs into this view."""
        earlier = zip(self._origins, self._last.gaps, strict=True) if self._last else ()
        return min([sighting.start, *(origin for origin, (_, end) in earlier if end >= sighting.start)])

    def _tolerance(self, earlier: GapSighting, later: GapSighting) -> float:
        return _VIEW_SHARE * (later.end - later.start) + _TRAVEL_SHARE * abs(later.end - earlier.end) + self._step_mm

    def _disagree(self, earlier: GapSighting, later: GapSighting) -> bool:
        """Whether one frame has belt where the other has material. Frames that do not overlap must at least meet."""
        start, end = max(earlier.start, later.start), min(earlier.end, later.end)
        if end <= start:
            return earlier.is_gap(earlier.end) != later.is_gap(later.start)
        edges = [edge for gap in (*earlier.gaps, *later.gaps) for edge in gap if start < edge < end]
        cuts, most = sorted([start, *edges, end]), min(self._tolerance(earlier, later), 0.9 * (end - start))
        return any(b - a > most and earlier.is_gap(a) != later.is_gap(a) for a, b in pairwise(cuts))

    def _is_fixed_in_picture(self, sighting: GapSighting) -> bool:
        anchor = self._anchor or sighting
        travel = sighting.end - anchor.end
        if abs(travel) < self._tolerance(anchor, sighting):
            self._anchor = anchor
            return False
        self._anchor, near = sighting, _SAME_PLACE * (sighting.end - sighting.start)
        return any(
            abs(edge - travel - earlier_edge) <= near
            for gap, earlier in product(sighting.gaps, anchor.gaps)
            for edge, earlier_edge in zip(gap, earlier, strict=True)
        )
