"""The texture path on real cloth, beside a peer's ONNX model, from pixels to verdict.

    python -m tests.benchmarks.peer_cloth PEER.onnx

Frames larger than the set's own are its frames mirrored out. Each is judged at every pixel.
"""

import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np

from edge.images import read_frame, write_image
from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from tests.benchmarks.common import data_folder, peer_model, race
from tests.planting import planted

SMALL, USUAL, TENTH, LARGE = (256, 256), (1456, 1088), (1283, 961), (4056, 3040)
_COMPARED = (("4056x3040", 1), ("4056x3040", 2), ("1283x961", 1))
_WORKER = """
import sys, pathlib, edge.runtime.worker, edge.images, edge.inspection.inspector as core, edge.recipe.archive as archive
inspector = core.Inspector(archive.load_recipe(pathlib.Path(sys.argv[1])), cores=2)
for path in sys.argv[2:] * 3:
    inspector.inspect(edge.images.read_frame(pathlib.Path(path)))
print(next(int(line.split()[1]) // 1024 for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def mirrored(path, size):
    frame = read_frame(path)
    return np.pad(frame, [(0, side - own) for side, own in zip(size[::-1], frame.shape, strict=True)], "symmetric")


def taught(source, size, scratch):
    folder = scratch / "{}x{}".format(*size)
    for path in sorted(source.glob("train/good/*"))[:: 1 if size == SMALL else 5]:
        write_image(folder / f"{path.stem}.bmp", mirrored(path, size))
    recipe = teach(folder, Options() if size == SMALL else Options(["projection", "cues"], budget_ms=1e5))
    assert recipe.manifest.view.working_size == size
    return recipe


def frames_for(recipe, source):
    """Three frames that pass, and the same with a hole."""
    inspect, size = Inspector(recipe).inspect, recipe.manifest.view.size
    frames = (mirrored(path, size) for path in sorted(source.glob("test/good/*")))
    good = [frame for _, frame in zip(range(3), (frame for frame in frames if inspect(frame).passed), strict=False)]
    return good, [planted(frame, "hole", 20, np.random.default_rng(0))[0] for frame in good]


def contenders_for(recipe, good, faulty):
    size = "{}x{}".format(*recipe.manifest.view.size)
    for cores in (1, 2) if recipe.manifest.view.size == LARGE else (1,):
        inspect = Inspector(recipe, cores).inspect
        for state, stream in ("good", cycle(good)), ("faulty", cycle(faulty)):
            yield f"{size}, {state}, {cores} core", lambda inspect=inspect, stream=stream: inspect(next(stream))


def worker_mb(recipe, frames, scratch):
    paths = [scratch / f"{number}.bmp" for number in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        write_image(path, frame)
    recipe.save(scratch / "large.recipe")
    return int(subprocess.check_output([sys.executable, "-c", _WORKER, scratch / "large.recipe", *paths]))


def show(times):
    for name, ms in times.items():
        print(f"{name:28} {ms:7.2f} ms, {ms / times['peer']:6.3f} of the peer's, {times['peer'] / ms:5.1f}x faster")
    one, two, tenth = (times[f"{size}, good, {cores} core"] for size, cores in _COMPARED)
    print(f"Two cores are {one / two:.2f}x as fast as one. Ten times the pixels take {one / tenth:.1f}x the time.")


def main(peer_path):
    source, contenders = data_folder() / "aitex/02", {"peer": peer_model(peer_path)}
    with tempfile.TemporaryDirectory() as name:
        for size in SMALL, USUAL, TENTH, LARGE:
            recipe = taught(source, size, Path(name))
            good, faulty = frames_for(recipe, source)
            contenders |= contenders_for(recipe, good, faulty)
        print(f"At 12 megapixels a worker holds at most {worker_mb(recipe, [good[0], faulty[0]], Path(name))} MB.")
    show(race(contenders))


if __name__ == "__main__":
    main(*sys.argv[1:])
