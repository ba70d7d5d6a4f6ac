"""Processor time for videos, labels, phone photos and an acceptance test, at a usual size and at ten times that."""

import contextlib
import io
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image

from edge.cameras.weave import Weave
from edge.cli import main
from edge.images import read_frame, to_colour, write_image
from export.data.dataset import read_dataset
from export.teaching.loading import choose_view, load_frames
from export.teaching.options import Options
from tests.benchmarks.videos import mp4v
from tests.labelling import FORMATS, Labelled

SIZE = (160, 120)


def seconds(work, *arguments):
    started = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        work(*arguments)
    return time.process_time() - started


def command(*words):
    assert main(list(map(str, words))) < 2


def read_for_teaching(path):
    data = read_dataset(path)
    load_frames(data, choose_view(data, Options()))


def videos(folder, factor):
    weave, recipe, video = Weave(SIZE), folder.parent / "cloth.recipe", folder / "run.mp4"
    frames = [to_colour(weave.frame(23 * number)) for number in range(200 * factor)]
    mp4v(video, frames, SIZE)
    for number, frame in enumerate(frames[:200]):
        write_image(folder / "images" / f"{number}.png", frame)
    if not recipe.exists():
        seconds(command, "teach", video, "-o", recipe, "--detector", "projection", "--allow-blind")
        yield "inspect, the same 200 frames as PNG", seconds(command, "inspect", recipe, folder / "images")
    yield "inspect, a video of 200 frames", seconds(command, "inspect", recipe, video)
    yield "reading it for teach", seconds(read_for_teaching, video)
    outputs = ["--report", folder / "r.html", "--csv", folder / "r.csv", "--json", folder / "r.json"]
    yield (
        "evaluate it, with --compare and all files",
        seconds(command, "evaluate", recipe, video, "--compare", recipe, *outputs),
    )


def labels(folder, factor):
    Labelled("one.jpg", np.zeros((48, 64), np.uint8), [], (64, 48)).save(folder)

    class Linked(Labelled):
        def save(self, to):
            to.mkdir(parents=True, exist_ok=True)
            os.link(folder / "one.jpg", to / self.name)

    frames = [Linked(f"{n}.jpg", None, [("hole", 5, 5, 20, 20)] * (n % 4), (64, 48)) for n in range(300 * factor)]
    for name in ("COCO polygon", "ultralytics", "voc", "labelme", "csv_boxes"):
        FORMATS[name](folder / name, frames)
        yield f"reading {name} labels of 300 frames", seconds(read_dataset, folder / name)


def photos(folder, factor):
    pillow_heif.register_heif_opener()
    picture = Image.fromarray(np.tile(Weave((640, 480)).frame(0), (2, 5) if factor > 1 else 1)).convert("RGB")
    for suffix in (".jpg", ".heic", ".avif"):
        picture.save(folder / f"photo{suffix}", quality=60, speed=10, enc_params={"preset": "ultrafast"})
        yield f"decoding {suffix} of 640x480", seconds(read_frame, folder / f"photo{suffix}")


if __name__ == "__main__":
    times = {}
    with tempfile.TemporaryDirectory() as scratch:
        for part in [each for each in (videos, labels, photos) if each.__name__ in sys.argv[1:] or not sys.argv[1:]]:
            for turn, factor in enumerate((1, 1, 10)):  # the first turn pays for the imports
                (folder := Path(scratch) / f"{part.__name__}{turn}").mkdir()
                for name, taken in part(folder, factor):
                    times.setdefault(name, {})[factor] = taken
    for name, taken in times.items():
        print(f"{name:48}{taken[1]:7.3f} s" + (f"{taken[10]:8.3f} s at ten times that" if 10 in taken else ""))
