"""Sets what the unit did beside what was planted, in figures and as a picture."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.cameras.flaws import KINDS, PlantedFlaw
from edge.cameras.simulated import SimulatedCamera
from edge.gpio.pins import Edge
from edge.images import Array
from edge.inspection.overlay import draw_verdict
from edge.inspection.verdict import Defect, Reason, Verdict
from edge.line.messages import Outcome
from export.demo.line import FPS, GATE_MM, MM_PER_PIXEL, SIZE, SPEED_MM_S

_JUDGED = (None, Reason.DEFECT)
_STRIP_PX, _STRIPS = 136, 8


@dataclass(frozen=True)
class Sighting:
    """A planted flaw's box in one frame, and the unit's verdict on that frame."""

    frame: int
    exposed_at: float
    box: PlantedFlaw
    verdict: Verdict

    @property
    def caught(self) -> bool:
        return any(_overlap(defect, self.box) for defect in self.verdict.defects)

    @property
    def is_whole(self) -> bool:
        return 0 <= self.box.y <= SIZE[1] - self.box.height

    @property
    def at_gate(self) -> float:
        """When the flaw's middle passes the gate. The web moves down the picture."""
        past_centre_mm = (self.box.y + self.box.height / 2 - SIZE[1] / 2) * MM_PER_PIXEL
        return self.exposed_at + (GATE_MM - past_centre_mm) / SPEED_MM_S


@dataclass(frozen=True)
class Scorecard:
    """`planted` has the best sighting of each flaw. `unjudged` counts stretches by the reason for rejecting them."""

    planted: list[Sighting]
    good_frames: int
    falsely_rejected: int
    unjudged: Counter[str]


def tally(camera: SimulatedCamera, outcomes: Sequence[Outcome]) -> Scorecard:
    by_frame = {int(outcome.source): outcome for outcome in outcomes if outcome.source is not None}
    good = [outcome for frame, outcome in by_frame.items() if outcome.reason in _JUDGED and not camera.flaws(frame)]
    return Scorecard(
        _planted(camera, by_frame),
        len(good),
        sum(outcome.rejected for outcome in good),
        Counter(str(outcome.reason) for outcome in outcomes if outcome.reason not in _JUDGED),
    )


def _planted(camera: SimulatedCamera, by_frame: dict[int, Outcome]) -> list[Sighting]:
    """Those in lost frames count too. One that an end of the roll cuts in two counts only if it was caught."""
    last = max(by_frame, default=-1)
    sightings: dict[PlantedFlaw, list[Sighting]] = {}
    for frame in range(last + 1):
        exposed_at = by_frame[last].at - (last - frame) / FPS
        verdict = _verdict(by_frame[frame]) if frame in by_frame else Verdict.unjudged(Reason.DROPPED)
        for flaw, box in camera.flaws(frame).items():
            sightings.setdefault(flaw, []).append(Sighting(frame, exposed_at, box, verdict))
    best = (max(seen, key=lambda one: (one.caught, one.is_whole)) for seen in sightings.values())
    return [sighting for sighting in best if sighting.caught or sighting.is_whole]


def _verdict(outcome: Outcome) -> Verdict:
    return Verdict(outcome.reason, outcome.score, defects=tuple(finding.defect for finding in outcome.findings))


def gate_was_on(trace: Sequence[Edge], moment: float) -> bool:
    return next((edge.level for edge in reversed(trace) if edge.name == "gate 1" and edge.at <= moment), False)


def contact_sheet(camera: SimulatedCamera, planted: Sequence[Sighting]) -> Array:
    """A strip of the frame around each flaw, one column per kind. A green edge shows a frame that passed."""
    columns = [[_strip(camera, seen) for seen in planted if seen.box.kind == kind][:_STRIPS] for kind in KINDS]
    rows = max(*map(len, columns), 1)
    blank = np.full((_STRIP_PX, SIZE[0], 3), 255, np.uint8)
    cells = [[_spaced(strip) for strip in column + [blank] * (rows - len(column))] for column in columns]
    return np.hstack([np.vstack(column) for column in cells])


def _strip(camera: SimulatedCamera, seen: Sighting) -> Array:
    top = min(max(seen.box.y + (seen.box.height - _STRIP_PX) // 2, 0), SIZE[1] - _STRIP_PX)
    defects = tuple(replace(defect, y=defect.y - top) for defect in seen.verdict.defects)
    shown = tuple(defect for defect in defects if -defect.height < defect.y < _STRIP_PX)
    return draw_verdict(camera.picture(seen.frame)[top : top + _STRIP_PX], replace(seen.verdict, defects=shown))


def _spaced(strip: Array) -> Array:
    return cv2.copyMakeBorder(strip, 3, 3, 3, 3, cv2.BORDER_CONSTANT, value=(255, 255, 255))


def _overlap(one: Defect, other: PlantedFlaw) -> bool:
    return -one.width < one.x - other.x < other.width and -one.height < one.y - other.y < other.height
