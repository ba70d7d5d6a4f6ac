"""The capture process: owns the camera, writes its frames to the ring, and tells the controller of each."""

import select
import socket
import time
import zlib
from contextlib import closing

import cv2
import numpy as np

from edge.cameras import Camera, EndOfInput, Frame, open_camera
from edge.config import Config
from edge.images import Array, to_grey
from edge.line import wire
from edge.line.realtime import go_first
from edge.line.ring import RingWriter
from edge.picture import brightness

_POLL_S = 0.2
_CHANGED_LEVELS, _CHANGED_SHARE = 8, 0.02


def serve(link: socket.socket, start: wire.Start) -> None:
    config = start.config
    request: wire.Open = wire.receive(link)
    # A frame must stay in the ring while it waits for a worker, and then for the recorder.
    ring = RingWriter(start.ring, least=max(8, round(2 * config.camera.fps * config.budget_ms / 1e3)))
    changes = Changes()
    go_first()
    with closing(open_camera(request.camera, triggered=config.camera_is_triggered)) as camera:
        link.send(wire.encode(wire.Opened(camera.locked)))
        try:
            while True:
                frame, exposed_at = _next_frame(camera, link, config)
                if frame:
                    link.send(wire.encode(_announce(frame, exposed_at, ring, changes)))
                elif config.camera_is_triggered:
                    link.send(wire.encode(wire.Idle()))
        except EndOfInput:
            link.send(wire.encode(wire.Ended()))


def _next_frame(camera: Camera, link: socket.socket, config: Config) -> tuple[Frame | None, float]:
    on_demand = config.camera_is_on_demand
    if select.select([link], [], [], _POLL_S if on_demand else 0)[0]:
        request: wire.Expose = wire.receive(link)
        return camera.read(_POLL_S), request.at
    frame = None if on_demand else camera.read(_POLL_S)
    return frame, frame.exposed_at if frame else 0.0


def _announce(frame: Frame, exposed_at: float, ring: RingWriter, changes: "Changes") -> wire.Shot:
    arrived_at, pixels = time.monotonic(), frame.pixels
    source = frame.source and frame.source.encode(errors="replace").decode()  # a file's name may be any bytes
    if pixels is None:
        return wire.Shot(None, exposed_at, arrived_at, frame.dropped, source)
    frozen, moved = changes.is_frozen(pixels), changes.has_moved(pixels)
    return wire.Shot(
        ring.write(pixels), exposed_at, arrived_at, frame.dropped, source, brightness(pixels), frozen, moved
    )


class Changes:
    """Compares each frame with those before it."""

    def __init__(self) -> None:
        self._checksum: int | None = None
        self._at_rest: Array | None = None

    def is_frozen(self, frame: Array) -> bool:
        """A live sensor has noise, so it never gives the same bytes twice, however still the scene."""
        before, self._checksum = self._checksum, zlib.crc32(np.ascontiguousarray(frame).data)
        return before == self._checksum

    def has_moved(self, frame: Array) -> bool:
        """Against the last frame that moved, so that a slow creep adds up. Noise and flicker do not count."""
        sample = _quiet_sample(frame)
        if self._at_rest is None:
            self._at_rest = sample
        gain = (cv2.mean(self._at_rest)[0] + 1) / (cv2.mean(sample)[0] + 1)
        changed = cv2.absdiff(cv2.convertScaleAbs(sample, alpha=gain), self._at_rest) > _CHANGED_LEVELS
        moved = bool(np.count_nonzero(changed) > _CHANGED_SHARE * changed.size)
        if moved:
            self._at_rest = sample
        return moved


def _quiet_sample(frame: Array) -> Array:
    """48x48 grey levels, each the mean of a 2x2 block: that halves the noise and keeps the weave."""
    rows, columns = (np.linspace(0, max(side - 2, 0), 48).astype(np.intp).repeat(2) for side in frame.shape[:2])
    rows[1::2] += 1
    columns[1::2] += 1
    blocks = frame.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
    return to_grey(cv2.resize(blocks, (48, 48), interpolation=cv2.INTER_AREA))
