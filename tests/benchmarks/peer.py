"""Default recipes against a peer's ONNX model, on one thread, from pixels to verdict.

    python -m tests.benchmarks.peer PEER.onnx

The peer takes one input of shape (1, 3, 256, 256), as anomalib exports it. Our frames are generated and in colour.
"""

import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

import numpy as np

from edge.images import write_image
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from export.data.synthetic_defects import paint_examples
from export.teaching.teach import Options, teach
from tests.benchmarks.common import peer_model, race
from tests.parts import draw, photograph, random_placing
from tests.weaving import good_frames

TINT = np.array([0.7, 0.9, 1.0])


def parts(count, size):
    random, part = np.random.default_rng(0), draw("bracket", size)
    return [photograph(part, random_placing(part, random, 8, 5), random) for _ in range(count)]


def main(peer_path):
    contenders, notes = {"peer 256x256": peer_model(peer_path)}, {}
    for size in (256, 256), (640, 480):
        for subject, make in ("cloth", good_frames), ("part", parts):
            frames = [(frame[..., None] * TINT).astype(np.uint8) for frame in make(50, size)]
            with tempfile.TemporaryDirectory() as folder:
                for index, frame in enumerate(frames[:40]):
                    write_image(Path(folder) / f"{index}.png", frame)
                started = time.perf_counter()
                recipe = teach(Path(folder), Options())
            name = f"{subject} {size[0]}x{size[1]}"
            notes[f"{name}, good"] = (
                f"taught in {time.perf_counter() - started:.1f} s, {len(recipe.to_bytes()) / 1e6:.2f} MB, "
                f"works at {recipe.manifest.view.working_size}"
            )
            faulty = [example.prepared.image for example in paint_examples([PreparedFrame.whole(frames[40])], 10)]
            for state, shown in ("good", frames[40:]), ("faulty", faulty):
                inspect, stream = Inspector(recipe).inspect, cycle(shown)
                contenders[f"{name}, {state}"] = lambda inspect=inspect, stream=stream: inspect(next(stream))
    times = race(contenders)
    for name, ms in times.items():
        print(f"{name:24} {ms:6.2f} ms {times['peer 256x256'] / ms:5.1f}x  {notes.get(name, '')}")


if __name__ == "__main__":
    main(*sys.argv[1:])
