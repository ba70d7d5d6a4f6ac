"""A folder of images or a video file, played as a camera. No picture is ever skipped."""

import itertools
import time
from collections.abc import Callable, Generator
from pathlib import Path

import cv2

from edge.cameras.camera import EndOfInput, Frame, wait_until
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.images import Array, list_images, read_frame
from edge.recipe.manifest import CameraSettings

Pictures = Generator[tuple[Array | None, str], None, None]


class Replay:
    locked: CameraSettings | None = None

    def __init__(self, pictures: Callable[[Path], Pictures], config: CameraConfig, triggered: bool) -> None:
        if config.path is None or not config.path.exists():
            raise PickglassError(f"the camera's {config.kind} {config.path} does not exist", "correct camera.path")
        self._pictures = _rounds(pictures, config.path, config.loop)
        self._next: tuple[Array | None, str] | None = next(self._pictures)
        self._period = 0 if triggered else 1 / config.fps
        self._due = 0.0

    def read(self, timeout: float) -> Frame | None:
        self._next = self._next or next(self._pictures, None)  # decoded ahead, so that it arrives on time
        if self._next is None:
            raise EndOfInput
        now = time.monotonic()
        if now - self._due >= self._period / 2:  # fallen behind: start afresh, as catching up would crowd the frames
            self._due = now
        if not wait_until(self._due, timeout):
            return None
        (pixels, name), self._next = self._next, None
        frame = Frame(pixels, self._due, source=name)
        self._due += self._period
        return frame

    def close(self) -> None:
        self._pictures.close()


def folder_pictures(folder: Path, bits: int | None) -> Pictures:
    """In the order that `inspect` takes them, named from the folder down."""
    paths = list_images(folder, deep=True)
    if not paths:
        raise PickglassError(f"{folder} holds no images", "set camera.path to a folder of frames")
    for path in paths:
        try:
            pixels = read_frame(path, bits)
        except PickglassError:
            pixels = None
        yield pixels, str(path.relative_to(folder))


def video_pictures(path: Path) -> Pictures:
    video = cv2.VideoCapture(str(path.absolute()))
    try:
        for number in itertools.count():
            found, pixels = video.read()
            if not found and not number:
                raise PickglassError(f"cannot play {path}: it is damaged or not a video", "correct camera.path")
            if not found:
                return
            yield pixels, str(number)
    finally:
        video.release()


def _rounds(pictures: Callable[[Path], Pictures], path: Path, loop: bool) -> Pictures:
    yield from pictures(path)
    while loop:
        yield from pictures(path)
