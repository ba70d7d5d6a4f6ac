"""Times the commands as users run them, on generated frames: `python -m tests.benchmarks.paths [PART...]`.

start   each command's --help, and `inspect` on one image beside importing numpy, cv2 and onnxruntime (aim: within 2x)
batch   `inspect` on 500 and on 5,000 images
sizes   `teach` on 5 and 500 frames, `inspect` and `evaluate`, from 320x240 to 12 megapixels
growth  the same at ten times the pixels and ten times the frames (aim: at most 10x the time)
memory  the peak of teaching 500 colour frames of 1456x1088, of a web and of a part (aim: under 2 GB)

Times include start-up and decoding. Long folders repeat a few dozen files, each of which is decoded again.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from edge.cli import BOARD_COMMANDS
from edge.images import write_image
from tests import parts
from tests.weaving import flawed_frames, good_frames

SIZES = ((320, 240), (1456, 1088), (4096, 256), (4000, 3000))
USUAL = (640, 480)
PICKGLASS = Path(sys.executable).with_name("pickglass")


@dataclass(frozen=True)
class CommandCost:
    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:6.2f} s {self.cpu_seconds:6.2f} s CPU {self.megabytes:5.0f} MB"

    def against(self, other):
        return f"{self.seconds / other.seconds:.2f}x the time, {self.cpu_seconds / other.cpu_seconds:.2f}x the CPU"


# A child's peak memory starts at its parent's, so a small parent stands between.
_METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - started, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status not in (0, 1))
"""


def measure(*command):
    done = subprocess.run([sys.executable, "-c", _METER, *map(str, command)], capture_output=True, text=True)
    if done.returncode or done.stderr:
        sys.exit(f"{' '.join(map(str, command))} failed: {done.stderr}")
    return CommandCost(*map(float, done.stdout.split()))


def show(name, cost, note=""):
    print(f"{name:44}{cost}  {note}".rstrip(), flush=True)


@cache
def originals(size, subject):
    """Distinct files: grey cloth, or colour frames of a "web" or a "part". The largest are JPEG, the rest PNG."""
    is_large = size[0] * size[1] > 5e6
    count, random = 8 if is_large else 40, np.random.default_rng(0)
    if subject == "part":
        part = parts.draw("bracket", size)
        frames = (parts.photograph(part, parts.random_placing(part, random, 20, 5), random) for _ in range(count))
    else:
        frames = good_frames(count, size)
    paths = [Path(f"{subject}-{size[0]}-{number}.{'jpg' if is_large else 'png'}") for number in range(count)]
    for path, frame in zip(paths, frames, strict=True):
        write_image(path, frame if subject == "grey" else cv2.merge([frame // 2, frame - frame // 4, frame]))
    return paths


def folder_of(count, size, subject="grey"):
    folder, paths = Path(f"{subject}-{size[0]}-x{count}"), originals(size, subject)
    if not folder.exists():
        (folder / "good").mkdir(parents=True)
        for number, path in zip(range(count), cycle(paths)):
            os.link(path, folder / "good" / f"{number}{path.suffix}")
    return folder


@cache
def teach(count, size, subject="grey"):
    folder = folder_of(count, size, subject)
    recipe = folder.with_suffix(".recipe")
    return recipe, measure(PICKGLASS, "teach", folder, "-o", recipe)


def inspect(recipe, count, size):
    return measure(PICKGLASS, "inspect", recipe, folder_of(count, size), "--json")


def evaluate(recipe, count, size):
    """`count` good frames, and two with a hole."""
    folder = shutil.copytree(folder_of(count, size), Path(f"test-{size[0]}-x{count}"), copy_function=os.link)
    for number, (frame, mask) in enumerate(flawed_frames("hole", 2, size)):
        write_image(folder / "hole" / f"{number}.png", frame)
        write_image(folder / "hole" / f"{number}_mask.png", mask)
    return measure(PICKGLASS, "evaluate", recipe, folder, "--report", "report.html")


def start():
    recipe, image = teach(40, USUAL)[0], originals(USUAL, "grey")[0]
    imports = (sys.executable, "-c", "import numpy, cv2, onnxruntime")
    rounds = [(measure(*imports), measure(PICKGLASS, "inspect", recipe, image)) for _ in range(9)]
    floor, one = (min(costs, key=lambda cost: cost.seconds) for costs in zip(*rounds, strict=True))
    show("import numpy, cv2, onnxruntime", floor)
    show("inspect one image of 640x480", one, one.against(floor))
    names = [*BOARD_COMMANDS, *(entry.name for entry in entry_points(group="pickglass.commands"))]
    for words in (["--help"], *([name, "--help"] for name in names)):
        show(" ".join(words), min((measure(PICKGLASS, *words) for _ in range(3)), key=lambda cost: cost.seconds))


def batch():
    recipe = teach(40, SIZES[0])[0]
    few, many = (inspect(recipe, count, SIZES[0]) for count in (500, 5000))
    show("inspect 500 images of 320x240", few)
    show("inspect 5,000 images of 320x240", many, many.against(few))


def sizes():
    for size in SIZES:
        name = f"{size[0]}x{size[1]}"
        for count in (5, 500):
            recipe, cost = teach(count, size)
            show(f"{name}: teach on {count}", cost)
        show(f"{name}: inspect 50", inspect(recipe, 50, size))
        show(f"{name}: evaluate 52, with report", evaluate(recipe, 50, size))


def growth():
    usual = {}
    for case, count, size in (("usual", 40, USUAL), ("10x pixels", 40, (2024, 1518)), ("10x frames", 400, USUAL)):
        recipe, taught = teach(count, size)
        costs = {"teach": taught, "inspect": inspect(recipe, count, size), "evaluate": evaluate(recipe, count, size)}
        usual = usual or costs
        for command, cost in costs.items():
            name = f"{case}: {command} {count} of {size[0]}x{size[1]}"
            show(name, cost, cost.against(usual[command]))


def memory():
    for subject in ("web", "part"):
        show(f"teach 500 colour frames of 1456x1088, {subject}", teach(500, SIZES[1], subject)[1])


def main(names):
    known = {part.__name__: part for part in (start, batch, sizes, growth, memory)}
    if not set(names) <= set(known):
        sys.exit(__doc__)
    for package in ("edge", "export"):  # as an installer does
        compileall.compile_dir(Path(__file__).parents[2] / package, quiet=1)
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        for name in names or known:
            known[name]()
    print(f"The benchmark took {time.perf_counter() - started:.0f} s.")


if __name__ == "__main__":
    main(sys.argv[1:])
