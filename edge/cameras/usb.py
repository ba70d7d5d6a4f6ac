"""A USB camera, or any other Video4Linux device, through OpenCV."""

import contextlib
import math
import os
import queue
import threading
import time

import cv2

from edge.cameras.camera import Frame, check_frame_rate, frames_missed
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.images import to_grey
from edge.recipe.manifest import CameraSettings

_SETTLE_S = 1.5
_MANUAL, _AUTOMATIC = 1, 3  # Video4Linux's exposure modes
_QUEUED_FRAMES = 6  # these were taken with the old settings
_TOLERANCE = 0.05
# Each control's setting, and what one of its steps is worth.
_CONTROLS = {
    cv2.CAP_PROP_EXPOSURE: ("exposure_us", 100),
    cv2.CAP_PROP_GAIN: ("gain", 1),
    cv2.CAP_PROP_FOCUS: ("lens_position", 1),
}


class UsbCamera:
    """Gain and focus are in the device's own units. White balance is held where the device has it."""

    def __init__(self, config: CameraConfig, triggered: bool) -> None:
        if triggered:  # OpenCV takes ten quiet seconds for a lost camera
            os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = str(10**8)
        self._config, self._triggered = config, triggered
        self._name = str(config.path or f"/dev/video{config.device}")
        self._device = cv2.VideoCapture(self._name, cv2.CAP_V4L2)
        try:
            self._period = 1 / self._configure()
            self.locked = self._lock(config.lock or CameraSettings())
        except BaseException:
            self._device.release()
            raise
        self._previous: float | None = None
        self._arrivals: queue.Queue[Frame | PickglassError] = queue.Queue(2)
        self._closing = threading.Event()
        # OpenCV's read takes no timeout, so a thread does the waiting.
        self._reader = threading.Thread(target=self._keep_reading, daemon=True)
        self._reader.start()

    def read(self, timeout: float) -> Frame | None:
        try:
            frame = self._arrivals.get(timeout=max(timeout, 0))
        except queue.Empty:
            return None
        if isinstance(frame, PickglassError):
            raise frame
        dropped = 0 if self._triggered else frames_missed(self._previous, frame.exposed_at, self._period)
        self._previous = frame.exposed_at
        return Frame(frame.pixels, frame.exposed_at, dropped)

    def close(self) -> None:
        self._closing.set()
        self._reader.join(1)

    def _configure(self) -> float:
        """Returns the frame rate. OpenCV starts with plain pixels, which are best, but USB 2 carries few of them."""
        if not self._device.isOpened():
            raise PickglassError(f"cannot open camera {self._name}", "plug it in, and stop any unit that is using it")
        with contextlib.suppress(PickglassError):
            self._set_size()
            return self._frame_rate()
        self._device.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        self._set_size()
        return self._frame_rate()

    def _set_size(self) -> None:
        device, size = self._device, self._config.size
        sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        for side, pixels in zip(sides, size or (), strict=False):
            device.set(side, pixels)
        width, height = (round(device.get(side)) for side in sides)
        if size and (width, height) != size:
            raise PickglassError(
                f"camera {self._name} gives {width}x{height}, not {size[0]}x{size[1]}", "capture and teach at that size"
            )

    def _frame_rate(self) -> float:
        self._device.set(cv2.CAP_PROP_FPS, math.ceil(self._config.fps))  # OpenCV would round it down
        fps = self._setting(cv2.CAP_PROP_FPS) or self._config.fps
        if not self._triggered:
            check_frame_rate(fps, self._config.fps)
        return fps

    def _lock(self, given: CameraSettings) -> CameraSettings:
        device = self._device
        device.set(cv2.CAP_PROP_AUTO_WB, 0)
        finding = [
            given.exposure_us is None and device.set(cv2.CAP_PROP_AUTO_EXPOSURE, _AUTOMATIC),
            given.lens_position is None and device.set(cv2.CAP_PROP_AUTOFOCUS, 1),
        ]
        until = time.monotonic() + _SETTLE_S
        while any(finding) and not self._triggered and time.monotonic() < until:
            self._grab()
        found = [self._setting(control) for control in _CONTROLS]
        device.set(cv2.CAP_PROP_AUTO_EXPOSURE, _MANUAL)
        device.set(cv2.CAP_PROP_AUTOFOCUS, 0)
        held = {}
        for (control, (field, unit)), own in zip(_CONTROLS.items(), found, strict=True):
            if own is not None:
                wanted = getattr(given, field)
                held[field] = wanted = round(own) * unit if wanted is None else wanted
                device.set(control, round(wanted / unit))
                if abs(device.get(control) * unit - wanted) > unit + _TOLERANCE * wanted:
                    raise PickglassError(f"camera {self._name} will not hold {field} {wanted}", "choose another value")
        for _ in range(0 if self._triggered else _QUEUED_FRAMES):
            self._grab()
        return CameraSettings(
            held.get("exposure_us") or None, held.get("gain") or None, None, held.get("lens_position")
        )

    def _setting(self, control: int) -> float | None:
        value = self._device.get(control)
        return value if value >= 0 else None

    def _grab(self) -> None:
        if not self._device.grab():
            raise PickglassError(f"camera {self._name} has stopped sending frames", "check its cable and power")

    def _keep_reading(self) -> None:
        try:
            while not self._closing.is_set():
                self._grab()
                with contextlib.suppress(queue.Full):  # the next frame's timestamp shows the loss
                    self._arrivals.put_nowait(self._retrieve())
        except PickglassError as error:
            self._arrivals.put(error)
        finally:
            self._device.release()

    def _retrieve(self) -> Frame:
        now, stamped = time.monotonic(), self._device.get(cv2.CAP_PROP_POS_MSEC) / 1e3
        read_out_at = stamped if 0 <= now - stamped < 10 else now  # not every driver stamps on our clock
        exposed_at = read_out_at - (self.locked.exposure_us or 0) / 1e6
        decoded, pixels = self._device.retrieve()
        return Frame(None if not decoded else pixels if self._config.colour else to_grey(pixels), exposed_at)
