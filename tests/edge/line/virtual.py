"""The state machine on a virtual clock, with a camera, workers and stalls that a test scripts."""

import heapq
import itertools
import math
from bisect import bisect_right
from pathlib import Path

from edge.config.reader import parse_config
from edge.inspection.verdict import Defect, Reason, Verdict
from edge.line.health import Cleared
from edge.line.machine import Machine
from edge.line.messages import FrameRef, Outcome, RecipeInfo
from edge.line.problems import ProblemKind
from edge.recipe.manifest import Box, View
from edge.runtime.ipc import CapturedFrame, ProvedRecipe

SIDE = 120  # pixels, and mm too
GOOD = Verdict(None, 0.5)
RECIPE = ProvedRecipe(
    RecipeInfo("test", 1, "0" * 12, 1, 1.0, 1.0),
    View((SIDE, SIDE), False, Box(0, 0, SIDE, SIDE), (SIDE, SIDE)),
    border_px=0,
    mm_per_pixel=1.0,
    brightness=100.0,
)


def faulty(*boxes, kind=None, accepted=False):
    """A verdict with a defect in each (x, y, width, height)."""
    defects = tuple(Defect(*box, 2.0, "test", kind, accepted) for box in boxes)
    return Verdict(None, 1.0, 1.0, defects) if accepted else Verdict(Reason.DEFECT, 2.0, 1.0, defects)


class VirtualUnit:
    """It is ready at time 0, unless `ready` is False. During a stall nothing runs, and what happens waits."""

    def __init__(self, settings, ready=True, recipe=RECIPE):
        self.config = parse_config(settings, Path("/"))
        self.machine = Machine(self.config, 0.0)
        self.now, self.recipe = 0.0, recipe
        self.outcomes, self.events, self.exposures = [], [], []
        self.edges = {name: [] for name in self.config.outputs}
        self.stalls = []  # start, end, start, end
        self._script, self._order, self._work = [], itertools.count(), {}
        self._wake = 0.0
        if ready:
            self.become_ready()

    def become_ready(self):
        self.machine.use(self.recipe)
        self.machine.report(Cleared(ProblemKind.CAMERA))
        self.machine.report(Cleared(ProblemKind.WORKERS))

    def at(self, moment, action, *arguments):
        heapq.heappush(self._script, (moment, next(self._order), action, arguments))

    def frame(self, exposed_at, verdict=GOOD, transit=0.005, work=0.01, deliver=None, **details):
        """`work` is the seconds from arrival to verdict; inf never answers. `verdict` may be a function."""
        serial = next(self._order)
        captured = CapturedFrame(
            FrameRef(0, serial), exposed_at, exposed_at + transit, **{"brightness": 100.0, **details}
        )
        self._work[serial] = verdict, work
        self.at(captured.arrived_at, deliver or self.machine.frame, captured)
        return serial

    def run(self, until):
        script = self._script
        while (moment := min(self._wake, script[0][0] if script else math.inf)) <= until:
            stall = bisect_right(self.stalls, moment)
            self.now = max(self.stalls[stall] if stall % 2 else moment, self.now)
            while script and script[0][0] <= self.now:
                _, _, action, arguments = heapq.heappop(script)
                action(*arguments)
            self._turn()
        return self

    def level(self, name, moment):
        return bisect_right(self.edges[name], moment) % 2 == 1

    def pulses(self, name):
        """(rise, fall) in ms. One that has not ended falls at None."""
        edges = [round(edge * 1e3, 3) for edge in self.edges[name]]
        return list(itertools.zip_longest(edges[::2], edges[1::2]))

    def is_stalled(self, moment):
        return bisect_right(self.stalls, moment) % 2 == 1

    @property
    def faults(self):
        return [fault.kind for fault in self.machine.health.faults]

    @property
    def reasons(self):
        return [outcome.reason for outcome in self.outcomes]

    def _turn(self):
        machine = self.machine
        wake = machine.advance(self.now)
        assert wake > self.now, "the loop would spin"
        self._wake = wake
        for name, edges in self.edges.items():
            if machine.levels[name] != len(edges) % 2:
                edges.append(self.now)
        while machine.jobs:
            workpiece = machine.jobs.popleft()
            verdict, work = self._work.pop(workpiece.captured.frame.serial)
            if work < math.inf:
                self.at(workpiece.captured.arrived_at + work, self._answer, workpiece, verdict)
        while machine.reports:
            report = machine.reports.popleft()
            (self.outcomes if isinstance(report, Outcome) else self.events).append(report)
        while machine.exposures:
            self.exposures.append(machine.exposures.popleft())

    def _answer(self, workpiece, verdict):
        self.machine.judged(workpiece, verdict() if callable(verdict) else verdict, self.now)
