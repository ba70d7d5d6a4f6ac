"""Runs rolls or batches past the real line logic and the real records, while things fail and the power goes.

Verdicts are scripted, so hours pass in seconds. The plant knows which material was in a frame that was judged in time.
"""

import math
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from edge.inspection.verdict import Reason, Verdict
from edge.line.health import Cleared, Raised
from edge.line.messages import Note, RollChange
from edge.line.problems import Problem, ProblemKind
from edge.records.database import HistoryFolder, open_for_recording
from edge.records.history import History
from edge.records.rolls import ENDED, STARTED, RollReport, Rolls
from edge.records.writer import QueuedReport, Writer
from tests.edge.line.virtual import GOOD, RECIPE, SIDE, VirtualUnit, faulty

FPS, TOP_SPEED, MM_PER_COUNT, TICK_S = 10, 800.0, 4.0, 0.005
FAILURES = ("camera", "workers", "lamp", "sensor", "restart", "power cut", "trial", "lost reports", "recipe")
SLACK_MM = 2 * int(MM_PER_COUNT)
_NO_CAMERA = Problem(ProblemKind.CAMERA, "the camera gives no frames", "check its cable")


@dataclass(frozen=True)
class RollTruth:
    """`troubles` are the kinds of failure that came near it. `defects` counts those that lay well inside it."""

    report: RollReport
    was_all_inspected: bool
    troubles: set
    defects: int
    had_trial: bool


class RollPlant:
    """`line` is "encoder" or "running" for a web, or "parts" for one part in every frame."""

    def __init__(self, folder, seed, line, seconds=120, kinds=FAILURES):
        self._random = random = np.random.default_rng(seed)
        self._line, self._seconds, self._is_plain = line, seconds, seed % 5 == 4
        self._settings = {
            "data": str(folder),
            "camera": {"kind": "simulated", "fps": FPS},
            "line": {"kind": "parts" if line == "parts" else "web", "travel": "up", "speed_mm_s": TOP_SPEED},
            "gate": [{"pin": 17, "action": "pass", "delay_mm": 1500}],
            "line_stop": {"pin": 16, "rejects": 8, "within": 10},
            "grading": {"max_points": 400},
        } | {
            "encoder": {"encoder": {"pin_a": 5, "pin_b": 6, "mm_per_count": MM_PER_COUNT}},
            "running": {"inputs": {"running": 6}},
        }.get(line, {})
        self._drive()
        starts = np.cumsum(random.exponential(9, 100)) if kinds else np.zeros(0)
        self._failures = [
            (str(random.choice(kinds)), start, start + math.exp(random.uniform(math.log(0.05), math.log(4))))
            for start in starts[starts < seconds - 6].tolist()
        ]
        # Half of the presses come just after something has failed, before the unit can know.
        presses = [
            *random.uniform(2, seconds - 5, seconds // 7),
            *(start + random.uniform(0, 1) for _, start, _ in self._failures[::2]),
        ]
        self._presses = [later for earlier, later in pairwise([0, *sorted(presses)]) if later - earlier > 1]
        self._seen = np.zeros(int(self._places[-1]) + 2 * SIDE, bool)
        self._judged, self._trials = {}, []
        spots = np.cumsum(random.uniform(60, 3000, len(self._seen) // 500)).astype(int)
        self._defects = [(int(y), int(random.choice([4, 30, 90, 200]))) for y in spots[spots < len(self._seen)]]
        self.config = VirtualUnit(self._settings).config

    def run(self):
        """The truth about each roll that has ended."""
        outages = sorted((start, end, kind) for kind, start, end in self._failures if kind in ("restart", "power cut"))
        began = 0.0
        with closing(open_for_recording(HistoryFolder(self.config.data))) as db:
            db.execute("PRAGMA synchronous = OFF")
            for start, end, kind in [*outages, (self._seconds - 0.1, 0, "restart")]:
                if start > began + 0.5:
                    self._one_run(db, began, start, is_cut=kind == "power cut")
                began = max(began, end)
        done = [
            line.text for line in History(self.config.data).events(limit=10**6)[::-1] if line.kind in (STARTED, ENDED)
        ]
        ends = dict(pairwise(text for text in done if "not done" not in text))
        rolls = Rolls(self.config)
        ended = [roll for roll in rolls.page(limit=1000) if roll.ended]
        return [self._truth(rolls.report(roll.id), float(roll.name), float(ends[roll.name])) for roll in ended]

    def _truth(self, report, start, end):
        """A roll reaches from what had not yet come into view at its start, to what had left the view at its end."""
        first, last = int(self._place(start)) + SIDE + SLACK_MM, max(int(self._place(end)) - SLACK_MM, 0)
        parts = [self._judged.get(number) for number in range(math.ceil(start * FPS) + 1, int(end * FPS) - 1)]
        return RollTruth(
            report,
            all(parts) if self._line == "parts" else bool(self._seen[first:last].all()),
            {kind for kind, since, until in self._failures if since < end + 2 and start < until + 4},
            sum(first < y and y + length < last for y, length in self._defects),
            any(since < end and start < until for since, until in self._trials),
        )

    def _drive(self):
        speeds, speed, wanted, until = [], TOP_SPEED, TOP_SPEED, 5.0
        self._times = np.arange(0, self._seconds, TICK_S)
        for moment in self._times if self._line != "parts" else ():
            if moment > until:
                wanted = 0 if wanted and self._random.random() < 0.5 else TOP_SPEED
                until = moment + self._random.uniform(*((5, 15) if wanted else (1, 4)))
            step = 2000 * TICK_S if self._line == "encoder" else TOP_SPEED
            speeds.append(speed := speed + min(max(wanted - speed, -step), step))
        self._speeds = np.array(speeds or [TOP_SPEED] * len(self._times))
        self._places = np.concatenate([[0], np.cumsum(self._speeds[:-1]) * TICK_S])

    def _place(self, moment):
        return float(np.interp(moment, self._times, self._places))

    def _active(self, kind, moment):
        return any(own == kind and start <= moment < end for own, start, end in self._failures)

    def _one_run(self, db, began, until, is_cut):
        """The unit's clock starts at 0 in each run, as after a reboot."""
        unit = VirtualUnit(self._settings, False, replace(RECIPE, info=replace(RECIPE.info, width_mm=float(SIDE))))
        machine, writer, reports, ready_at = unit.machine, Writer(self.config), [], began + 0.3
        unit.outcomes = unit.events = reports
        writer.begin(db)

        def at(moment, action, *arguments):
            if began <= moment < until:
                unit.at(moment - began, action, *arguments)

        def record(before):
            kept = [
                each
                for each in reports
                if began + each.at < before and not self._active("lost reports", began + each.at)
            ]
            writer.write(db, [QueuedReport(each, 1e9 + began + each.at, str(began)) for each in kept], 1e9)
            reports.clear()

        def press(moment):
            record(math.inf)
            current = Rolls(self.config).current()
            name = None if current and self._random.random() < 0.3 else repr(moment)
            note = Note(STARTED if name else ENDED, repr(moment), RollChange(current.id if current else 0, name))
            machine.coverage.ask(note, unit.now)

        at(ready_at, unit.become_ready)
        for moment in self._presses:
            at(float(moment), press, float(moment))
        self._wire_sensor(at, machine, began, until)
        self._wire_failures(at, unit, ready_at, until)
        for number in range(math.ceil(ready_at * FPS + 0.01), int(until * FPS)):
            self._expose(unit, number, began)
        unit.run(until - began)
        if not is_cut:
            machine.finish()
            reports.extend(machine.reports)
        record(until - self._random.uniform(0, 1) if is_cut else math.inf)

    def _wire_sensor(self, at, machine, began, until):
        is_alive = np.ones(len(self._times), bool)
        for kind, start, end in self._failures:
            is_alive &= (kind != "sensor") | (self._times < start) | (self._times >= end)
        if self._line == "encoder":
            has_counted = np.diff(self._places // MM_PER_COUNT, prepend=0) > 0
            for moment in self._times[has_counted & is_alive].tolist():
                at(moment, machine.moved, moment - began, MM_PER_COUNT)
        elif self._line == "running":
            levels = (self._speeds > 0) & is_alive & (self._times >= began)
            for index in np.flatnonzero(np.diff(levels, prepend=False)):
                moment = float(self._times[index])
                at(moment, machine.input, "running", bool(levels[index]), moment - began)

    def _wire_failures(self, at, unit, ready_at, until):
        machine = unit.machine
        for kind, start, end in self._failures:
            if kind == "camera" and end > max(start, ready_at) + 1:
                at(max(start, ready_at) + 1, machine.report, Raised(_NO_CAMERA))
                at(end, machine.report, Cleared(ProblemKind.CAMERA))
            elif kind == "trial" and ready_at < start < until:
                at(start, machine.set_trial, True)
                at(end, machine.set_trial, False)
                self._trials.append((start + 0.01, min(end, until) - 0.01))
            elif kind == "recipe" and start > ready_at:
                at(start, machine.changeover.ask, 2)
                at(end, machine.changeover.ask, 1)
            at(end + 1, machine.reset)

    def _expose(self, unit, number, began):
        moment = number / FPS
        if self._active("camera", moment):
            return
        top, is_late, is_dark = (
            round(self._place(moment)),
            self._active("workers", moment),
            self._active("lamp", moment),
        )
        boxes = [
            (50, max(y - top, 0), 5, min(y + length - top, SIDE) - max(y - top, 0))
            for y, length in self._defects
            if top - length < y < top + SIDE
        ]

        def judge():
            if is_dark:
                return Verdict.unjudged(Reason.BLACK)
            self._seen[top : top + SIDE] |= not is_late
            self._judged[number] = not is_late
            return faulty(*boxes) if boxes else GOOD

        has_moved, shows_detail = top != round(self._place(moment - 1 / FPS)), not (self._is_plain or is_dark)
        movement = {"moved": has_moved and shows_detail, "still": shows_detail and not has_moved}
        unit.frame(moment - began, judge, work=0.3 if is_late else self._random.uniform(0.005, 0.09), **movement)
