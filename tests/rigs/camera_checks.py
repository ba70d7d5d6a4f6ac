"""The Pi camera's code on the real picamera2 and libcamera. Run by tests/rigs/camera, in the root that it builds."""

import mmap
import os
import sys
import time
from contextlib import closing, nullcontext, suppress
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import numpy as np
import pytest

from edge.cameras import open_camera
from edge.cameras.pi import describe_cameras
from edge.cameras.pi_sensor import fixed_tuning
from edge.cameras.weave import Weave
from edge.cli import main
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.images import list_images, read_frame, size_of
from edge.recipe.manifest import CameraSettings

SIZE = (640, 480)
CLOTH = [Weave(SIZE, flaw_every_px=480).frame(480 * number) for number in range(3)]
VIRTUAL_SETTINGS = Path("/usr/share/libcamera/pipeline/virtual/virtual.yaml")
VIRTUAL_CAMERA = """%YAML 1.1
---
"Cloth":
  supported_formats:
  - {{width: 640, height: 480, frame_rates: [30]}}
  frames: {{path: "{folder}/"}}
"""


@pytest.fixture(scope="module", autouse=True)
def virtual_camera(tmp_path_factory):
    """Shows the generated cloth. Stands in only for what a PC lacks: a display, a raw sensor mode and a DMA heap."""
    folder = tmp_path_factory.mktemp("cloth")
    for number, frame in enumerate(CLOTH):
        cv2.imwrite(str(folder / f"{number}.jpg"), cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR))
    VIRTUAL_SETTINGS.write_text(VIRTUAL_CAMERA.format(folder=folder))
    for unused in ("pykms", "pidng", "pidng.camdefs", "pidng.core"):  # a display, and a writer of raw files
        sys.modules[unused] = MagicMock()
    import libcamera
    import picamera2
    from picamera2.allocators import Allocator

    class MemoryAllocator(Allocator):
        needs_sync = True

        def __init__(self):
            self._buffers, self._memory = {}, {}

        def allocate(self, streams, _):
            for stream in streams:
                luma = stream.stride * stream.size.height
                self._buffers[stream.stream] = [self._buffer(luma) for _ in range(stream.buffer_count)]

        def buffers(self, stream):
            return self._buffers[stream]

        def sync(self, _, buffer, write):
            return nullcontext(self._memory[buffer])

        def _buffer(self, luma):
            file = os.memfd_create("frame")
            os.ftruncate(file, luma * 3 // 2)
            planes = [libcamera.FrameBuffer.Plane() for _ in range(3)]
            for plane, offset, length in zip(
                planes, (0, luma, luma * 5 // 4), (luma, luma // 4, luma // 4), strict=True
            ):
                plane.fd, plane.offset, plane.length = file, offset, length
            buffer = libcamera.FrameBuffer(planes)
            self._memory[buffer] = mmap.mmap(file, 0)
            return buffer

    picamera2.picamera2.DmaAllocator = MemoryAllocator
    picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "SBGGR10", "size": SIZE}]


@pytest.fixture
def camera():
    with closing(open_camera(CameraConfig(size=SIZE))) as camera:
        yield camera


def likeness(frame):
    return max(np.corrcoef(frame.ravel(), cloth.ravel())[0, 1] for cloth in CLOTH)


def test_frames_show_the_cloth_and_outlive_their_buffers(camera):
    frames = [camera.read(2).pixels for _ in range(30)]
    assert {frame.shape for frame in frames} == {(480, 640)}
    assert min(map(likeness, frames)) > 0.98
    assert len({frame.tobytes() for frame in frames}) == len(CLOTH)


def test_timestamps_are_monotonic_time_at_the_frame_rate(camera):
    frames = [camera.read(2) for _ in range(30)]
    assert 0 <= time.monotonic() - frames[-1].exposed_at < 0.5
    assert np.median(np.diff([frame.exposed_at for frame in frames])) == pytest.approx(1 / 30, rel=0.1)


def test_frames_lost_in_a_stall_are_counted(camera):
    first = camera.read(2)
    time.sleep(0.5)
    after = [camera.read(2) for _ in range(3)]
    assert sum(frame.dropped for frame in after) >= 12
    periods = 30 * (after[-1].exposed_at - first.exposed_at)
    assert sum(1 + frame.dropped for frame in after) == pytest.approx(periods, abs=1)


def test_timeouts_cost_neither_frames_nor_buffers(camera):
    answers = [camera.read(0.004) for _ in range(300)]
    frames = [frame for frame in answers if frame]
    assert answers.count(None) > 100
    assert len(frames) > 20
    assert sum(frame.dropped for frame in frames) <= 3


def test_a_silent_camera_times_out_closes_and_opens_again():
    for _ in range(2):
        camera = open_camera(CameraConfig(size=SIZE))
        assert camera.read(2)
        picamera, held = camera._camera, []  # libcamera crashes if a request is freed under it
        with suppress(TimeoutError):
            while True:  # with all its buffers held it says no more, as after a cable fault
                held.append(picamera.capture_request(wait=0.5))
        assert [camera.read(0.2) for _ in range(2)] == [None, None]
        camera.close()
        assert not picamera.is_open


def test_libcamera_starts_afresh_after_the_look_at_the_sensors_name():
    """Or it would never read the fixed tuning. The virtual camera's settings are read at the same moment."""
    import picamera2

    settings = VIRTUAL_SETTINGS.read_text()
    fixed_tuning(picamera2, 0)
    VIRTUAL_SETTINGS.write_text(settings.replace('"Cloth"', '"Renamed"'))
    try:
        assert "Renamed" in describe_cameras(0)[0]
    finally:
        VIRTUAL_SETTINGS.write_text(settings)


def test_controls_that_the_camera_lacks_are_left_out():
    lock = CameraSettings(exposure_us=800, gain=2, colour_gains=(1.5, 1.9), lens_position=3)
    for triggered in (False, True):
        with closing(open_camera(CameraConfig(size=SIZE, lock=lock), triggered=triggered)) as camera:
            assert camera.locked == CameraSettings()
            assert likeness(camera.read(2).pixels) > 0.98


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (CameraConfig(size=(800, 600)), "offers 640x480 YUV420 in place of 800x600"),
        (CameraConfig(size=SIZE, colour=True), "in place of 640x480 RGB888"),
        (CameraConfig(device=3), "cannot open Pi camera 3"),
    ],
)
def test_what_the_camera_cannot_do_is_refused(config, cause):
    with pytest.raises(PickglassError, match=cause):
        open_camera(config)


def test_capture_saves_what_the_camera_sees(tmp_path):
    assert main(["capture", str(tmp_path), "--count", "5", "--every-ms", "50"]) == 0
    frames = [read_frame(path) for path in list_images(tmp_path)]
    assert [size_of(frame) for frame in frames] == [SIZE] * 5
    assert min(map(likeness, frames)) > 0.98
    assert (tmp_path / "camera.json").exists()
