"""Stands in for picamera2, with its traps: padded rows, late controls, and jobs that stay queued."""

import os
import sys
from collections import deque
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np

PADDING = 255
CONTROL_DELAY_FRAMES = 6
AUTOMATIC = {"ExposureTime": 4000, "AnalogueGain": 2.0, "ColourGains": (1.8, 1.6), "LensPosition": 3.0}


class FakePicamera2:
    """Its automatic settings start far off, and then follow `light`. It sees red, green and blue as 200, 100, 50."""

    sensor_resolution = (4056, 3040)

    def __init__(self):
        names = [*AUTOMATIC, "AwbEnable", "AfMode", "FrameDurationLimits", "NoiseReductionMode"]
        self.camera_controls = dict.fromkeys(names)
        self.controls, self.jobs, self._coming = {}, [], deque()
        self.light, self.frames, self.timestamp_ns, self.shortest_frame_us = 1.0, 0, 10**12, 10_000
        self.held, self.silent, self.lost, self.started, self.closed = 0, False, False, False, False
        self.reports = {}

    def library(self):
        def open_sensor(number):
            if number:
                raise RuntimeError(f"No camera number {number} found")
            return self

        return SimpleNamespace(
            Picamera2=open_sensor,
            MappedArray=lambda request, stream, write: nullcontext(request),
            Platform=SimpleNamespace(PISP="pisp"),
            get_platform=lambda: "pisp",
        )

    def create_video_configuration(self, main, colour_space, display):
        return {"main": {**main, "size": tuple(side // 2 * 2 for side in main["size"])}, "colour_space": colour_space}

    def configure(self, configuration):
        self.configuration = configuration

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
        duration = max(self.controls["FrameDurationLimits"][0], self.shortest_frame_us)
        self.timestamp_ns += duration * 1000
        off = (1 + 2 * 0.8**self.frames) / self.light
        values = {name: np.multiply(value, off).tolist() for name, value in AUTOMATIC.items()}
        manual = {
            "ColourGains": self.controls.get("AwbEnable") is False,
            "LensPosition": self.controls.get("AfMode") == 0,
        }
        values |= {name: self.controls[name] for name in values if name in self.controls and manual.get(name, True)}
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
