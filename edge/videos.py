"""Video files, decoded in sequence. Frames count from 0, and `clip.mp4#12` is the path of one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import cv2

from edge import MAX_IMAGE_PIXELS
from edge.errors import PickglassError
from edge.images import Array

Item = TypeVar("Item")

_COUNTED = {".mp4", ".m4v", ".mov", ".3gp", ".avi"}  # the others state only a duration, which may be their sound's
VIDEO_SUFFIXES = _COUNTED | {".mkv", ".webm", ".wmv", ".flv", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".ogv", ".mxf"}
VIDEO_SUFFIXES |= {".h264", ".264", ".h265", ".hevc", ".mjpeg", ".mjpg", ".y4m"}
_SOUND_S = 0.5
_SEGMENT, _HEAD_BYTES = bytes.fromhex("18538067"), 256  # Matroska's outermost element
_MOST_BAD_FRAMES = 300
_KEY_SHARE = 1 / 4


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def frame_path(video: Path, number: int) -> Path:
    return video.with_name(f"{video.name}#{number}")


def locate(path: Path) -> tuple[Path, int | None]:
    """The file that a path lies in, and the frame's number if that is a video."""
    name, _, number = path.name.rpartition("#")
    if number.isdecimal() and is_video(Path(name)):
        return path.with_name(name), int(number)
    return path, None


def in_sequence(path: Path) -> tuple[Path, int]:
    """Sorted by this, each video is decoded only once."""
    file, number = locate(path)
    return file, number or 0


class Video:
    """Stands on frame `number`, and only goes forward: seeking lands on the wrong frame in many files."""

    def __init__(self, path: Path) -> None:
        self.path, self.number, self._seconds = path, -1, 0.0
        self._capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        if (
            self._capture.get(cv2.CAP_PROP_FRAME_WIDTH) * self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
            > MAX_IMAGE_PIXELS
        ):
            raise self._fault(f"its frames are over {MAX_IMAGE_PIXELS // 10**6} megapixels", "record smaller ones")

    @property
    def stated_count(self) -> int:
        """What the file says of itself. It may be wrong, and is 0 if it says nothing."""
        return max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)

    @property
    def is_key(self) -> bool:
        """A key frame is compressed on its own, so its grain differs from that of the frames between."""
        return self._capture.get(cv2.CAP_PROP_FRAME_TYPE) == ord("I")

    def __iter__(self) -> Iterator[int]:
        """Steps onto each further frame. Raises PickglassError where the file breaks off before its end."""
        while self._capture.grab():
            self.number += 1
            self._seconds = max(self._seconds, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1e3)
            yield self.number
        if self.number < 0:
            raise self._fault("it is missing, damaged, cut short or not a video")
        if any(self._capture.grab() for _ in range(_MOST_BAD_FRAMES)) or self._is_cut_short():
            raise self._fault(f"it is damaged or cut short after {self.number + 1} frames")

    def pixels(self) -> Array:
        found, pixels = self._capture.retrieve()
        if not found:
            raise self._fault(f"frame {self.number} is damaged")
        return pixels

    def close(self) -> None:
        self._capture.release()

    def _is_cut_short(self) -> bool:
        """Count and duration both mislead alone: a frame rate may vary, and a trimmed file hides some frames."""
        stated, fps = self.stated_count, self._capture.get(cv2.CAP_PROP_FPS)
        if self.number + 1 >= stated or not fps > 0:
            return False
        if _is_whole_matroska(self.path):  # it states its bytes, which tell more than a duration
            return False
        slack_s = 0.5 / fps if self.path.suffix.lower() in _COUNTED else _SOUND_S
        if self._seconds * (1 + 1 / max(self.number, 1)) + slack_s >= stated / fps:
            return False
        packets = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
        return sum(iter(packets.grab, False)) < stated

    def _fault(self, why: str, cure: str = "copy or record it again, or remove it") -> PickglassError:
        return PickglassError(f"cannot read {self.path}: {why}", cure)


def _is_whole_matroska(path: Path) -> bool:
    """Whether an MKV or WebM file has the size that it states, and does not end in zeros as a broken copy does."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
        file.seek(-len(head), os.SEEK_END)
        before, segment, rest = head.partition(_SEGMENT)
        if not (rest and any(file.read())):
            return False
        width = 9 - rest[0].bit_length()  # the first bit that is set says how many bytes the size takes
        size = int.from_bytes(rest[:width]) % (1 << 7 * width)
        return file.tell() >= len(before + segment) + width + size


def survey(path: Path) -> tuple[list[bool], PickglassError | None]:
    """For each frame that can be decoded, whether it is a key frame; and the fault that ends the file early, if any."""
    keys: list[bool] = []
    try:
        with closing(Video(path)) as video:
            for _ in video:
                keys.append(video.is_key)
    except PickglassError as error:
        return keys, error
    return keys, None


def even_choice(items: Sequence[Item], keys: Sequence[bool], most: int) -> list[Item]:
    """At most `most` items from all over the sequence. Key frames are rare, so they get more than their share."""

    def evenly(indexes: Sequence[int], count: int) -> list[int]:
        return [indexes[step * len(indexes) // count] for step in range(count)]

    key, others = ([index for index, is_key in enumerate(keys) if is_key == wanted] for wanted in (True, False))
    most = min(most, len(items))
    of_keys = min(len(key), max(round(most * max(_KEY_SHARE, len(key) / max(len(items), 1))), most - len(others)))
    return [items[index] for index in sorted(evenly(key, of_keys) + evenly(others, most - of_keys))]
