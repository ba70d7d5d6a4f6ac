"""Between a recipe's camera settings and libcamera's controls and metadata, which share their names."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from edge.errors import PickglassError
from edge.recipe.manifest import CameraSettings

Metadata = dict[str, Any]

# Each setting's control, and the step to which a sensor or lens may round it.
_CONTROLS = {
    "exposure_us": ("ExposureTime", 40),
    "gain": ("AnalogueGain", 0.07),
    "colour_gains": ("ColourGains", 0.02),
    "lens_position": ("LensPosition", 0.1),
}
_TOLERANCE = 0.03
_SETTLING_FPS = 30  # settling takes a number of frames, which a slow line should not have to wait for
_DENOISE_OFF, _SHORT_EXPOSURES, _FOCUS_MANUAL, _FOCUS_CONTINUOUS, _FOCUS_SCANNING = 0, 1, 0, 2, 1


def within_limits(settings: CameraSettings, controls: Mapping[str, tuple[Any, Any, Any]]) -> CameraSettings:
    """Without what this camera has no control for, such as a fixed lens's position. A gain of 1 means its least."""
    held: dict[str, Any] = {}
    for field, name, value in _given(settings):
        if name in controls:
            least, most = float(np.min(controls[name][0])), float(np.max(controls[name][1])) or np.inf
            held[field] = value = max(value, round(least, 3)) if field == "gain" and value >= 1 else value
            if not _is_near(np.clip(value, least, most), value, _CONTROLS[field][1]):
                cause = f"the camera's {field} runs from {least:g} to {most:g}, so it cannot be {value}"
                raise PickglassError(cause, "capture and teach with a value in that range")
    return CameraSettings(**held)


def has_gaps(settings: CameraSettings, controls: Container[str]) -> bool:
    return any(name in controls and getattr(settings, field) is None for field, (name, _) in _CONTROLS.items())


def without_settling(given: CameraSettings) -> CameraSettings:
    """A triggered sensor has no spare frames to settle on, so what is not given gets a fixed value."""
    if given.exposure_us is None:
        raise PickglassError(
            "a triggered camera needs its exposure", "set camera.lock.exposure_us to the pulse's width"
        )
    gain, colour_gains, lens_position = given.gain or 1.0, given.colour_gains or (2.0, 2.0), given.lens_position or 0.0
    return CameraSettings(given.exposure_us, gain, colour_gains, lens_position, given.sensor_mode)


def at_start(given: CameraSettings, fps: float, triggered: bool) -> dict[str, Any]:
    """Denoising would smooth small defects away, sharpening would make some of noise, and long exposures smear."""
    return {
        **frame_rate(fps, fastest=None if triggered else max(fps, _SETTLING_FPS)),
        "NoiseReductionMode": _DENOISE_OFF,
        **({"Sharpness": 0.0} if given.sensor_mode else {}),
        "AeExposureMode": _SHORT_EXPOSURES,
        **holding(given),
        "AwbEnable": given.colour_gains is None,
        "AfMode": _FOCUS_CONTINUOUS if given.lens_position is None else _FOCUS_MANUAL,
    }


def frame_rate(fps: float, fastest: float | None = None) -> dict[str, Any]:
    return {"FrameDurationLimits": (round(1e6 / (fastest or fps)), round(1e6 / fps))}


def holding(settings: CameraSettings) -> dict[str, Any]:
    return {"AwbEnable": False, "AfMode": _FOCUS_MANUAL, **{name: value for _, name, value in _given(settings)}}


def completed(given: CameraSettings, seen: Sequence[Metadata], controls: Container[str]) -> CameraSettings:
    """`given`, filled in with the middle of what the camera chose for the frames seen."""
    chosen = {
        field: np.median(values, axis=0).round(3).tolist()
        for field, (name, _) in _CONTROLS.items()
        if name in controls and (values := [metadata[name] for metadata in seen if name in metadata])
    }
    if "exposure_us" in chosen:
        chosen["exposure_us"] = round(chosen["exposure_us"])
    chosen |= {field: value for field, _, value in _given(given)}
    return msgspec.convert(chosen | {"sensor_mode": given.sensor_mode}, CameraSettings)


def is_steady(seen: Sequence[Metadata]) -> bool:
    return all(
        metadata.get("AfState") != _FOCUS_SCANNING
        and all(_is_near(metadata.get(name, 0), seen[-1].get(name, 0), 0) for name, _ in _CONTROLS.values())
        for metadata in seen
    )


def strayed(locked: CameraSettings, metadata: Metadata) -> str | None:
    """How a frame's settings differ from the locked ones, if they do."""
    for field, name, value in _given(locked):
        if name in metadata and not _is_near(metadata[name], value, _CONTROLS[field][1]):
            return f"has {field} {np.round(metadata[name], 2)} in place of {value}"
    return None


def _given(settings: CameraSettings) -> list[tuple[str, str, Any]]:
    """The field, control and value of each setting that is not None."""
    values = ((field, name, getattr(settings, field)) for field, (name, _) in _CONTROLS.items())
    return [(field, name, value) for field, name, value in values if value is not None]


def _is_near(have: Any, want: Any, step: float) -> bool:
    return bool(np.all(np.abs(np.subtract(have, want)) <= step + _TOLERANCE * np.abs(want)))
