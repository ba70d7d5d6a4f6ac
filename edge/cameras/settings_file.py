"""camera.json: what the camera was locked to, kept beside the frames that it took."""

from pathlib import Path

import msgspec

from edge.errors import PickglassError
from edge.files import write_whole
from edge.recipe.manifest import CameraSettings

CAMERA_FILE = "camera.json"


def read_settings(path: Path) -> CameraSettings:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=CameraSettings)
    except (msgspec.MsgspecError, ValueError, OSError) as error:
        raise PickglassError(f"cannot read {path} ({error})", "capture again or remove it") from error


def write_settings(path: Path, settings: CameraSettings) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(settings)) + b"\n")
