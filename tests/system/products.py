"""What the simulated plant makes: generated material for the tests, and real pictures for the benchmark."""

import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge.cameras.weave import Weave
from edge.images import list_images, read_frame, write_image
from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from tests import parts, surfaces
from tests.system.parts_plant import PartsProduct, carried
from tests.system.plant import photograph
from tests.system.web_plant import WebProduct

BELT = 25


def generated_cloth():
    weave = Weave((192, 160))
    return _web(lambda y: _on_belt(weave.frame(y)))


def generated_film():
    return replace(_web(lambda y: np.full((160, 192), 150, np.uint8), detectors=["projection"]), is_plain=True)


def generated_boards():
    board = cv2.resize(surfaces.board(0), (306, 224), interpolation=cv2.INTER_AREA)
    return replace(_web(_endless(board), surfaces.DARK_BELT, in_pieces=True), is_plain=True)  # its grain is straight


def generated_parts():
    random, part = np.random.default_rng(0), parts.draw("bracket", (160, 160))
    pictures = [parts.photograph(part, parts.random_placing(part, random, 8, 3), random, 0.03, 0) for _ in range(36)]
    return _parts(pictures[:30], pictures[30:])


def real_cloth(folder):
    return _web(_endless(*map(_on_belt, _read(folder)[:1])))


def real_boards(folder):
    board = _read(folder)[0]
    return _web(_endless(board), tuple(np.median(board[:, :8], axis=(0, 1))), in_pieces=True)


def real_parts(folder):
    """At half size. Of the pictures that teaching did not see, those that the recipe passes as they are."""
    pictures = [cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for frame in _read(folder)]
    unseen = [
        cv2.resize(frame, pictures[0].shape[1::-1], interpolation=cv2.INTER_AREA) for frame in _read(folder, "test")
    ]
    return _parts(pictures, unseen)


def _parts(taught, unseen):
    random, ground = np.random.default_rng(0), tuple(np.atleast_1d(np.median(taught[0][:4], axis=(0, 1))))

    def on_the_line(picture):
        return photograph(carried(picture, random.integers(5), ground), random)

    recipe = _teach(map(on_the_line, taught), subject="part", detectors=["cues"])
    inspector = Inspector(recipe)
    return PartsProduct(recipe, [each for each in unseen if inspector.inspect(on_the_line(each)).passed], ground)


def _read(folder, split="train"):
    return [read_frame(path) for path in list_images(folder / split / "good")]


def _on_belt(cloth):
    return np.pad(cloth, ((0, 0), (32, 32)), constant_values=BELT)


def _endless(picture):
    """The picture and its mirror image in turn, so that there is no seam."""
    loop = np.concatenate([picture, picture[::-1]])
    return lambda y: loop.take(np.arange(y, y + len(picture)), axis=0, mode="wrap")


def _web(rows, belt=BELT, in_pieces=False, **options):
    random = np.random.default_rng(0)
    pictures = [rows(y).astype(np.float32) for y in random.integers(10**6, 2 * 10**6, 40)]
    for number, picture in enumerate(pictures[:8] if in_pieces else ()):
        picture[: 30 + 20 * number] = belt
        picture[:] = picture[:: (-1) ** number]
    recipe = _teach([photograph(picture, random) for picture in pictures], subject="web", **options)
    return WebProduct(recipe, rows, belt, in_pieces)


def _teach(pictures, **options):
    with tempfile.TemporaryDirectory() as folder:
        for number, picture in enumerate(pictures):
            write_image(Path(folder, f"{number}.png"), picture)
        return teach(Path(folder), Options(**options))
