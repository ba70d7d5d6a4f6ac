"""Follows a web's defects from frame to frame, so that one that shows in several is counted once."""

import math
from collections.abc import Sequence

from edge.inspection.verdict import Defect
from edge.line.field import FieldOfView
from edge.line.messages import Finding, Place

_SAME_DEFECT_PX = 4  # boxes this close are one defect; it allows for error in position and scale


class DefectTracker:
    """It has forgotten the defects that end before `known_from_mm`."""

    def __init__(self) -> None:
        self.known_from_mm = -math.inf
        self._known: list[Finding] = []
        self._defects = 0

    def findings(self, defects: Sequence[Defect], field: FieldOfView, centre_mm: float) -> list[Finding]:
        margin = _SAME_DEFECT_PX * field.mm_per_pixel
        self.known_from_mm = in_view = max(self.known_from_mm, centre_mm + field.downstream_mm - margin)
        self._known = [known for known in self._known if known.place and known.place.end_mm >= in_view]
        findings = []
        for defect in defects:
            place = field.place(defect, centre_mm)
            for known in self._known:
                if known.place and known.defect.accepted == defect.accepted and _touch(known.place, place, margin):
                    self._known.remove(known)
                    finding = Finding(known.number, defect, field.lanes(place), _union(known.place, place), True)
                    break
            else:
                self._defects += 1
                finding = Finding(self._defects, defect, field.lanes(place), place)
            self._known.append(finding)
            findings.append(finding)
        return findings


def _union(one: Place, other: Place) -> Place:
    along, across = min(one.along_mm, other.along_mm), min(one.across_mm, other.across_mm)
    far_side = max(one.across_mm + one.width_mm, other.across_mm + other.width_mm)
    return Place(along, across, max(one.end_mm, other.end_mm) - along, far_side - across)


def _touch(one: Place, other: Place, margin: float) -> bool:
    both = _union(one, other)
    return (
        both.length_mm <= one.length_mm + other.length_mm + margin
        and both.width_mm <= one.width_mm + other.width_mm + margin
    )
