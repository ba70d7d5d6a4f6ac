"""Recipes for a real part, beside a peer's ONNX model, from pixels to verdict on one thread.

python -m tests.benchmarks.peer_parts PEER.onnx [FAMILY]
"""

import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from edge.images import read_frame
from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from tests.benchmarks.common import data_folder, peer_model, race
from tests.benchmarks.peer_cloth import worker_mb

LINES = {"default": Options(), "--fps 30": Options(frames_per_second=30)}


def main(peer_path, family="bottle"):
    source, contenders = data_folder() / family, {"peer": peer_model(peer_path)}
    good = sorted(source.glob("test/good/*"))
    faulty = sorted({*source.glob("test/*/*")} - {*good})
    shown = {"good": list(map(read_frame, good[:10])), "faulty": list(map(read_frame, faulty[:10]))}
    for line, options in LINES.items():
        started = time.perf_counter()
        recipe = teach(source / "train" / "good", options)
        print(f"{line}: taught in {time.perf_counter() - started:.0f} s, {len(recipe.to_bytes()) / 1e6:.1f} MB", end="")
        with tempfile.TemporaryDirectory() as scratch:
            print(f", a worker holds {worker_mb(recipe, [frames[0] for frames in shown.values()], Path(scratch))} MB")
        for state, frames in shown.items():
            inspect, stream = Inspector(recipe).inspect, cycle(frames)
            contenders[f"{line}, {state}"] = lambda inspect=inspect, stream=stream: inspect(next(stream))
    times = race(contenders)
    for name, ms in times.items():
        print(f"{name:18} {ms:7.1f} ms, {ms / times['peer']:5.2f} of the peer's, {times['peer'] / ms:4.1f}x faster")


if __name__ == "__main__":
    main(*sys.argv[1:])
