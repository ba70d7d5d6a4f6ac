"""What every source of frames offers, and what sources share in keeping time."""

import time
from dataclasses import dataclass
from typing import Protocol

from edge.errors import PickglassError
from edge.images import Array
from edge.recipe.manifest import CameraSettings

FRAME_RATE_SLACK = 0.95


@dataclass(frozen=True)
class Frame:
    """`pixels` is None for a file that cannot be read. `exposed_at` is the start of exposure, on time.monotonic().

    `dropped` counts the frames lost since the one before. `source` is a file's name or a frame's number.
    """

    pixels: Array | None
    exposed_at: float
    dropped: int = 0
    source: str | None = None


class EndOfInput(Exception):
    """A folder, a video or a simulated roll has no more frames."""


class Camera(Protocol):
    """A camera that will not open, or is lost, raises PickglassError. It never retries: the unit restarts it."""

    @property
    def locked(self) -> CameraSettings | None:
        """What a real camera is held to."""

    def read(self, timeout: float) -> Frame | None:
        """The next frame, or None if none comes within `timeout` seconds."""

    def close(self) -> None: ...


def wait_until(moment: float, timeout: float) -> bool:
    """False if the timeout ran out first."""
    remaining = moment - time.monotonic()
    if remaining > 0:
        time.sleep(max(min(remaining, timeout), 0))
    return remaining <= max(timeout, 0)


def check_frame_rate(fps: float, wanted: float) -> None:
    """Drivers give what they can without a word, and the unit has planned on what it asked for."""
    if fps < FRAME_RATE_SLACK * wanted:
        raise PickglassError(f"the camera gives only {fps:.1f} frames a second at this size", "lower camera.fps")


def frames_missed(previous: float | None, now: float, period: float) -> int:
    """Drivers drop frames without a word, so only the gap between two timestamps tells."""
    return 0 if previous is None else max(round((now - previous) / period) - 1, 0)
