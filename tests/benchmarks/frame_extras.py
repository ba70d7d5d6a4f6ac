"""What a frame costs besides its verdict: a worker's anomaly map for the panel, and capture's measure of the shift."""

import os
import tempfile
from itertools import cycle
from pathlib import Path

from edge.cameras.weave import Weave
from edge.images import size_of
from edge.inspection.frame_map import frame_map
from edge.inspection.inspector import Inspector
from edge.line.messages import FrameRef
from edge.runtime.frame_shift import ShiftMeter
from edge.runtime.ipc import WebView
from edge.runtime.ring import write_ring
from export.teaching.teach import Options, teach
from tests.benchmarks.common import race
from tests.weaving import write_frames


def costs(size):
    with tempfile.TemporaryDirectory() as folder:
        recipe = teach(write_frames(Path(folder), 8, size=size), Options(["projection", "cues"], budget_ms=1e5))
    inspector, weave, ring = Inspector(recipe), Weave(size, 1), os.memfd_create("ring")
    meter, moving = ShiftMeter(WebView(recipe.manifest.view.region, "up")), cycle(map(weave.frame, (0, size[1] // 2)))
    contenders = {"shift": lambda: meter.measure(next(moving))}
    for state in ("good", "faulty"):
        frame = weave.frame(0)
        frame[100:120, 100:120] //= 4 if state == "faulty" else 1
        verdict, search = inspector.examine(frame, exact_size=True, deadline=float("inf"))
        assert verdict.passed == (state == "good")
        contenders[state] = lambda frame=frame: inspector.inspect(frame)
        contenders[f"{state} map"] = lambda search=search, frame=frame: write_ring(
            ring, FrameRef(0, 0), frame_map(search, size_of(frame))
        )
    return race(contenders)


def main():
    for size in (640, 480), (1456, 1088):
        ms = costs(size)
        for name, beside in ("good map", "good"), ("faulty map", "faulty"), ("shift", "good"):
            print(f"{size}: {name} {ms[name]:.2f} ms, {ms[name] / ms[beside]:.1%} of the verdict's {ms[beside]:.1f} ms")


if __name__ == "__main__":
    main()
