"""Sets what the unit did beside what was planted, in figures and as a picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edge.cameras.flaws import KINDS, Flaw
from edge.cameras.simulated import SimulatedCamera
from edge.images import Array
from edge.line.messages import Outcome
from edge.line.pins import Edge
from edge.overlay import draw_verdict
from edge.verdict import Defect, Reason, Verdict
from export.demo.line import GATE_MM, MM_PER_PIXEL, SIZE, SPEED_MM_S

_STRIP_PX, _STRIPS = 136, 8


@dataclass(frozen=True)
class Sighting:
    """A planted flaw's box in one frame, and what the unit made of that frame."""

    frame: int
    box: Flaw
    outcome: Outcome

    @property
    def defects(self) -> list[Defect]:
        return [finding.defect for finding in self.outcome.findings]

    @property
    def caught(self) -> bool:
        return any(_overlap(defect, self.box) for defect in self.defects)

    @property
    def is_whole(self) -> bool:
        return 0 <= self.box.y <= SIZE[1] - self.box.height

    @property
    def at_gate(self) -> float:
        """When the flaw's middle passes the gate. The web moves down the picture."""
        past_centre_mm = (self.box.y + self.box.height / 2 - SIZE[1] / 2) * MM_PER_PIXEL
        return self.outcome.at + (GATE_MM - past_centre_mm) / SPEED_MM_S


@dataclass
class Tally:
    """`planted` has the best sighting of each flaw. `unjudged` counts stretches by the reason for rejecting them."""

    planted: list[Sighting] = field(default_factory=list)
    good_frames: int = 0
    falsely_rejected: int = 0
    unjudged: Counter[str] = field(default_factory=Counter)


def tally(camera: SimulatedCamera, outcomes: Sequence[Outcome]) -> Tally:
    counts = Tally()
    sightings: dict[Flaw, list[Sighting]] = {}
    for outcome in outcomes:
        is_judged = outcome.reason in (None, Reason.DEFECT)
        if not is_judged:
            counts.unjudged[str(outcome.reason)] += 1
        if outcome.source is not None:
            frame = int(outcome.source)
            flaws = camera.flaws(frame)
            for flaw, box in flaws.items():
                sightings.setdefault(flaw, []).append(Sighting(frame, box, outcome))
            if is_judged and not flaws:
                counts.good_frames += 1
                counts.falsely_rejected += outcome.rejected
    # A flaw that the end of the roll cuts in two counts only if it was caught.
    best = (max(seen, key=lambda one: (one.caught, one.is_whole)) for seen in sightings.values())
    counts.planted = [sighting for sighting in best if sighting.caught or sighting.is_whole]
    return counts


def gate_was_on(trace: Sequence[Edge], moment: float) -> bool:
    return next((edge.level for edge in reversed(trace) if edge.name == "gate 1" and edge.at <= moment), False)


def contact_sheet(camera: SimulatedCamera, planted: Sequence[Sighting]) -> Array:
    """A strip of the frame around each flaw, one column per kind. A green edge shows a miss."""
    columns = [[_strip(camera, seen) for seen in planted if seen.box.kind == kind][:_STRIPS] for kind in KINDS]
    rows = max(*map(len, columns), 1)
    blank = np.full((_STRIP_PX, SIZE[0], 3), 255, np.uint8)
    cells = [[_spaced(strip) for strip in column + [blank] * (rows - len(column))] for column in columns]
    return np.hstack([np.vstack(column) for column in cells])


def _strip(camera: SimulatedCamera, seen: Sighting) -> Array:
    top = min(max(seen.box.y + (seen.box.height - _STRIP_PX) // 2, 0), SIZE[1] - _STRIP_PX)
    defects = tuple(replace(defect, y=defect.y - top) for defect in seen.defects)
    shown = tuple(defect for defect in defects if -defect.height < defect.y < _STRIP_PX)
    verdict = Verdict(Reason.DEFECT if seen.caught else seen.outcome.reason, seen.outcome.score, defects=shown)
    return draw_verdict(camera.picture(seen.frame)[top : top + _STRIP_PX], verdict)


def _spaced(strip: Array) -> Array:
    return cv2.copyMakeBorder(strip, 3, 3, 3, 3, cv2.BORDER_CONSTANT, value=(255, 255, 255))


def _overlap(one: Defect, other: Flaw) -> bool:
    return -one.width < one.x - other.x < other.width and -one.height < one.y - other.y < other.height
