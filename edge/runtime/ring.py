"""The frames in shared memory. The writer never waits for a reader; a reader learns if it came too late."""

import math
import os
import struct
import time

import numpy as np

from edge.images import Array
from edge.line.messages import FrameRef

_HEADER = struct.Struct("QIII")  # serial, height, width, channels (0 for grey)
_ROOMY_BYTES = 48 * 2**20
_MAPS_FROM = 2**36  # the file is sparse, so the distance costs no memory


class RingWriter:
    """Holds at least `least` frames, and up to 64 while they are small."""

    def __init__(self, descriptor: int, least: int) -> None:
        self._descriptor, self.least = descriptor, least
        self._offset = 0

    def write(self, frame: Array) -> FrameRef:
        size = _HEADER.size + frame.nbytes
        if self._offset + size > max(self.least * size, min(64 * size, _ROOMY_BYTES)):
            self._offset = 0
        ref = FrameRef(self._offset, time.monotonic_ns())
        write_ring(self._descriptor, ref, frame)
        self._offset += size
        return ref


def map_of(frame: FrameRef) -> FrameRef:
    """Where a frame's anomaly map lies. It is no larger than the frame, so the maps form a ring of their own."""
    return FrameRef(_MAPS_FROM + frame.offset, frame.serial)


def write_ring(descriptor: int, ref: FrameRef, pixels: Array) -> None:
    """Writing runs forwards, so an old frame always loses its header before its pixels."""
    os.pwrite(descriptor, _HEADER.pack(ref.serial, *(*pixels.shape, 0)[:3]), ref.offset)
    os.pwrite(descriptor, np.ascontiguousarray(pixels).data, ref.offset + _HEADER.size)


def read_ring(descriptor: int, ref: FrameRef) -> Array | None:
    """A copy of the frame, or None once it has been overwritten."""
    header = os.pread(descriptor, _HEADER.size, ref.offset)
    serial, *sides = _HEADER.unpack(header.ljust(_HEADER.size, b"\0"))
    if serial != ref.serial or os.pread(descriptor, _HEADER.size, ref.offset) != header:
        return None
    shape = [side for side in sides if side]
    frame = np.empty(math.prod(shape), np.uint8)
    os.preadv(descriptor, [frame.data], ref.offset + _HEADER.size)
    return frame.reshape(shape) if os.pread(descriptor, _HEADER.size, ref.offset) == header else None
