"""Checks on the camera and its picture. They mean most with a good piece of the product in view."""

from collections.abc import Iterator
from contextlib import closing, suppress

import cv2
import msgspec
import numpy as np

from edge.board.checks import CheckResult, Installation
from edge.cameras import Camera, EndOfInput, open_camera
from edge.errors import PickglassError
from edge.images import Array, size_of, to_grey
from edge.inspection import image_quality
from edge.inspection.inspector import Inspector
from edge.inspection.verdict import CannotJudge
from edge.line.problems import ProblemKind
from edge.runtime.client import UnitClient

_WAIT_S = 3.0
_DARK_BELOW = 40
_CLIPPED_ABOVE = 0.05
_SOFT_BELOW = 1.2


def camera(installation: Installation) -> Iterator[CheckResult]:
    frame = _newest_frame(installation) if installation.status else _own_frame(installation)
    if frame is None:
        if not installation.config.camera_is_triggered:
            raise PickglassError("the camera sends no frames", "switch off, and check its cable at both ends")
        yield CheckResult("warn", "the camera waits for its trigger", "run doctor while the unit runs and parts go by")
        return
    size = size_of(frame)
    if installation.recipe and size != (taught := installation.recipe.manifest.view.size):
        raise PickglassError(
            f"frames are {size[0]}x{size[1]}, but the recipe's are {taught[0]}x{taught[1]}", "teach from this camera"
        )
    yield CheckResult("ok", f"{installation.config.camera.kind} gives {size[0]}x{size[1]} frames")
    exposure = _exposure(frame, installation)
    yield exposure
    if exposure.level != "FAIL":
        yield _focus(frame, installation)


def _newest_frame(installation: Installation) -> Array | None:
    unit = UnitClient(installation.config)
    status = unit.status()
    for fault in status.faults:
        if fault.kind is ProblemKind.CAMERA:
            raise PickglassError(fault.cause, fault.cure)
    return unit.frame(status.newest_frame) if status.newest_frame else None


def open_as_the_unit_does(installation: Installation) -> Camera:
    settings = installation.config.camera
    if installation.recipe:
        manifest = installation.recipe.manifest
        lock = manifest.camera.as_recorded() if manifest.camera else settings.lock
        settings = msgspec.structs.replace(settings, size=manifest.view.size, colour=manifest.view.colour, lock=lock)
    return open_camera(settings, triggered=installation.config.camera_is_triggered)


def _own_frame(installation: Installation) -> Array | None:
    with closing(open_as_the_unit_does(installation)) as source, suppress(EndOfInput):
        frame = source.read(_WAIT_S)
        if frame and frame.pixels is not None:
            return np.array(frame.pixels)
    return None


def _exposure(frame: Array, installation: Installation) -> CheckResult:
    level = image_quality.brightness(frame)
    if installation.recipe:
        taught = installation.recipe.manifest.picture.brightness
        text = f"exposure gives grey level {level:.0f}, against {taught:.0f} at teaching"
        if abs(level - taught) > installation.config.line.max_light_drift * taught:
            return CheckResult("FAIL", text, "put the product in view, and set lamp and aperture as they were")
        return CheckResult("ok", text)
    clipped = float(np.mean(image_quality.sample(frame) >= 254))
    text = f"exposure gives grey level {level:.0f}, with {clipped:.0%} of the picture at full white"
    if level < _DARK_BELOW:
        return CheckResult("FAIL", text, "take off the lens cap, add light or open the aperture")
    if clipped > _CLIPPED_ABOVE:
        return CheckResult("FAIL", text, "shorten camera.lock.exposure_us, or move the glare out of view")
    return CheckResult("ok", text)


def _focus(frame: Array, installation: Installation) -> CheckResult:
    cure = "turn the focus ring until this figure peaks, or shorten the exposure if the line moves"
    if installation.recipe is None:
        # More blur costs a soft picture little. The slight blur on both sides keeps the sensor's noise out of it.
        slight, strong = (image_quality.sharpness(cv2.GaussianBlur(to_grey(frame), (0, 0), sigma)) for sigma in (1, 2))
        sharpness = slight / (strong + 1e-9)
        text = f"focus gives sharpness {sharpness:.2f}"
        return (
            CheckResult("warn", f"{text}, which is soft", cure) if sharpness < _SOFT_BELOW else CheckResult("ok", text)
        )
    try:
        sharpness = image_quality.sharpness(Inspector(installation.recipe).prepare(frame).grey)
    except CannotJudge as problem:
        return CheckResult("warn", f"focus cannot be judged ({problem.reason})", "put the product in view")
    taught = installation.recipe.manifest.picture.sharpness
    text = f"focus gives sharpness {sharpness:.2f}, against {taught:.2f} at teaching"
    if sharpness < 0.85 * taught:
        return CheckResult("FAIL" if sharpness < image_quality.BLURRED_BELOW * taught else "warn", text, cure)
    return CheckResult("ok", text)
