"""The capture process: owns the camera, writes its frames to the ring, and tells the controller of each."""

import math
import select
import socket
import time
from contextlib import closing

from edge.cameras import EndOfInput, Frame, open_camera
from edge.config.schema import Config
from edge.inspection.image_quality import brightness
from edge.runtime import ipc
from edge.runtime.frame_changes import FrameChanges
from edge.runtime.frame_shift import ShiftMeter
from edge.runtime.realtime import go_first
from edge.runtime.ring import RingWriter

_POLL_S = 0.2
_LEAST_FRAMES, _MOST_FRAMES = 8, 128


def serve(link: socket.socket, start: ipc.Start) -> None:
    config, on_demand = start.config, start.config.camera_is_on_demand
    request: ipc.Open = ipc.receive(link)
    announcer = Announcer(config, start.ring, request.needs)
    go_first()
    with closing(open_camera(request.camera, triggered=config.camera_is_triggered)) as camera:
        link.send(ipc.encode(ipc.Opened(camera.locked)))
        try:
            while True:
                order = ipc.receive(link) if select.select([link], [], [], _POLL_S if on_demand else 0)[0] else None
                if isinstance(order, ipc.Needs):
                    announcer.suit(order)
                elif (order or not on_demand) and (frame := camera.read(_POLL_S)):
                    link.send(ipc.encode(announcer.announce(frame, order.at if order else frame.exposed_at)))
                elif config.camera_is_triggered:
                    link.send(ipc.encode(ipc.Idle()))
        except EndOfInput:
            link.send(ipc.encode(ipc.Ended()))


class Announcer:
    """Puts a frame into the ring, and says what it shows of the frames before it."""

    def __init__(self, config: Config, ring: int, needs: ipc.Needs) -> None:
        self._fps, self._ring, self._changes = config.camera.fps, RingWriter(ring, _LEAST_FRAMES), FrameChanges()
        self.suit(needs)

    def suit(self, needs: ipc.Needs) -> None:
        # A frame must stay in the ring while it waits for a worker, and then for the recorder.
        frames = math.ceil(2 * self._fps * needs.budget_ms / 1e3)
        self._ring.least = max(self._ring.least, min(frames, _MOST_FRAMES))
        self._meter = ShiftMeter(needs.web) if needs.web else None

    def announce(self, frame: Frame, exposed_at: float) -> ipc.CapturedFrame:
        arrived_at, pixels = time.monotonic(), frame.pixels
        source = frame.source and frame.source.encode(errors="replace").decode()  # a file's name may be any bytes
        if pixels is None:
            return ipc.CapturedFrame(None, exposed_at, arrived_at, frame.dropped, source)
        frozen, (moved, still, jumped) = self._changes.is_frozen(pixels), self._changes.movement(pixels)
        return ipc.CapturedFrame(
            self._ring.write(pixels),
            exposed_at,
            arrived_at,
            frame.dropped,
            source,
            brightness(pixels),
            frozen,
            moved,
            still and not frozen,
            jumped,
            self._meter.measure(pixels) if self._meter else None,
        )
