"""A saved frame is a plain PNG file. Its anomaly map and its part's pose ride in a private chunk, so that they stay
with it through every copy, and go when it goes.
"""

import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edge.files import write_whole
from edge.images import Array, read_frame
from edge.inspection.verdict import FramePose

_CHUNK = b"pgMP"  # its case says: optional, private, and not to be kept if the picture is edited
_END = 12  # bytes of a PNG file's last chunk


@dataclass(frozen=True)
class Snapshot:
    """`anomaly_map` is as `frame_map` makes it. A frame that could not be judged has none."""

    pixels: Array
    anomaly_map: Array | None = None
    pose: FramePose | None = None


def write_snapshot(path: Path, snapshot: Snapshot) -> None:
    picture, chunk = _png(snapshot.pixels), b""
    if snapshot.anomaly_map is not None:
        content = msgspec.msgpack.encode((_png(snapshot.anomaly_map), snapshot.pose))
        content += struct.pack(">I", len(content))  # once more, so that a reader finds the chunk from the end
        chunk = struct.pack(">I", len(content)) + _CHUNK + content + struct.pack(">I", zlib.crc32(_CHUNK + content))
    write_whole(path, picture[:-_END] + chunk + picture[-_END:])


def read_snapshot(path: Path) -> Snapshot:
    pixels, before_check = read_frame(path), path.read_bytes()[: -_END - 4]
    length = int.from_bytes(before_check[-4:])
    if before_check[-length - 8 : -length - 4] != _CHUNK:
        return Snapshot(pixels)
    png, pose = msgspec.msgpack.decode(before_check[-length - 4 : -4], type=tuple[bytes, FramePose | None])
    return Snapshot(pixels, cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_GRAYSCALE), pose)


def _png(pixels: Array) -> bytes:
    return cv2.imencode(".png", pixels)[1].tobytes()
