"""Frames from whatever a user points at: images, videos, single frames of videos, and folders of those."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import groupby
from pathlib import Path

from edge.errors import PickglassError
from edge.images import SUFFIXES, Array, list_files, read_frame
from edge.progress import in_batches, track_stream
from edge.videos import VIDEO_SUFFIXES, Video, frame_path, is_video, locate

Read = tuple[Path, Array | PickglassError]


def list_sources(path: Path) -> list[Path]:
    """The images and videos in a folder and below it. Anything else stands for itself."""
    return list_files(path, SUFFIXES | VIDEO_SUFFIXES, deep=True) if path.is_dir() else [path]


def read_all(paths: Sequence[Path], bits: int | None, doing: str = "") -> Iterator[Read]:
    """Each frame's path, with its pixels or the reason that there are none. A whole video gives all its frames.

    Only a few frames are in memory at a time. Frames of one video are best asked for in their order.
    """
    total = None if any(map(is_video, paths)) else len(paths)
    return track_stream(_read_all(paths, bits), total, doing) if doing else _read_all(paths, bits)


def read_each(paths: Sequence[Path], bits: int | None, doing: str = "") -> Iterator[Array]:
    """Like `read_all`, where one unreadable frame is the end."""
    for _, frame in read_all(paths, bits, doing):
        if isinstance(frame, PickglassError):
            raise frame
        yield frame


def read_one(path: Path, bits: int | None = None) -> Array:
    return next(read_each([path], bits))


def _read_all(paths: Sequence[Path], bits: int | None) -> Iterator[Read]:
    def read_image(path: Path) -> Read:
        try:
            return path, read_frame(path, bits)
        except PickglassError as error:
            return path, error

    for video, run in groupby(paths, lambda path: file if is_video(file := locate(path)[0]) else None):
        together = list(run)
        yield from _from_video(video, together) if video else in_batches(read_image, together)


def _from_video(file: Path, paths: Iterable[Path]) -> Iterator[Read]:
    video = None
    for path in paths:
        number = locate(path)[1]
        if number is None:
            yield from whole_video(file)
            continue
        try:
            if video is None or number < video.number:
                video = Video(file)
            if video.number != number and number not in video:  # which steps forward to it
                raise PickglassError(f"{file} has only {video.number + 1} frames", "they count from 0")
            yield path, video.pixels()
        except PickglassError as error:
            video = None
            yield path, error


def whole_video(file: Path) -> Iterator[Read]:
    """A video that breaks off ends with one frame that is unreadable."""
    count = 0
    try:
        with closing(Video(file)) as video:
            for number in video:
                yield frame_path(file, number), video.pixels()
                count += 1
    except PickglassError as error:
        yield frame_path(file, count), error
