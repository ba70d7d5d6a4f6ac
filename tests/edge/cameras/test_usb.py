import queue
import time

import cv2
import numpy as np
import pytest

from edge.cameras import open_camera, usb
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.recipe.manifest import CameraSettings

RATES = {
    "YUYV": {(64, 48): (30,), (1280, 720): (7, 8, 10)},
    "MJPG": {(64, 48): (30,), (1280, 720): (30,), (1920, 1080): (30,)},
}


class Device:
    """A webcam with no focus motor. Once locked, it sends only the timestamps put into `frames`.

    As OpenCV does, it starts with YUYV, cuts a rate down to a whole number, and takes the nearest that it has.
    """

    def __init__(self):
        self.controls = {cv2.CAP_PROP_EXPOSURE: 156, cv2.CAP_PROP_GAIN: 32}
        self.controls |= {cv2.CAP_PROP_AUTO_EXPOSURE: 3, cv2.CAP_PROP_AUTO_WB: 1}
        self.fixed = {cv2.CAP_PROP_FRAME_WIDTH: 64, cv2.CAP_PROP_FRAME_HEIGHT: 48, cv2.CAP_PROP_FPS: 30}
        self.format, self.asked = "YUYV", dict(self.fixed)
        self.frames, self.buffered, self.released = queue.SimpleQueue(), 6, False

    def isOpened(self):
        return True

    def get(self, control):
        return (self.controls | self.fixed).get(control, -1)

    def set(self, control, value):
        if control == cv2.CAP_PROP_FOURCC:
            self.format = value.to_bytes(4, "little").decode()
        self.asked[control] = int(value)
        size = min(RATES[self.format], key=lambda size: abs(size[1] - self.asked[cv2.CAP_PROP_FRAME_HEIGHT]))
        fps = min(RATES[self.format][size], key=lambda rate: abs(rate - self.asked[cv2.CAP_PROP_FPS]))
        self.fixed |= {cv2.CAP_PROP_FRAME_WIDTH: size[0], cv2.CAP_PROP_FRAME_HEIGHT: size[1], cv2.CAP_PROP_FPS: fps}
        if control in self.controls:
            self.controls[control] = min(value, 5000)
        return control in self.controls

    def grab(self):
        self.buffered -= self.controls[cv2.CAP_PROP_AUTO_EXPOSURE] == 1
        stamp = self.frames.get() if self.buffered < 0 else time.monotonic()
        self.fixed[cv2.CAP_PROP_POS_MSEC] = stamp and stamp * 1e3
        return stamp is not None

    def retrieve(self):
        return True, np.full((48, 64, 3), 90, np.uint8)

    def release(self):
        self.released = True


@pytest.fixture
def device(monkeypatch):
    device = Device()
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: device)
    monkeypatch.setattr(usb, "_SETTLE_S", 0.01)
    yield device
    device.frames.put(None)


def test_automatic_settings_are_switched_off(device):
    camera = open_camera(CameraConfig("usb", lock=CameraSettings(gain=10)))
    assert camera.locked == CameraSettings(exposure_us=15_600, gain=10)
    controls = (cv2.CAP_PROP_AUTO_EXPOSURE, cv2.CAP_PROP_AUTO_WB, cv2.CAP_PROP_EXPOSURE, cv2.CAP_PROP_GAIN)
    assert [device.get(control) for control in controls] == [1, 0, 156, 10]


def test_frames_silence_drops_and_loss(device):
    camera = open_camera(CameraConfig("usb", lock=CameraSettings(exposure_us=2000)))
    assert camera.read(0.01) is None
    start = time.monotonic() - 1
    for number, dropped in ((0, 0), (1, 0), (4, 2)):
        device.frames.put(start + number / 30)
        frame = camera.read(30)
        assert (frame.pixels.shape, frame.dropped) == ((48, 64), dropped)
        assert frame.exposed_at == pytest.approx(start + number / 30 - 0.002, abs=1e-6)
    device.frames.put(None)
    with pytest.raises(PickglassError, match="stopped sending"):
        camera.read(30)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"size": (160, 120)}, "gives 64x48, not 160x120"),
        ({"fps": 60}, "only 30.0 frames"),
        ({"lock": CameraSettings(10**6)}, "will not hold exposure_us"),
    ],
)
def test_what_the_device_cannot_do_is_refused(device, settings, cause):
    with pytest.raises(PickglassError, match=cause):
        open_camera(CameraConfig("usb", **settings))
    assert device.released


@pytest.mark.parametrize(
    ("size", "fps", "chosen"),
    [((1280, 720), 10, "YUYV"), ((1280, 720), 7.5, "YUYV"), ((1280, 720), 30, "MJPG"), ((1920, 1080), 5, "MJPG")],
)
def test_frames_are_compressed_only_where_plain_ones_will_not_do(device, size, fps, chosen):
    open_camera(CameraConfig("usb", size=size, fps=fps))
    assert device.format == chosen


def test_a_missing_device_is_named(tmp_path):
    with pytest.raises(PickglassError, match=r"cannot open camera .*video9"):
        open_camera(CameraConfig("usb", path=tmp_path / "video9"))
