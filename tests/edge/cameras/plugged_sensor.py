"""A stand-in Pi sensor for a whole running unit. It shows moving cloth in real time, while its plug file exists."""

import os
import time
from pathlib import Path

import numpy as np

from edge.cameras.weave import Weave
from tests.edge.cameras.fake_picamera2 import FakePicamera2

_PLUG = "PICKGLASS_TEST_PLUG"


class PluggedSensor(FakePicamera2):
    def library(self):
        library = super().library()
        if not Path(os.environ[_PLUG]).exists():
            library.Picamera2.global_camera_info = list
            self.configure = lambda _: self._finish(None)
        return library

    def _finish(self, job):
        if not Path(os.environ[_PLUG]).exists():
            time.sleep(0.05)
            raise TimeoutError
        return super()._finish(job)

    def start(self):
        super().start()
        self.timestamp_ns = time.monotonic_ns()

    def _metadata(self):
        """Frames wait in buffers, so a busy test machine gets them late but loses none."""
        metadata = super()._metadata()
        time.sleep(max(self.timestamp_ns - time.monotonic_ns(), 0) / 1e9)
        return metadata

    def _array(self):
        array, (width, height) = super()._array(), self.configuration["main"]["size"]
        if getattr(self, "_weave", None) is None or self._weave.size != (width, height):
            self._weave = Weave((width, height))
        array[:height, :width] = np.asarray(self._weave.frame(self.frames * height // 2, exposure=self.frames))
        return array


def environment_for(folder):
    """Makes the unit's processes import this sensor. Returns their environment, and the plug."""
    (folder / "sensor").mkdir()
    (folder / "sensor" / "picamera2.py").write_text(
        f"from {__name__} import PluggedSensor\n\nglobals().update(vars(PluggedSensor().library()))\n"
    )
    (folder / "sensor" / "libcamera.py").write_text("class ColorSpace:\n    Sycc = lambda: 'sYCC'\n")
    paths = [folder / "sensor", Path(__file__).parents[3]]
    return {"PYTHONPATH": os.pathsep.join(map(str, paths)), _PLUG: str(folder / "plug")}, folder / "plug"
