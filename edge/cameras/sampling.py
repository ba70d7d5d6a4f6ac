"""Picks teaching frames from a camera as the unit would: one per part, or spaced in time."""

import itertools
import math
import queue
import sys
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress

from edge.cameras.camera import Camera, EndOfInput, Frame, wait_until
from edge.config.schema import STARTING_PULSES, Config
from edge.errors import PickglassError
from edge.gpio.pins import Pins
from edge.line.inputs import TriggerInput
from edge.runtime.frame_changes import FrameChanges

_PAUSE_S = 0.25

Edges = queue.SimpleQueue[tuple[str, bool, float]]


def shots(camera: Camera, config: Config, every_s: float | None = None) -> Generator[Frame, None, None]:
    """Until the input ends. With no parts to wait for, `every_s` apart, or else whenever the picture has moved.

    A part that goes by while the caller is busy is skipped, never caught late.
    """
    source, fires_sensor, edges = config.trigger.source, config.signals.camera_trigger is not None, Edges()
    with ExitStack() as stack, suppress(EndOfInput):
        if config.camera_is_triggered and not (fires_sensor or config.camera_is_on_demand):
            while True:  # the trigger is wired straight to the sensor, so every frame is a part
                if frame := camera.read(1):
                    yield frame
        pins = None
        if fires_sensor or source == "pin":
            pins = stack.enter_context(Pins(config, lambda name, level, at: edges.put((name, level, at))))
        frames = _frames_at(_moments(config, edges, every_s), camera, config, pins if fires_sensor else None)
        yield from frames if source in ("pin", "software") or every_s is not None else _moving(frames)


def _moments(config: Config, edges: Edges, every_s: float | None) -> Iterator[float]:
    if config.trigger.source == "pin":
        return _from_pin(config, edges)
    if config.trigger.source == "software":
        print("Press Enter for each part.", file=sys.stderr)
        return (time.monotonic() + config.trigger.delay_ms / 1e3 for _ in sys.stdin)
    pause_s = _PAUSE_S if every_s is None else every_s
    return (time.monotonic() + (pause_s if number else 0) for number in itertools.count())


def _from_pin(config: Config, edges: Edges) -> Iterator[float]:
    trigger, free_since = TriggerInput(config), time.monotonic()
    while True:
        name, level, at = edges.get()
        moment = at + config.trigger.delay_ms / 1e3
        if name == "trigger" and trigger.fires(level, at) and moment >= free_since:
            yield moment
            free_since = time.monotonic()


def _frames_at(moments: Iterator[float], camera: Camera, config: Config, pins: Pins | None) -> Iterator[Frame]:
    """A streaming camera's first exposure from each moment on, or a triggered camera's answer to `pins`."""
    misses = 0
    for moment in moments:
        if pins:
            exposure_us = camera.locked.exposure_us if camera.locked else None
            _fire(pins, moment, exposure_us / 1e6 if exposure_us else config.signals.pulse_ms / 1e3)
        while frame := camera.read(config.camera.timeout_ms / 1e3 + 1 / config.camera.fps):
            if config.camera_is_triggered or frame.exposed_at >= moment:
                yield frame
                break
        misses = 0 if frame else misses + 1
        if misses > STARTING_PULSES:
            raise PickglassError("the camera sends no frames", "check its cable and the wiring of its trigger")


def _fire(pins: Pins, moment: float, width_s: float) -> None:
    wait_until(moment, math.inf)
    until = time.monotonic() + width_s
    pins.set("camera trigger", True)
    while time.monotonic() < until:  # the pulse's width is the exposure, and a sleep would overshoot
        pass
    pins.set("camera trigger", False)


def _moving(frames: Iterator[Frame]) -> Iterator[Frame]:
    """Copies of one still picture would teach a limit so tight that all other material is rejected."""
    changes, has_told = FrameChanges(), False
    for number, frame in enumerate(frames):
        if frame.pixels is None or changes.movement(frame.pixels).moved or not number:
            yield frame
        elif not has_told:
            print("Waiting for the picture to move. For material with no texture, use --every-ms.", file=sys.stderr)
            has_told = True
