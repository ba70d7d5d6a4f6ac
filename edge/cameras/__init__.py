"""Where frames come from: a Pi camera, a USB camera, a video file, a folder, or a generated web."""

from functools import partial

from edge.cameras.camera import Camera, EndOfInput, Frame
from edge.cameras.pi import PiCamera
from edge.cameras.replay import Replay, folder_pictures, video_pictures
from edge.cameras.simulated import SimulatedCamera
from edge.cameras.usb import UsbCamera
from edge.config.schema import CameraConfig

__all__ = ["Camera", "EndOfInput", "Frame", "open_camera"]


def open_camera(config: CameraConfig, *, triggered: bool = False) -> Camera:
    """A real camera comes back streaming and locked, which takes a few seconds if it has to settle first.

    If `triggered`, a real camera exposes on its external trigger, and the others give their next picture at once.
    """
    match config.kind:
        case "picamera2":
            return PiCamera(config, triggered)
        case "usb":
            return UsbCamera(config, triggered)
        case "video":
            return Replay(video_pictures, config, triggered)
        case "folder":
            return Replay(partial(folder_pictures, bits=config.bits), config, triggered)
        case "simulated":
            return SimulatedCamera(config, triggered)
