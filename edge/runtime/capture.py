"""The capture process: owns the camera, writes its frames to the ring, and tells the controller of each."""

import select
import socket
import time
from contextlib import closing

from edge.cameras import Camera, EndOfInput, Frame, open_camera
from edge.config.schema import Config
from edge.inspection.image_quality import brightness
from edge.runtime import ipc
from edge.runtime.frame_changes import FrameChanges
from edge.runtime.realtime import go_first
from edge.runtime.ring import RingWriter

_POLL_S = 0.2


def serve(link: socket.socket, start: ipc.Start) -> None:
    config = start.config
    request: ipc.Open = ipc.receive(link)
    # A frame must stay in the ring while it waits for a worker, and then for the recorder.
    waiting_s = config.budget_for(None) / 1e3
    ring = RingWriter(start.ring, least=min(max(round(2 * config.camera.fps * waiting_s), 8), 128))
    changes = FrameChanges()
    go_first()
    with closing(open_camera(request.camera, triggered=config.camera_is_triggered)) as camera:
        link.send(ipc.encode(ipc.Opened(camera.locked)))
        try:
            while True:
                frame, exposed_at = _next_frame(camera, link, config)
                if frame:
                    link.send(ipc.encode(_announce(frame, exposed_at, ring, changes)))
                elif config.camera_is_triggered:
                    link.send(ipc.encode(ipc.Idle()))
        except EndOfInput:
            link.send(ipc.encode(ipc.Ended()))


def _next_frame(camera: Camera, link: socket.socket, config: Config) -> tuple[Frame | None, float]:
    on_demand = config.camera_is_on_demand
    if select.select([link], [], [], _POLL_S if on_demand else 0)[0]:
        request: ipc.Expose = ipc.receive(link)
        return camera.read(_POLL_S), request.at
    frame = None if on_demand else camera.read(_POLL_S)
    return frame, frame.exposed_at if frame else 0.0


def _announce(frame: Frame, exposed_at: float, ring: RingWriter, changes: FrameChanges) -> ipc.CapturedFrame:
    arrived_at, pixels = time.monotonic(), frame.pixels
    source = frame.source and frame.source.encode(errors="replace").decode()  # a file's name may be any bytes
    if pixels is None:
        return ipc.CapturedFrame(None, exposed_at, arrived_at, frame.dropped, source)
    frozen, (moved, still, jumped) = changes.is_frozen(pixels), changes.movement(pixels)
    ref, level = ring.write(pixels), brightness(pixels)
    return ipc.CapturedFrame(
        ref, exposed_at, arrived_at, frame.dropped, source, level, frozen, moved, still and not frozen, jumped
    )
