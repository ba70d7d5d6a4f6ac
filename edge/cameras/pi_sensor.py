"""What picamera2 would choose for a good photograph, chosen for inspection: the sensor's mode, and its tuning."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from edge.cameras.camera import FRAME_RATE_SLACK
from edge.errors import PickglassError

Mode = tuple[int, int, int]

# These two follow the picture, so a stain would change how all the rest of the frame looks.
_ADAPTIVE_OFF = {"rpi.contrast": {"ce_enable": 0}, "rpi.alsc": {"n_iter": 0}}


def is_pi_sensor(camera: Any) -> bool:
    """picamera2 also opens webcams, which have neither modes nor tuning."""
    return "ColorFilterArrangement" in camera.camera_properties


def fixed_tuning(library: Any, device: int) -> dict[str, Any] | None:
    """libcamera reads the tuning as it starts, so the camera is opened once just to learn its name."""
    with closing(library.Picamera2(device)) as camera:
        if not is_pi_sensor(camera):
            return None
        name = camera.camera_properties["Model"] + ("_mono" if camera.is_mono() else "")
    try:
        tuning: dict[str, Any] = library.Picamera2.load_tuning_file(f"{name}.json")
    except RuntimeError as error:
        cure = 'install libcamera-ipa, or set camera.lock.sensor_mode = "stock"'
        raise PickglassError(f"libcamera's tuning file {name}.json is not in its usual place", cure) from error
    for algorithms in tuning.get("algorithms", [tuning]):
        for algorithm in algorithms.keys() & _ADAPTIVE_OFF.keys():
            algorithms[algorithm] |= _ADAPTIVE_OFF[algorithm]
    return tuning


def widest_mode(modes: Sequence[dict[str, Any]], size: tuple[int, int], fps: float) -> Mode:
    """The smallest that shows all that a picture of this shape can. picamera2 would take one that crops the view."""

    def seen(mode: dict[str, Any]) -> float:
        return _fitting(size, mode["crop_limits"][2:])

    def rank(mode: dict[str, Any]) -> tuple[bool, bool, int, int]:
        is_coarse, is_slow = _fitting(size, mode["size"]) < 0.99, mode["fps"] < FRAME_RATE_SLACK * fps
        return is_coarse, is_slow, mode["size"][0] * mode["size"][1], -mode["bit_depth"]

    best = min((mode for mode in modes if seen(mode) >= 0.99 * max(map(seen, modes))), key=rank)
    if best["fps"] < FRAME_RATE_SLACK * fps:
        cure = "lower camera.fps or camera.size"
        if faster := [str(list(_named(mode))) for mode in modes if mode["fps"] >= FRAME_RATE_SLACK * fps]:
            cure += f", or for less view or detail set camera.lock.sensor_mode to {' or '.join(faster)}"
        raise PickglassError(f"the sensor gives only {best['fps']:.1f} frames a second of its whole view", cure)
    return _named(best)


def describe_modes(modes: Sequence[dict[str, Any]]) -> list[str]:
    return [
        f"{list(_named(mode))}: {mode['fps']:g} frames a second, of the sensor's area {mode['crop_limits']}"
        for mode in modes
    ]


def _fitting(size: tuple[int, int], area: Sequence[int]) -> float:
    """How many times a picture fits across the area, keeping its shape."""
    return min(area[0] / size[0], area[1] / size[1])


def _named(mode: dict[str, Any]) -> Mode:
    return mode["size"][0], mode["size"][1], mode["bit_depth"]
