"""A simulated plant around the real line logic and a real recipe, on the virtual clock.

The plant knows the truth: where the material is, what is wrong with it, and what has failed. Of the unit it reads
nothing but the pins. The line never waits for READY, which is the worst that a PLC can do.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from edge.errors import PickglassError
from edge.inspection.image_quality import brightness
from edge.inspection.inspector import Inspector
from edge.line.messages import RecipeInfo
from edge.runtime.frame_changes import FrameChanges, Movement
from edge.runtime.frame_shift import ShiftMeter
from edge.runtime.ipc import WebView
from edge.runtime.worker import describe
from tests.edge.line.virtual import VirtualUnit

TICK_S = 0.002
MISSING_RECIPE = 9
ACCELERATION_MM_S2 = 2000
WRONG_SPEEDS = (2, 0.6, 1.1, 3, 0.9, 1.35)  # times what the unit is told
_LEAVE_THE_PICTURE = ("speed", "stain", "recipe", "workers")
_MOVEMENTS = {}
SETTINGS = {
    "budget_ms": 150,
    "workers": 3,
    "signals": {"ready": 27},
    "line_stop": {"pin": 16, "rejects": 5, "within": 20},
}


class Failure(NamedTuple):
    """`draw` is a random number from 0 to 1 that sets the details."""

    kind: str
    start: float
    end: float
    draw: float


@dataclass
class PlantScore:
    """In mm of web, or in parts. `escaped` has an entry for each bad or unseen thing that met an open gate."""

    amount: float = 0.0
    planted: int = 0
    good: float = 0.0
    good_passed: float = 0.0
    failures: Counter = field(default_factory=Counter)
    escaped: list = field(default_factory=list)

    def __add__(self, other):
        return PlantScore(*(mine + vars(other)[name] for name, mine in vars(self).items()))


class Plant:
    def __init__(self, settings, recipe, seed, seconds, kinds):
        self.random, self.seconds = np.random.default_rng(seed), seconds
        self.unit = unit = VirtualUnit(SETTINGS | settings, ready=False)
        unit.recipe = describe(recipe.manifest, RecipeInfo("one", 1, recipe.digest, 1, 1.0, 5.0), unit.config)
        unit.become_ready()
        self.inspector, self._last_moved = Inspector(recipe), None
        line = unit.config.line
        self._meter = ShiftMeter(WebView(recipe.manifest.view.region, line.travel)) if line.kind == "web" else None
        self.failures, self._blocked = self._draw_failures(kinds), []
        for failure in self.failures:
            unit.at(failure.end + self.random.uniform(0.5, 2), unit.machine.reset)
        self._ask_for_recipes()

    def drive(self, top_speed, ramps, excess=1.0):
        """Sets `times` and `places`: the line runs at changing speeds, and stops now and then.

        It runs `excess` times as far as its sensors say, and further or less during a failure of the speed.
        """
        self.times = np.arange(0, self.seconds, TICK_S)
        speeds, speed, wanted, until = [], top_speed, top_speed, 5.0
        most = ACCELERATION_MM_S2 * TICK_S
        for moment in self.times.tolist():
            if moment > until:
                stops = wanted and self.random.random() < 0.4
                wanted = 0 if stops else top_speed * (self.random.uniform(0.5, 1) if ramps else 1)
                until = moment + self.random.uniform(*((2, 4) if stops else (5, 20)))
            speed = speed + min(max(wanted - speed, -most), most) if ramps else wanted
            speeds.append(speed)
        factors = np.full(len(speeds), excess)
        for failure in self.failures:
            if failure.kind == "speed":
                change = WRONG_SPEEDS[int(failure.draw * len(WRONG_SPEEDS))] - 1
                ramp_s = abs(change) * top_speed / ACCELERATION_MM_S2
                inside_s = np.minimum(self.times - failure.start, failure.end - self.times)
                factors += change * np.clip(inside_s / ramp_s, 0, 1)
        self.speeds = factors * speeds
        self.places, self._counted = (np.append(0, np.cumsum(each[:-1]) * TICK_S) for each in (self.speeds, speeds))

    def place(self, moment):
        return np.interp(moment, self.times, self.places)

    def moment(self, place):
        """When the line first gets there."""
        index = np.clip(np.searchsorted(self.places, place), 1, len(self.places) - 1)
        return self.times[index] - (self.places[index] - place) / np.maximum(self.speeds[index - 1], 1e-9)

    def wire_encoder(self, mm_per_count):
        counts = np.arange(mm_per_count, self._counted[-1], mm_per_count)
        moments = self.moment(np.interp(counts, self._counted, self.places))
        for moment in moments[~self._failed("encoder", moments)].tolist():
            self.unit.at(moment, self.unit.machine.moved, moment, mm_per_count)

    def wire_running(self):
        levels = (self.speeds > 0) & ~self._failed("running", self.times)
        for index in np.flatnonzero(np.diff(levels, prepend=False)):
            moment = float(self.times[index])
            self.unit.at(moment, self.unit.machine.input, "running", bool(levels[index]), moment)

    def active(self, kind, moment):
        return next((each for each in self.failures if each.kind == kind and each.start <= moment < each.end), None)

    def spoil(self, picture, moment, belt):
        """The picture through a failing lamp or lens, and which of its rows still show the material."""
        clear = np.ones(len(picture), bool)
        if lamp := self.active("lamp", moment):
            picture, clear = picture * (0.3, 0.2, 0.02)[int(lamp.draw * 3)], ~clear
        if lens := self.active("lens", moment):
            shares = ((0, 1), (0, 0.8), (0.4, 0.6), (0.5, 1), (0, 0.25))[int(lens.draw * 10) // 2]
            rows = slice(*(round(share * len(picture)) for share in shares))
            picture, clear[rows] = picture.copy(), False
            picture[rows] = belt if int(lens.draw * 10) % 2 else 12
        return picture, clear

    def expose(self, moment, frame, judge, key=None):
        """Returns whether the right recipe had the frame in time. A picture that comes again and again has a `key`."""
        if self.active("camera", moment):
            return False
        work = self.random.uniform(0.005, 0.13) if not self.active("workers", moment) else 0.3
        movement = self._movement(frame, key)._asdict()
        shifts = self._meter and self._meter.measure(frame)
        self.unit.frame(moment, judge, work=work, brightness=brightness(frame), shifts=shifts, **movement)
        self.unit.run(moment + 0.006)
        return work < 0.15 and not any(start < moment < end - 0.01 for start, end in self._blocked)

    def _movement(self, frame, key):
        """It depends only on this frame and the last that moved, so it is worked out once for each pair of keys."""
        if self._last_moved is None:
            self._last_moved = frame, key
            return Movement()
        earlier, earlier_key = self._last_moved
        movement = _MOVEMENTS.get((earlier_key, key))
        if movement is None:
            changes = FrameChanges()
            movement = [changes.movement(each) for each in (earlier, frame)][-1]
            if key and earlier_key:
                _MOVEMENTS[earlier_key, key] = movement
        if movement.moved:
            self._last_moved = frame, key
        return movement

    def open_times(self, gate):
        return np.array([*self.unit.edges[gate], self.unit.now][: (len(self.unit.edges[gate]) + 1) // 2 * 2]).reshape(
            -1, 2
        )

    def _failed(self, kind, moments):
        failed = np.zeros(len(moments), bool)
        for failure in self.failures:
            failed |= (failure.kind == kind) & (failure.start <= moments) & (moments < failure.end)
        return failed

    def _draw_failures(self, kinds):
        """A cover stays for a few frames: for one frame, one of the belt's colour is a gap.

        They may overlap, except that nothing can show a wrong speed while picture or sensor is lost.
        """
        failures, moment = [], 2.0
        while kinds and (moment := moment + self.random.exponential(5)) < self.seconds - 6:
            kind = str(self.random.choice(kinds))
            seconds = math.exp(self.random.uniform(math.log(0.6 if kind == "lens" else 0.05), math.log(4)))
            failures.append(Failure(kind, moment, moment + seconds, self.random.random()))
        blind = [(each.start - 0.5, each.end + 0.5) for each in failures if each.kind not in _LEAVE_THE_PICTURE]
        return [
            each
            for each in failures
            if each.kind != "speed" or not any(start < each.end and each.start < end for start, end in blind)
        ]

    def _ask_for_recipes(self):
        """Each request is for the other recipe. Half of them first name one that is missing."""
        unit, changeover, number, free_at = self.unit, self.unit.machine.changeover, 1, 0.0
        for failure in self.failures:
            if failure.kind == "recipe" and failure.start > free_at:
                number, free_at = 3 - number, failure.end + 1
                if failure.draw < 0.5:
                    unit.at(failure.start, changeover.ask, MISSING_RECIPE)
                    unit.at(failure.start + 0.02, changeover.refuse, MISSING_RECIPE, PickglassError("it is missing"))
                unit.at(failure.end if failure.draw < 0.5 else failure.start, changeover.ask, number)
                unit.at(free_at, unit.machine.use, replace(unit.recipe, info=replace(unit.recipe.info, number=number)))
                self._blocked.append((failure.start, free_at))


def photograph(picture, random):
    """With a sensor's noise."""
    noise = random.integers(-2, 3, picture.shape[:2], np.int8)
    return np.clip(picture + (noise if picture.ndim == 2 else noise[..., None]), 0, 255).astype(np.uint8)
