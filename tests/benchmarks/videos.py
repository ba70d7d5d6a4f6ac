"""Teaches from one video of a moving web, and counts the holes found and the clean frames rejected in another.

H.264 needs the `ffmpeg` program. Name materials to run only those.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from edge.cameras.weave import Weave
from edge.commands.inspect import judge_files
from edge.images import list_images, read_frame, to_colour
from edge.inspection.inspector import Inspector
from edge.videos import survey
from export.teaching.teach import Options, teach
from tests.benchmarks.common import data_folder

SIZE = (256, 192)
TAUGHT, TESTED, STEP_PX = 150, 300, 13


def weave(seed):
    web = Weave(SIZE, seed)
    return lambda y: web.frame(y)


def film(seed):
    """With no texture, compression's own grain is all that there is to see."""
    light = 150 - 12 * np.linspace(-1, 1, SIZE[0]) ** 2
    return lambda y: np.tile(light, (SIZE[1], 1))


def cloth(seed):
    """Real frames of one fabric, each followed by its mirror image and faded into the next."""
    paths = list_images(data_folder() / "aitex" / "02" / "train" / "good")[seed::2]
    strip = read_frame(paths[0]).astype(float)
    for frame in (cv2.resize(read_frame(path), strip.shape[1::-1][:1] * 2) for path in paths[1:]):
        fade = np.linspace(0, 1, 32)[:, None]
        strip = np.vstack([strip[:-32], strip[-32:] * (1 - fade) + frame[:32] * fade, frame[32:]])
    return lambda y: strip[y : y + SIZE[1], : SIZE[0]]


def frames(material, count, seed, holes=()):
    """`holes` are rows of the web."""
    random = np.random.default_rng(seed)
    for number in range(count):
        frame = np.float32(material(number * STEP_PX))
        for row in holes:
            cv2.circle(frame, (40 + row % 170, row - number * STEP_PX), 7, 25, -1)
        yield to_colour(np.clip(frame + random.normal(0, 2, frame.shape), 0, 255).astype(np.uint8))


def mp4v(path, pictures, size=SIZE):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, size)
    for picture in pictures:
        writer.write(picture)
    writer.release()


def h264(*options):
    def write(path, pictures, size=SIZE):
        source = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "{}x{}".format(*size), "-r", "30", "-i", "-"]
        command = ["ffmpeg", "-v", "error", "-y", *source, "-c:v", "libx264", "-pix_fmt", "yuv420p", *options, path]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as ffmpeg:
            for picture in pictures:
                ffmpeg.stdin.write(picture.tobytes())

    return write


MATERIALS = {"weave": weave, "film": film, "cloth": cloth}
CODECS = {"mp4v": mp4v, "H.264": h264(), "H.264, a key frame each second": h264("-g", "30", "-preset", "veryfast")}


def measure(material, write, folder, options):
    holes = range(400, TESTED * STEP_PX, 830)
    write(folder / "good.mp4", frames(material(0), TAUGHT, 0))
    write(folder / "holed.mp4", frames(material(1), TESTED, 1, holes))
    recipe = teach(folder / "good.mp4", options)
    verdicts = [verdict for _, verdict in judge_files(Inspector(recipe), [folder / "holed.mp4"], "Inspecting")]
    rejected, keys = np.array([not each.passed for each in verdicts]), np.array(survey(folder / "holed.mp4")[0])
    rows = np.subtract.outer(holes, np.arange(TESTED) * STEP_PX)
    whole, clean = (rows > 15) & (rows < SIZE[1] - 15), ((rows < -8) | (rows > SIZE[1] + 8)).all(axis=0)
    counts = {"frames with a hole": whole.any(axis=0), "clean frames": clean, "clean key frames": clean & keys}
    return "; ".join(f"{rejected[chosen].sum()} of {chosen.sum()} {name}" for name, chosen in counts.items())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or MATERIALS:
            for codec, write in CODECS.items():
                print(
                    f"{name}, {codec}: rejected {measure(MATERIALS[name], write, Path(scratch), Options())}", flush=True
                )
