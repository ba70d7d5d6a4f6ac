"""A Raspberry Pi camera, through picamera2."""

import json
import os
import threading
import time
from collections import deque
from contextlib import closing
from typing import Any

import msgspec

from edge.cameras import pi_controls, pi_sensor
from edge.cameras.camera import Frame, check_frame_rate, frames_missed
from edge.cameras.pi_controls import Metadata
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.images import Array
from edge.recipe.manifest import CameraSettings

_DEFAULT_WIDTH_PX = 2048
_START_S = 2.0
_SETTLE_S = 4.0
_STEADY_FRAMES = 8
_QUEUED_FRAMES = 8  # these still run on the old controls
_FRAMES_TO_TAKE_EFFECT = 16
_CLOSE_S = 2.0


class PiCamera:
    """Every frame's metadata is checked against `locked`, so no frame arrives that was taken with other settings."""

    def __init__(self, config: CameraConfig, triggered: bool) -> None:
        self._config, self._triggered = config, triggered
        given = config.lock or CameraSettings()
        if triggered:
            given = pi_controls.without_settling(given)
        self._library = _import_picamera2(triggered)
        self._camera: Any = None
        self._job: Any = None
        self._previous: float | None = None
        try:
            tuning = None if given.sensor_mode == "stock" else pi_sensor.fixed_tuning(self._library, config.device)
            self._camera = self._library.Picamera2(config.device, tuning=tuning)
            self._size = config.size or _whole_view(self._camera.sensor_resolution)
            mode = self._sensor_mode(given)
            self._configure(mode)  # the controls' limits depend on it
            held = pi_controls.within_limits(given, self._camera.camera_controls)
            self.locked = msgspec.structs.replace(held, sensor_mode=mode)
            self._set(pi_controls.at_start(self.locked, config.fps, triggered))
            self._camera.start()
            if not triggered:
                self._lock(self.locked)
        except BaseException as error:
            self.close()
            if not isinstance(error, RuntimeError | IndexError | OSError):
                raise
            raise PickglassError(
                f"cannot open Pi camera {config.device} ({error})",
                "check its cable, and stop any unit that is using it",
            ) from error

    def read(self, timeout: float) -> Frame | None:
        taken = self._take(timeout)
        if taken is None:
            return None
        pixels, metadata = taken
        self._check(metadata)
        read_out_at = metadata["SensorTimestamp"] / 1e9
        period = metadata.get("FrameDuration", 1e6 / self._config.fps) / 1e6
        dropped = 0 if self._triggered else frames_missed(self._previous, read_out_at, period)
        self._previous = read_out_at
        return Frame(pixels, read_out_at - metadata.get("ExposureTime", 0) / 1e6, dropped)

    def close(self) -> None:
        camera, self._camera = self._camera, None
        if camera is not None:
            camera.cancel_all_and_flush()  # stopping queues behind a job that still waits for its frame
            closing = threading.Thread(target=camera.close, daemon=True)  # it can hang after a cable fault
            closing.start()
            closing.join(_CLOSE_S)

    def _sensor_mode(self, given: CameraSettings) -> pi_sensor.Mode | None:
        if given.sensor_mode == "stock" or not pi_sensor.is_pi_sensor(self._camera):
            return None
        fps = 0 if self._triggered else self._config.fps
        return given.sensor_mode or pi_sensor.widest_mode(self._camera.sensor_modes, self._size, fps)

    def _configure(self, mode: pi_sensor.Mode | None) -> None:
        from libcamera import ColorSpace

        camera, config = self._camera, self._config
        sensor = {"output_size": mode[:2], "bit_depth": mode[2]} if mode else {}
        wanted = {"format": "RGB888" if config.colour else "YUV420", "size": self._size}  # RGB888 is B, G, R in memory
        # The default for video would squeeze grey levels into 16 to 235.
        space = ColorSpace.Sycc()
        camera.configure(camera.create_video_configuration(wanted, colour_space=space, display=None, sensor=sensor))
        if mode and camera.camera_configuration()["sensor"] != sensor:
            modes = "; ".join(pi_sensor.describe_modes(camera.sensor_modes))
            raise PickglassError(
                f"the sensor has no mode {list(mode)}", f"capture and teach with one of these: {modes}"
            )
        got = camera.camera_configuration()["main"]
        if (got["format"], tuple(got["size"])) != (wanted["format"], self._size):
            raise PickglassError(
                f"the camera offers {got['size'][0]}x{got['size'][1]} {got['format']} in place of "
                f"{self._size[0]}x{self._size[1]} {wanted['format']}",
                "capture and teach with what it offers",
            )

    def _lock(self, given: CameraSettings) -> None:
        """Let the camera find whatever was not given, then hold it all."""
        offered = self._camera.camera_controls
        if pi_controls.has_gaps(given, offered):
            seen = deque([self._metadata()], _STEADY_FRAMES)
            until = time.monotonic() + _SETTLE_S
            while not (len(seen) == _STEADY_FRAMES and pi_controls.is_steady(seen)) and time.monotonic() < until:
                seen.append(self._metadata())
            self.locked = pi_controls.completed(given, seen, offered)
            self._set(pi_controls.holding(self.locked))
            for _ in range(_QUEUED_FRAMES):
                self._metadata()
        for _ in range(_FRAMES_TO_TAKE_EFFECT):
            if not pi_controls.strayed(self.locked, metadata := self._metadata()):
                break
        self._check(metadata)
        self._set(pi_controls.frame_rate(self._config.fps))

    def _check(self, metadata: Metadata) -> None:
        if problem := pi_controls.strayed(self.locked, metadata):
            raise PickglassError(
                f"the camera {problem}", "lower camera.fps, or capture and teach with what it can hold"
            )
        if "FrameDuration" in metadata and not self._triggered:
            check_frame_rate(1e6 / metadata["FrameDuration"], self._config.fps)

    def _set(self, controls: dict[str, Any]) -> None:
        offered = self._camera.camera_controls
        self._camera.set_controls({name: value for name, value in controls.items() if name in offered})

    def _metadata(self) -> Metadata:
        taken = self._take(_START_S + self._config.timeout_ms / 1e3)
        if taken is None:
            raise PickglassError(
                "the camera sends no frames", "check its cable, and that it is not set to be triggered"
            )
        return taken[1]

    def _take(self, timeout: float) -> tuple[Array, Metadata] | None:
        # A job that timed out stays queued and gets the next frame, so it is waited for again, never replaced.
        self._job = self._job or self._camera.capture_request(wait=False)
        try:
            request = self._job.get_result(timeout)
        except TimeoutError:
            return None
        self._job = None
        try:
            with self._library.MappedArray(request, "main", write=False) as mapped:
                # Rows are padded to the stride, and YUV420's colour planes follow the grey one.
                return mapped.array[: self._size[1], : self._size[0]].copy(), request.get_metadata()
        finally:
            try:
                request.release()
            except RuntimeError as error:
                raise PickglassError(f"the camera is lost ({error})", "check its cable") from error


def describe_cameras(device: int) -> list[str]:
    """What libcamera finds, and the modes and controls of one camera. Nothing else may hold that one."""
    library = _import_picamera2(triggered=False)
    lines = [str(info) for info in library.Picamera2.global_camera_info()]
    with closing(library.Picamera2(device)) as camera:
        lines += pi_sensor.describe_modes(camera.sensor_modes) if pi_sensor.is_pi_sensor(camera) else []
        return lines + [f"{name}: {limits}" for name, limits in sorted(camera.camera_controls.items())]


def _import_picamera2(triggered: bool) -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        import picamera2
    except ImportError as error:
        raise PickglassError(
            f"picamera2 will not load ({error})",
            "install python3-picamera2 with apt and use a venv made with "
            "--system-site-packages, or choose another camera.kind",
        ) from error
    if triggered:  # libcamera would take a one-second pause of the line for a dead sensor
        target = "pisp" if picamera2.get_platform() == picamera2.Platform.PISP else "bcm2835"
        settings = {"version": 1.0, "target": target, "pipeline_handler": {"camera_timeout_value_ms": 2**31 - 1}}
        file = os.memfd_create("libcamera.yaml")
        os.write(file, json.dumps(settings).encode())
        os.environ["LIBCAMERA_RPI_CONFIG_FILE"] = f"/proc/self/fd/{file}"
    return picamera2


def _whole_view(sensor: tuple[int, int]) -> tuple[int, int]:
    """The sensor's size, halved as its binning halves it, so that nothing is cropped."""
    width, height = sensor
    while width > _DEFAULT_WIDTH_PX:
        width, height = width // 4 * 2, height // 4 * 2
    return width, height
