"""Stands in for picamera2, with its traps: padded rows, late controls, jobs that stay queued, modes that crop,
and a tuning that is read only as libcamera starts.
"""

import os
import sys
from collections import deque
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

PADDING = 255
CONTROL_DELAY_FRAMES = 6
AUTOMATIC = {"ExposureTime": 4000, "AnalogueGain": 2.0, "ColourGains": (1.8, 1.6), "LensPosition": 3.0}
LIMITS = {"ExposureTime": (26, 220_416_802), "AnalogueGain": (1.0, 22.26), "ColourGains": (0.0, 32.0)}
# Size, bits, frames a second and the sensor's area, as `rpicam-hello --list-cameras` gives them.
MODES = {
    "imx477": [
        ((1332, 990), 10, 120.05, (696, 528, 2664, 1980)),
        ((2028, 1080), 12, 50.03, (0, 440, 4056, 2160)),
        ((2028, 1520), 12, 40.01, (0, 0, 4056, 3040)),
        ((4056, 3040), 12, 10.0, (0, 0, 4056, 3040)),
    ],
    "imx708": [
        ((1536, 864), 10, 120.13, (768, 432, 3072, 1728)),
        ((2304, 1296), 10, 56.03, (0, 0, 4608, 2592)),
        ((4608, 2592), 10, 14.35, (0, 0, 4608, 2592)),
    ],
    "imx219": [
        ((640, 480), 10, 103.33, (1000, 752, 1280, 960)),
        ((1640, 1232), 10, 41.85, (0, 0, 3280, 2464)),
        ((1920, 1080), 10, 47.57, (680, 692, 1920, 1080)),
        ((3280, 2464), 10, 21.19, (0, 0, 3280, 2464)),
        ((1640, 1232), 8, 83.7, (0, 0, 3280, 2464)),
    ],
    "imx296": [((1456, 1088), 10, 60.38, (0, 0, 1456, 1088))],
}
TUNING_FILES = ("imx477.json", "imx708.json", "imx219.json", "imx296_mono.json")


class FakePicamera2:
    """Its automatic settings start far off, and then follow `light`. It sees red, green and blue as 200, 100, 50."""

    def __init__(self):
        names = [*AUTOMATIC, "AwbEnable", "AfMode", "FrameDurationLimits", "NoiseReductionMode"]
        self.camera_controls = {name: (*LIMITS.get(name, (0, 32)), None) for name in [*names, "Sharpness"]}
        self.camera_properties = {"Model": "imx477", "ColorFilterArrangement": 0}
        self.tuning, self._libcamera_runs = None, False
        self.controls, self.jobs, self._coming = {}, [], deque()
        self.light, self.frames, self.timestamp_ns = 1.0, 0, 10**12
        self.held, self.silent, self.lost, self.started, self.closed = 0, False, False, False, False
        self.reports = {}

    def library(self):
        def open_sensor(number, tuning=None):
            if number:
                raise RuntimeError(f"No camera number {number} found")
            self.tuning = self.tuning if self._libcamera_runs else tuning
            self._libcamera_runs, self.closed = True, False
            return self

        def load_tuning_file(name):
            if name not in TUNING_FILES:
                raise RuntimeError("Tuning file not found")
            algorithms = [{"rpi.alsc": {"n_iter": 100, "omega": 1.3}}, {"rpi.contrast": {"ce_enable": 1}}]
            return {"version": 2.0, "algorithms": algorithms}

        def global_camera_info():
            self._libcamera_runs = True
            return [{"Model": self.camera_properties["Model"], "Num": 0}]

        open_sensor.load_tuning_file, open_sensor.global_camera_info = load_tuning_file, global_camera_info
        return SimpleNamespace(
            Picamera2=open_sensor,
            MappedArray=lambda request, stream, write: nullcontext(request),
            Platform=SimpleNamespace(PISP="pisp"),
            get_platform=lambda: "pisp",
        )

    @property
    def sensor_modes(self):
        keys = ("size", "bit_depth", "fps", "crop_limits")
        return [dict(zip(keys, mode, strict=True)) for mode in MODES[self.camera_properties["Model"]]]

    @property
    def sensor_resolution(self):
        return max(mode["size"] for mode in self.sensor_modes)

    def is_mono(self):
        return self.camera_properties["Model"] == "imx296"

    def create_video_configuration(self, main, colour_space, display, sensor):
        main = {**main, "size": tuple(side // 2 * 2 for side in main["size"])}
        return {"main": main, "colour_space": colour_space, "sensor": sensor}

    def configure(self, configuration):
        """It takes the mode that is nearest in bits and size, whatever that crops, and says nothing."""
        width, height = configuration["sensor"].get("output_size", configuration["main"]["size"])
        bits = configuration["sensor"].get("bit_depth", max(mode["bit_depth"] for mode in self.sensor_modes))
        self.mode = min(
            self.sensor_modes,
            key=lambda mode: (mode["bit_depth"] != bits, np.abs(np.subtract(mode["size"], (width, height))).sum()),
        )
        self.configuration = configuration | {
            "sensor": {"bit_depth": self.mode["bit_depth"], "output_size": self.mode["size"]}
        }

    def camera_configuration(self):
        return self.configuration

    def set_controls(self, controls):
        if unknown := controls.keys() - self.camera_controls:
            raise RuntimeError(f"Control {unknown} is not advertised by libcamera")
        self._coming.append((self.frames + CONTROL_DELAY_FRAMES * self.started, controls))

    def start(self):
        self.started = True

    def capture_request(self, wait):
        assert wait is False
        job = SimpleNamespace(get_result=lambda timeout: self._finish(job))
        self.jobs.append(job)
        return job

    def cancel_all_and_flush(self):
        self.jobs.clear()

    def close(self):
        self.closed = not self.jobs  # the real one would hang
        self._libcamera_runs = False

    def _finish(self, job):
        if self.silent or job is not self.jobs[0]:
            raise TimeoutError
        self.jobs.pop(0)
        while self._coming and self._coming[0][0] <= self.frames:
            self.controls |= self._coming.popleft()[1]
        self.frames += 1
        self.held += 1
        metadata, array = self._metadata(), self._array()

        def release():
            self.held -= 1
            array[:] = 0
            if self.lost:
                raise RuntimeError("Failed to queue request: No such device")

        return SimpleNamespace(array=array, get_metadata=lambda: metadata, release=release)

    def _metadata(self):
        duration = max(self.controls["FrameDurationLimits"][0], round(1e6 / self.mode["fps"]))
        self.timestamp_ns += duration * 1000
        off = (1 + 2 * 0.8**self.frames) / self.light
        values = {name: np.multiply(value, off).tolist() for name, value in AUTOMATIC.items()}
        manual = {
            "ColourGains": self.controls.get("AwbEnable") is False,
            "LensPosition": self.controls.get("AfMode") == 0,
        }
        values |= {name: self.controls[name] for name in values if name in self.controls and manual.get(name, True)}
        values["AnalogueGain"] = float(np.clip(values["AnalogueGain"], *self.camera_controls["AnalogueGain"][:2]))
        values["ExposureTime"] = int(min(values["ExposureTime"], duration)) // 15 * 15
        values = {name: value for name, value in values.items() if name in self.camera_controls}
        if self.frames < 3:
            values.pop("LensPosition", None)
        return {**values, "FrameDuration": duration, "SensorTimestamp": self.timestamp_ns, **self.reports}

    def _array(self):
        main = self.configuration["main"]
        width, height = main["size"]
        if main["format"] == "YUV420":
            array = np.full((height * 3 // 2, width + 24), PADDING, np.uint8)
            array[:height, :width] = 124 if self.configuration["colour_space"] == "sYCC" else 16 + 124 * 219 // 255
            return array
        array = np.full((height, width + 8, 3), PADDING, np.uint8)[:, :width]
        array[:] = {"RGB888": (50, 100, 200), "BGR888": (200, 100, 50)}[main["format"]]
        return array


def install(monkeypatch):

    sensor = FakePicamera2()
    monkeypatch.setitem(sys.modules, "picamera2", sensor.library())
    monkeypatch.setitem(sys.modules, "libcamera", SimpleNamespace(ColorSpace=SimpleNamespace(Sycc=lambda: "sYCC")))
    monkeypatch.setattr(os, "environ", dict(os.environ))
    return sensor
