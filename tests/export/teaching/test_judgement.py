"""What teaching says must be true of the recipe that it writes, and it must refuse what cannot work."""

import re
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.errors import PickglassError
from edge.images import read_frame, write_image
from edge.inspection.inspector import Inspector
from export.data.names import short_name, some_of
from export.teaching.teach import Options, teach, teach_again
from tests.parts import draw, photograph, placing, random_placing
from tests.surfaces import film, written
from tests.weaving import flawed_frames, good_frames, write_frames

SIZE = (160, 128)
CUES = ("cues",)


def said(recipe):
    return " ".join((*recipe.manifest.teaching, *recipe.manifest.judgement.lines))


def passing(recipe, frames):
    inspector = Inspector(recipe)
    return sum(inspector.inspect(frame).passed for frame in frames)


def clutter(seed):
    """Sharp spots and lines everywhere, among which no defect stands out."""
    random, frame = np.random.default_rng(seed), film(seed, SIZE)
    for x, y, other_x, other_y, radius, level in random.integers(0, (160, 128, 160, 128, 25, 255), (40, 6)).tolist():
        cv2.circle(frame, (x, y), radius, level, cv2.FILLED)
        cv2.line(frame, (x, y), (other_x, other_y), 255 - level, 1 + radius // 6)
    return frame


def test_a_blind_recipe_is_refused_unless_the_user_insists(tmp_path):
    folder = written(tmp_path, map(clutter, range(12)))
    with pytest.raises(PickglassError, match=r"nearly blind.*leave out --detector.*--allow-blind"):
        teach(folder, Options(CUES))
    recipe = teach(folder, Options(CUES, allow_blind=True))
    assert re.search(r"did not reliably find test spots .* up to 64 px across", said(recipe))
    judgement = recipe.manifest.judgement
    assert judgement.grade == "blind" and "nearly blind" in judgement.lines[0]


def test_a_taught_defect_is_rejected_or_named(tmp_path):
    folder = write_frames(tmp_path, good=10, kinds=["hole"], each=3, size=SIZE)
    write_image(folder / "hole" / "invisible.png", read_frame(folder / "good" / "004.png"))
    recipe = teach(folder, Options(CUES))
    passed = [path.name for path in (folder / "hole").iterdir() if passing(recipe, [read_frame(path)])]
    assert passed == re.findall(r"It passes hole/(\S+): it scores 0\.", said(recipe)) == ["invisible.png"]
    assert "It rejects 3 of your 4 faulty frames" in said(recipe)
    assert recipe.manifest.judgement.grade != "good"


def test_a_long_list_of_missed_frames_is_cut():
    assert some_of([short_name(Path(f"clip.mp4#{n}")) for n in range(900)], 2) == "clip.mp4#0, clip.mp4#1 and 898 more"


def test_teaching_again_names_the_defects_that_pass_through_what_it_keeps(tmp_path):
    old = teach(write_frames(tmp_path / "old", good=6, kinds=["hole", "stain"], each=4, size=SIZE), Options(CUES))
    folder, faulty = tmp_path / "new", tmp_path / "new" / "faulty"
    shutil.copytree(tmp_path / "old" / "good", folder / "good")
    shutil.copytree(tmp_path / "old" / "hole", faulty)
    for kept, why in (({"sensitivity": 0.01}, "of 1 would catch it"), ({"accept": ("hole",)}, "that kind is accepted")):
        recipe = teach_again(folder, Options(CUES), old.revised("Tuned", **kept))
        passed = sorted(path.name for path in faulty.iterdir() if passing(recipe, [read_frame(path)]))
        assert passed and passed == re.findall(r"It passes faulty/(\S+):", said(recipe))
        assert f"It rejects {4 - len(passed)} of your 4 faulty frames" in said(recipe) and why in said(recipe)


def test_few_frames_give_a_wide_stated_interval_and_ordinary_skew_passes(tmp_path):
    recipe = teach(write_frames(tmp_path, good=4, size=SIZE), Options())
    assert re.search(r"true rate lies between [\d.]+% and [6-9]\d%", said(recipe))
    assert "25 good frames or more" in said(recipe)
    matrices = [cv2.getRotationMatrix2D((80, 64), degrees, 1) for degrees in (2, -2) * 10]
    pairs = zip(good_frames(20, SIZE, seed=3), matrices, strict=True)
    assert passing(recipe, [cv2.warpAffine(*pair, SIZE, borderMode=cv2.BORDER_REFLECT) for pair in pairs]) >= 18
    assert passing(recipe, [frame for frame, _ in flawed_frames("hole", 6, SIZE)]) == 0


@pytest.mark.parametrize("picture", [draw("bracket", (128, 128)), good_frames(1, SIZE)[0]], ids=["part", "web"])
def test_frames_of_something_that_stands_still_are_refused(tmp_path, picture):
    random = np.random.default_rng(0)
    shaken = [photograph(picture, random_placing(picture, random, 0.6, 0), random, 0.02) for _ in range(24)]
    with pytest.raises(PickglassError, match=r"copies of one picture.*stands still.*--keep-all"):
        teach(written(tmp_path, shaken), Options())


def test_a_pause_in_the_capture_does_not_count_as_more_frames(tmp_path):
    random, frames = np.random.default_rng(0), good_frames(7, SIZE)
    paused = [photograph(frames[-1], placing(frames[-1]), random, 0.01) for _ in range(5)]
    recipe = teach(written(tmp_path, [*frames, *paused]), Options(CUES))
    assert "Used 7 of 12 good" in said(recipe) and "Skipped 5 of" in said(recipe)


def test_strays_of_another_product_are_named_and_left_out_unless_they_belong(tmp_path):
    folder = write_frames(tmp_path / "mixed", good=21, size=SIZE)
    for seed, name in enumerate(("003b", "010b", "017b")):
        write_image(folder / "good" / f"{name}.png", film(seed, SIZE))
    other = [film(seed, SIZE) for seed in range(10, 20)]
    recipe = teach(folder, Options(CUES))
    assert "Left out good/003b.png, good/010b.png, good/017b.png: each" in said(recipe)
    assert passing(recipe, other) == 0
    assert passing(teach(folder, Options(CUES, keep_all=True, allow_blind=True)), other) >= 8


def test_stray_parts_are_left_out_too(tmp_path):
    random, shapes = np.random.default_rng(0), ["bracket"] * 7 + ["nut"] + ["bracket"] * 7 + ["nut"]
    parts = [draw(shape, (128, 128)) for shape in shapes]
    shots = [photograph(part, random_placing(part, random, 5, 4), random) for part in [*parts, parts[-1]]]
    recipe = teach(written(tmp_path, shots[:-1]), Options(CUES))
    assert re.search(r"Left out \S+/007.png, \S+/015.png: each seems to show another product", said(recipe))
    assert passing(recipe, shots[-1:]) == 0
    assert "these frames seem to show one" in said(recipe)
