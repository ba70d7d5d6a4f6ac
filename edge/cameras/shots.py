"""Picks teaching frames from a camera as the unit would: one per part, or spaced in time."""

import itertools
import math
import queue
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress

from edge.cameras.camera import Camera, EndOfInput, Frame, wait_until
from edge.config import Config, TriggerConfig
from edge.errors import PickglassError
from edge.line.pins import Pins

_MISSES_ALLOWED = 5  # a triggered sensor spends its first pulses on starting up

Edges = queue.SimpleQueue[tuple[str, bool, float]]


def shots(camera: Camera, config: Config, every_s: float) -> Generator[Frame, None, None]:
    """Until the input ends. A part that goes by while the caller is busy is skipped, never caught late."""
    fires_sensor = config.signals.camera_trigger is not None
    with ExitStack() as stack, suppress(EndOfInput):
        if config.camera_is_triggered and not fires_sensor:  # every frame is a part already
            while True:
                if frame := camera.read(1):
                    yield frame
        edges = Edges()
        if fires_sensor or config.trigger.source == "pin":
            pins = stack.enter_context(Pins(config, lambda name, level, at: edges.put((name, level, at))))
        misses = 0
        for moment in _moments(config.trigger, edges, every_s):
            if fires_sensor:
                _fire(pins, config, moment)
            if frame := _first_frame(camera, config, moment):
                misses = 0
                yield frame
            elif (misses := misses + 1) > _MISSES_ALLOWED:
                raise PickglassError("the camera sends no frames; check its cable and the wiring of its trigger")


def _moments(trigger: TriggerConfig, edges: Edges, every_s: float) -> Iterator[float]:
    if trigger.source == "pin":
        return _from_pin(trigger, edges)
    if trigger.source == "software":
        print("Press Enter for each part.", file=sys.stderr)
        return (time.monotonic() + trigger.delay_ms / 1e3 for _ in sys.stdin)
    return (time.monotonic() + (every_s if number else 0) for number in itertools.count())


def _from_pin(trigger: TriggerConfig, edges: Edges) -> Iterator[float]:
    last_edge = -math.inf
    while True:
        listening_since = time.monotonic()
        while True:
            name, level, at = edges.get()
            if name == "trigger":
                quiet_s, last_edge, moment = at - last_edge, at, at + trigger.delay_ms / 1e3
                is_part = level == (trigger.edge == "rising") and quiet_s >= trigger.debounce_ms / 1e3
                if is_part and moment >= listening_since:
                    break
        yield moment


def _fire(pins: Pins, config: Config, moment: float) -> None:
    wait_until(moment, math.inf)
    pins.set("camera trigger", True)
    time.sleep(config.signals.pulse_ms / 1e3)
    pins.set("camera trigger", False)


def _first_frame(camera: Camera, config: Config, moment: float) -> Frame | None:
    """A streaming camera's first exposure from `moment` on, or a triggered camera's answer."""
    while frame := camera.read(config.camera.timeout_ms / 1e3 + 1 / config.camera.fps):
        if config.camera_is_triggered or frame.exposed_at >= moment:
            break
    return frame
