"""`teach`: what it refuses, and what it leaves behind."""

import errno
import os
import shutil

import numpy as np
import pytest

from edge.images import read_frame, write_image
from tests.files.commands import QUICK, SIZE, run
from tests.weaving import good_frames

GOOD = good_frames(4, SIZE)
WHITE = np.full_like(GOOD[0], 255)


def left(folder):
    return sorted(path.name for path in folder.iterdir())


def numbered(images, pattern="{}.png"):
    return {pattern.format(number): image for number, image in enumerate(images)}


REFUSED = {
    "holds no images": {},
    "needs 2 good frames": numbered(GOOD[:1]),
    "4.png is 120x160, but the other frames are 160x120": numbered([*GOOD, GOOD[0].T]),
    "1x1 pixels are too few": numbered(frame[:1, :1] for frame in GOOD),
    "needs at least 32x32": numbered(frame[:24, :24] for frame in GOOD),
    "unusable: black": numbered([0 * WHITE] * 4),
    "are blank": numbered(WHITE // 2 + level for level in range(4)),
    "copies of one picture": numbered(GOOD[:1] * 4),
    "0.png is unusable: black": numbered(np.uint16(GOOD[0]) << bits for bits in (4, 8)),
    "no value above 255": numbered(map(np.uint16, GOOD)),
    "both images and folders": numbered(GOOD) | numbered(GOOD, "more/{}.png"),
    "such as photos/, counts as a kind of defect": numbered(GOOD, "photos/{}.png"),
    "has no train/ folder": numbered(GOOD, "test/good/{}.png"),
    "would count as good": numbered(GOOD) | {"0_mask.png": WHITE},
    "masks cover everything": numbered(GOOD, "NG/{}.png") | numbered([WHITE] * 4, "masks/{}.png"),
    "too few masks": numbered(GOOD, "NG/{}.png") | numbered([0 * WHITE] * 4, "masks/{}.png"),
    "is not the size of": numbered(GOOD, "OK/{}.png") | {"NG/a.png": GOOD[0], "NG/a_mask.png": WHITE[:50]},
    "no faulty frame has its name": numbered(GOOD, "OK/{}.png") | {"NG/a.png": GOOD[0], "masks/b.png": WHITE},
    "could belong to": numbered(GOOD, "kind{}/a.png") | {"masks/a.png": WHITE},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause_and_leaves_the_old_recipe(call, recipe, tmp_path, cause):
    (tmp_path / "in").mkdir()
    for name, image in REFUSED[cause].items():
        write_image(tmp_path / "in" / name, image)
    old = shutil.copy(recipe, tmp_path / "old.recipe")
    assert cause in call("teach", tmp_path / "in", "-o", old).refusal
    assert old.read_bytes() == recipe.read_bytes()
    assert left(tmp_path) == ["in", "old.recipe"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--ignore", "0,0,160,0,160,120,0,120"), "cover the whole region"),
        (("--region", "100,0,100,100"), "reaches outside"),
        (("--region", "1,2,3"), "X,Y,WIDTH,HEIGHT"),
        (("--mm-per-pixel", "0,5"), "written like 0.5"),
        (("--accept", "slub"), "hole"),
    ],
)
def test_bad_options(call, frames, tmp_path, words, cause):
    assert cause in call("teach", frames, "-o", tmp_path / "new" / "x.recipe", *words).refusal
    assert not left(tmp_path)


def test_an_unwritable_output_is_found_before_any_frame_is_read(call, frames, tmp_path):
    missing = tmp_path / "no frames"
    (tmp_path / "locked").mkdir(0o555)
    assert "cannot write" in run("teach", missing, "-o", tmp_path / "locked" / "new" / "x.recipe").refusal
    os.mkfifo(tmp_path / "pipe")
    for output in (tmp_path, tmp_path / "pipe", frames / "good" / "000.png" / "x.recipe"):
        assert "cannot write" in call("teach", missing, "-o", output).refusal
    assert "name of an image" in call("teach", missing, "-o", tmp_path / "000.png").refusal


def test_a_full_disk_leaves_the_old_recipe(call, recipe, frames, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    old = shutil.copy(recipe, tmp_path / "old.recipe")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in call("teach", frames, "-o", old, *QUICK).refusal
    assert (old.read_bytes(), left(tmp_path)) == (recipe.read_bytes(), ["old.recipe"])


def test_the_same_images_give_the_same_bytes_in_another_process_and_place(recipe, frames, tmp_path):
    for path in sorted((frames / "good").iterdir(), reverse=True):
        write_image(tmp_path / "good" / path.name, read_frame(path))
    result = run("teach", "good", "-o", "again.recipe", cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": "7"})
    assert (result.status, result.errors) == (0, "")
    assert (tmp_path / "again.recipe").read_bytes() == recipe.read_bytes()
