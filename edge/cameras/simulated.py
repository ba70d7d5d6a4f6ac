"""A camera above the generated web."""

import time
from dataclasses import replace
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from edge.cameras.camera import EndOfInput, Frame, wait_until
from edge.cameras.flaws import PlantedFlaw
from edge.cameras.weave import Weave
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.images import Array, to_colour
from edge.recipe.manifest import CameraSettings, Record

_SIDES_PX = range(64, 4609)
_BUFFERED_S = 0.5


class SimulatedWeb(Record, frozen=True):
    """[camera.scene] of unit.toml. The web moves `step_px` a frame: by default, three quarters of the height."""

    seed: Annotated[int, Meta(ge=0)] = 0
    travel: Literal["down", "up"] = "down"
    step_px: Annotated[float, Meta(ge=0, le=1e6)] | None = None
    flaw_every_px: Annotated[int, Meta(ge=100, le=10**9)] | None = None
    frames: Annotated[int, Meta(ge=1)] | None = None


class SimulatedCamera:
    """The web does not wait for a slow reader: frames keep their times, and those left too long are dropped."""

    locked: CameraSettings | None = None

    def __init__(self, config: CameraConfig, triggered: bool = False) -> None:
        try:
            self._web = web = msgspec.convert(config.scene, SimulatedWeb)
        except msgspec.ValidationError as error:
            keys = ", ".join(SimulatedWeb.__struct_fields__)
            raise PickglassError(f"[camera.scene] is wrong ({error})", f"it takes {keys}") from error
        size = config.size or (640, 480)
        if any(side not in _SIDES_PX for side in size):
            raise PickglassError(
                f"a simulated frame's sides are {_SIDES_PX[0]} to {_SIDES_PX[-1]}", "change camera.size"
            )
        self._weave = Weave(size, web.seed, web.flaw_every_px)
        self._step = (0.75 * size[1] if web.step_px is None else web.step_px) * (1 if web.travel == "up" else -1)
        self._config, self._triggered = config, triggered
        self._number = 0
        self._started: float | None = None

    def read(self, timeout: float) -> Frame | None:
        exposed_at, number = time.monotonic(), self._number
        if not self._triggered:
            self._started = self._started or exposed_at
            number = max(number, int((exposed_at - self._started - _BUFFERED_S) * self._config.fps))
            exposed_at = self._started + number / self._config.fps
        if self._web.frames is not None and number >= self._web.frames:
            raise EndOfInput
        if not wait_until(exposed_at, timeout):
            return None
        dropped, self._number = number - self._number, number + 1
        return Frame(self.picture(number), exposed_at, dropped, str(number))

    def close(self) -> None:
        pass

    def picture(self, number: int) -> Array:
        pixels = self._weave.frame(self._top(number), exposure=number)
        return to_colour(pixels) if self._config.colour else pixels

    def flaws(self, number: int) -> dict[PlantedFlaw, PlantedFlaw]:
        """Each planted flaw that a frame shows, and its box in that frame's pixels."""
        top = self._top(number)
        return {flaw: replace(flaw, y=flaw.y - top) for flaw in self._weave.flaws(top, top + self._weave.size[1])}

    def _top(self, number: int) -> int:
        return round(number * self._step)
