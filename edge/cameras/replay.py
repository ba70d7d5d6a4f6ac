"""A folder of images or a video file, played as a camera. No picture is ever skipped."""

import time
from collections.abc import Callable, Generator
from pathlib import Path

from edge.cameras.camera import EndOfInput, Frame, wait_until
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.images import Array
from edge.recipe.manifest import CameraSettings
from edge.sources import list_sources, read_all, whole_video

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
    paths = list_sources(folder)
    if not paths:
        raise PickglassError(f"{folder} holds no images or videos", "set camera.path to a folder of frames")
    for file in paths:  # one by one, as decoding a batch would hold up the frame that is due
        for path, pixels in read_all([file], bits):
            name = path.relative_to(folder) if folder.is_dir() else path.name
            yield None if isinstance(pixels, PickglassError) else pixels, str(name)


def video_pictures(path: Path) -> Pictures:
    for number, (_, pixels) in enumerate(whole_video(path)):
        if isinstance(pixels, PickglassError) and not number:
            raise PickglassError(pixels.cause, "correct camera.path")
        yield None if isinstance(pixels, PickglassError) else pixels, str(number)


def _rounds(pictures: Callable[[Path], Pictures], path: Path, loop: bool) -> Pictures:
    yield from pictures(path)
    while loop:
        yield from pictures(path)
