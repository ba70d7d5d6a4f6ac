"""Saves good frames for teaching from the running unit, in a thread of its own."""

import threading
import time
from dataclasses import dataclass, field

from edge.cameras.settings_file import CAMERA_FILE, read_settings, write_settings
from edge.errors import PickglassError
from edge.images import Array, read_frame, size_of, write_image
from edge.line.messages import FrameRef, Status
from edge.panel.catalogue import Product
from edge.panel.headline import worst_lane
from edge.runtime.client import UnitClient

MAX_FRAMES = 500
GIVE_UP_S = 600
_APART_S = 0.25  # untriggered frames closer than this would show the same material
_LOOK_S = 0.1


@dataclass
class Capture:
    product: Product
    wanted: int
    passed_only: bool
    saved: int = 0
    left_out: int = 0
    error: str = ""
    over: threading.Event = field(default_factory=threading.Event)


class Capturer:
    """One capture at a time. `latest` is the one under way, or the last."""

    def __init__(self, unit: UnitClient, *, is_triggered: bool) -> None:
        self._unit, self._is_triggered = unit, is_triggered
        self._starting = threading.Lock()
        self.latest: Capture | None = None

    @property
    def running(self) -> Capture | None:
        return self.latest if self.latest and not self.latest.over.is_set() else None

    def running_for(self, product: Product) -> Capture | None:
        capture = self.running
        return capture if capture and capture.product.name == product.name else None

    def start(self, product: Product, count: int, *, passed_only: bool) -> None:
        with self._starting:
            if self.running:
                raise PickglassError(f"frames are being captured for {self.running.product.name}", "wait, or stop that")
            if len(product.captured()) + count > MAX_FRAMES:
                raise PickglassError(f"a product keeps at most {MAX_FRAMES} captured frames", "remove some first")
            self.latest = Capture(product, count, passed_only)
            threading.Thread(target=self._run, args=(self.latest,), name="capture", daemon=True).start()

    def _run(self, capture: Capture) -> None:
        try:
            self._collect(capture)
        except PickglassError as error:
            capture.error = str(error)
        finally:
            capture.over.set()

    def _collect(self, capture: Capture) -> None:
        seen = self._offered(self._unit.status(), capture)  # it was taken before the button was pressed
        last_saved = time.monotonic()
        while capture.saved < capture.wanted and not capture.over.wait(_LOOK_S if self._is_triggered else _APART_S):
            if time.monotonic() - last_saved > GIVE_UP_S:
                raise PickglassError(
                    f"no usable frame came for {GIVE_UP_S // 60} minutes", "run the line and try again"
                )
            status = self._unit.status()
            ref = self._offered(status, capture)
            if ref is None or ref == seen:
                continue
            seen = ref
            if capture.passed_only and not ((last := worst_lane(status)) and last.passed):
                capture.left_out += 1
            elif (frame := self._unit.frame(ref)) is not None:
                _save(capture, frame, status)
                last_saved = time.monotonic()

    def _offered(self, status: Status, capture: Capture) -> FrameRef | None:
        if self._is_triggered or capture.passed_only:
            return status.last.frame if status.last else None
        return status.newest_frame


def _save(capture: Capture, frame: Array, status: Status) -> None:
    good = capture.product.good
    settings = read_settings(good / CAMERA_FILE) if (good / CAMERA_FILE).exists() else None
    earlier = [] if capture.saved else capture.product.captured()
    if settings not in (None, status.camera) or (earlier and size_of(read_frame(earlier[0])) != size_of(frame)):
        raise PickglassError("the camera settings differ from those of the earlier frames", "remove those first")
    if status.camera and not settings:
        write_settings(good / CAMERA_FILE, status.camera)
    # A name is never used again, since browsers and the thumbnail cache remember a picture by it.
    write_image(good / f"frame-{time.time_ns() // 1_000_000}.png", frame)
    capture.saved += 1
