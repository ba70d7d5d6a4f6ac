"""Checks on the camera and its picture. They mean most with a good piece of the product in view."""

from collections.abc import Iterator
from contextlib import closing, suppress

import cv2
import msgspec
import numpy as np

from edge import picture
from edge.board.checks import Patient, Result
from edge.cameras import EndOfInput, open_camera
from edge.errors import PickglassError
from edge.images import Array, size_of, to_grey
from edge.inspector import Inspector
from edge.line.client import UnitClient
from edge.verdict import CannotJudge

_WAIT_S = 3.0
_DARK_BELOW = 40
_CLIPPED_ABOVE = 0.05
_SOFT_BELOW = 1.2


def camera(patient: Patient) -> Iterator[Result]:
    frame = _newest_frame(patient) if patient.status else _own_frame(patient)
    if frame is None:
        if not patient.config.camera_is_triggered:
            raise PickglassError("the camera sends no frames; switch off and reseat its cable at both ends")
        yield Result("warn", "the camera waits for its trigger; run doctor while the unit runs and parts go by")
        return
    size = size_of(frame)
    if patient.recipe and size != (taught := patient.recipe.manifest.view.size):
        raise PickglassError(
            f"frames are {size[0]}x{size[1]}, but the recipe's are {taught[0]}x{taught[1]}; teach on this camera's"
        )
    yield Result("ok", f"{patient.config.camera.kind} gives {size[0]}x{size[1]} frames")
    exposure = _exposure(frame, patient)
    yield exposure
    if exposure.level != "FAIL":
        yield _focus(frame, patient)


def _newest_frame(patient: Patient) -> Array | None:
    unit = UnitClient(patient.config)
    status = unit.status()
    for fault in status.faults:
        if fault.kind == "camera":
            raise PickglassError(f"{fault.cause}; {fault.cure}")
    return unit.frame(status.newest_frame) if status.newest_frame else None


def _own_frame(patient: Patient) -> Array | None:
    settings = patient.config.camera
    if patient.recipe:
        manifest = patient.recipe.manifest
        lock = manifest.camera or settings.lock
        settings = msgspec.structs.replace(settings, size=manifest.view.size, colour=manifest.view.colour, lock=lock)
    with closing(open_camera(settings, triggered=patient.config.camera_is_triggered)) as source, suppress(EndOfInput):
        frame = source.read(_WAIT_S)
        if frame and frame.pixels is not None:
            return np.array(frame.pixels)
    return None


def _exposure(frame: Array, patient: Patient) -> Result:
    level = picture.brightness(frame)
    if patient.recipe:
        taught = patient.recipe.manifest.picture.brightness
        text = f"exposure gives grey level {level:.0f}, against {taught:.0f} at teaching"
        if abs(level - taught) > patient.config.line.max_light_drift * taught:
            return Result("FAIL", f"{text}; put the product in view, and set lamp and aperture as they were")
        return Result("ok", text)
    clipped = float(np.mean(picture.sample(frame) >= 254))
    text = f"exposure gives grey level {level:.0f}, with {clipped:.0%} of the picture at full white"
    if level < _DARK_BELOW:
        return Result("FAIL", f"{text}; take off the lens cap, add light or open the aperture")
    if clipped > _CLIPPED_ABOVE:
        return Result("FAIL", f"{text}; shorten camera.lock.exposure_us, or move the glare out of view")
    return Result("ok", text)


def _focus(frame: Array, patient: Patient) -> Result:
    cure = "turn the focus ring until this figure peaks, or shorten the exposure if the line moves"
    if patient.recipe is None:
        # More blur costs a soft picture little. The slight blur on both sides keeps the sensor's noise out of it.
        slight, strong = (picture.sharpness(cv2.GaussianBlur(to_grey(frame), (0, 0), sigma)) for sigma in (1, 2))
        sharpness = slight / (strong + 1e-9)
        text = f"focus gives sharpness {sharpness:.2f}"
        return Result("warn", f"{text}, which is soft; {cure}") if sharpness < _SOFT_BELOW else Result("ok", text)
    try:
        sharpness = picture.sharpness(Inspector(patient.recipe).prepare(frame).grey)
    except CannotJudge as problem:
        return Result("warn", f"focus cannot be judged ({problem.reason}); put the product in view")
    taught = patient.recipe.manifest.picture.sharpness
    text = f"focus gives sharpness {sharpness:.2f}, against {taught:.2f} at teaching"
    if sharpness < 0.85 * taught:
        return Result("FAIL" if sharpness < picture.BLURRED_BELOW * taught else "warn", f"{text}; {cure}")
    return Result("ok", text)
