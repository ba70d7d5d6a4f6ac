"""Videos and phone photos, wherever frames are taken."""

import json
import struct
import sys
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from edge.cameras import open_camera
from edge.cameras.flaws import PlantedFlaw
from edge.cameras.weave import Weave
from edge.cli import main
from edge.commands.bench import _read_frames
from edge.config.schema import CameraConfig
from edge.errors import PickglassError
from edge.images import list_images, read_frame, to_grey, write_image
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import Box, View
from edge.sources import read_all, read_each
from edge.videos import even_choice, frame_path, survey
from export.data.dataset import Sample, read_dataset
from export.teaching.loading import LoadedFrame
from export.teaching.options import Options
from export.teaching.screening import prepare_screened
from tests.files.commands import SIZE

HOLED = [7, 24]


def film(path, count, seed=0, holed=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    weave, writer = Weave(SIZE, seed), cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, SIZE)
    for number in range(count):
        flaws = [PlantedFlaw("hole", 60, 23 * number + 50, 22, 22)] * (number in holed)
        writer.write(cv2.cvtColor(weave.frame(23 * number, flaws), cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    """A recipe that was taught from good.mp4, beside that and holed.avi."""
    folder = tmp_path_factory.mktemp("filmed")
    good = film(folder / "good.mp4", 40)
    film(folder / "holed.avi", 30, seed=1, holed=HOLED)
    assert main(["teach", str(good), "-o", str(folder / "cloth.recipe"), "--detector", "cues"]) == 0
    return folder


def test_taught_from_one_video_it_finds_the_holes_in_another(call, filmed, tmp_path):
    result = call("inspect", filmed / "cloth.recipe", filmed / "holed.avi", "--json", "--overlays", tmp_path)
    assert (result.status, result.errors) == (1, "")
    assert [(line["path"], line["frame"]) for line in result.lines] == [
        (str(filmed / "holed.avi"), n) for n in range(30)
    ]
    assert [line["frame"] for line in result.lines if line["verdict"] == "reject"] == HOLED
    assert list_images(tmp_path)[7].name == "holed-000007.marked.png"
    assert "holed.avi#7  (defect" in call("inspect", filmed / "cloth.recipe", filmed).output


def test_frames_of_a_video_are_labelled_and_evaluated(call, filmed, tmp_path, monkeypatch):
    monkeypatch.setattr("export.evaluation.sweep.TRIALS", 2)
    (tmp_path / "holed.avi").symlink_to(filmed / "holed.avi")
    rows = [f"holed.avi,{number},hole,60,50,22,22" for number in HOLED]
    (tmp_path / "labels.csv").write_text("\n".join(["video,frame,label,x,y,w,h", *rows]))
    words = ["evaluate", filmed / "cloth.recipe", tmp_path, "--json", "--report", tmp_path / "report.html"]
    result = json.loads(call(*words).output)
    assert [row["frame"] for row in result["frames"] if row["found"]] == HOLED
    assert (result["false_rejects"]["count"], result["false_rejects"]["total"], result["warnings"]) == (0, 28, [])
    assert "taught from 40 of these 40" in call("evaluate", filmed / "cloth.recipe", filmed / "good.mp4").output
    (tmp_path / "labels.csv").write_text("video,frame,label\nholed.avi,30,hole")
    assert "frame 30" in call(*words).refusal


@pytest.mark.parametrize(("name", "judged"), [("good.mp4", False), ("holed.avi", True)])
def test_a_video_that_is_cut_short_is_named(call, filmed, tmp_path, monkeypatch, name, judged):
    monkeypatch.setattr("export.evaluation.sweep.TRIALS", 1)
    content, recipe = (filmed / name).read_bytes(), filmed / "cloth.recipe"
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    result = call("inspect", recipe, tmp_path, "--json")
    assert result.status == 2 and f"{name}: it is" in result.errors
    assert (result.lines[-1]["reason"], len(result.lines) > 1) == ("unreadable", judged)
    for words in (("teach", tmp_path, "-o", tmp_path / "new.recipe"), ("evaluate", recipe, tmp_path)):
        result = call(*words)
        assert result.status == 2 and "cut short" in result.errors


def test_an_mkv_whose_sound_outlasts_its_picture_is_whole(tmp_path):
    content = film(tmp_path / "clip.mkv", 12).read_bytes()
    at = content.index(b"\x44\x89\x88") + 3  # the duration in milliseconds, which is that of the longest track
    content = content[:at] + struct.pack(">d", 3000) + content[at + 8 :]
    half = content[: len(content) // 2]
    for copy, is_whole in (content, True), (half, False), (half.ljust(len(content), b"\0"), False):
        (tmp_path / "clip.mkv").write_bytes(copy)
        assert (survey(tmp_path / "clip.mkv")[1] is None) == is_whole


def test_any_frame_is_found_and_none_is_kept(filmed):
    whole = list(read_each([filmed / "good.mp4"], None))
    numbers = [3, 3, 39, 0]
    some = read_each([frame_path(filmed / "good.mp4", number) for number in numbers], None)
    assert all(np.array_equal(frame, whole[number]) for number, frame in zip(numbers, some, strict=True))
    tracemalloc.start()
    assert sum(1 for _ in read_all([filmed / "good.mp4"], None)) == 40
    assert tracemalloc.get_traced_memory()[1] < 5 * whole[0].nbytes
    tracemalloc.stop()


def test_a_picture_that_compression_holds_still_is_refused():
    plain = [np.full(SIZE[::-1], 150, np.uint8) for _ in range(30)]
    for number, frame in enumerate(plain):
        frame[40:56, : 16 * (number // 5)] += 1
    loaded = [LoadedFrame(Sample(Path(f"a.mp4#{n}"), is_key=not n), frame, 150) for n, frame in enumerate(plain)]
    with pytest.raises(PickglassError, match="held the picture still"):
        prepare_screened(loaded, View(SIZE, False, Box(0, 0, *SIZE), SIZE), Options(subject="web"))


def test_an_even_choice_holds_key_frames():
    keys = [number % 250 == 7 for number in range(1000)]
    chosen = even_choice(range(1000), keys, 40)
    assert len(set(chosen)) == 40 and {7, 257, 507, 757} < set(chosen) and max(np.diff(chosen)) < 30
    assert even_choice(range(9), [True] * 9, 3) == even_choice(range(9), [False] * 9, 3) == [0, 3, 6]


def test_capture_bench_and_the_folder_camera_take_videos(call, filmed, tmp_path):
    (tmp_path / "unit.toml").write_text(f'[camera]\nkind = "video"\npath = "{filmed / "good.mp4"}"\n')
    assert call("capture", tmp_path / "good", "--config", tmp_path / "unit.toml", "--count", "16").status == 0
    saved = {read_frame(path).tobytes() for path in list_images(tmp_path / "good")}
    frames = zip(read_each([filmed / "good.mp4"], None), survey(filmed / "good.mp4")[0], strict=True)
    keys = {frame.tobytes() for frame, is_key in frames if is_key}
    assert len(saved) == 16 and len(keys) > 1 and keys < saved
    camera = open_camera(CameraConfig("folder", path=filmed), triggered=True)
    assert [camera.read(0).source for _ in range(41)][-2:] == ["good.mp4#39", "holed.avi#0"]
    timed = _read_frames(filmed / "good.mp4", load_recipe(filmed / "cloth.recipe").manifest)
    assert len(timed) == 30


@pytest.mark.parametrize("suffix", [".HEIC", ".avif"])
def test_phone_photos_are_read_upright(call, recipe, frames, tmp_path, monkeypatch, suffix):
    pillow_heif.register_heif_opener()
    frame, exif = read_frame(frames / "hole" / "000.png"), Image.Exif()
    exif[0x0112] = 6
    red = np.dstack([frame, frame // 2, frame // 2])
    for name, pixels in ("grey", frame), ("red", red):
        Image.fromarray(np.rot90(pixels)).save(tmp_path / f"{name}{suffix}", exif=exif.tobytes(), quality=90, speed=10)
    assert np.abs(to_grey(read_frame(tmp_path / f"grey{suffix}")) - frame.astype(int)).mean() < 3
    assert np.abs(read_frame(tmp_path / f"red{suffix}") - red[..., ::-1].astype(int)).mean() < 8
    assert call("inspect", recipe, tmp_path / f"grey{suffix}", "--json").lines[0]["reason"] == "defect"
    (tmp_path / f"red{suffix}").write_bytes((tmp_path / f"red{suffix}").read_bytes()[:600])
    assert f"red{suffix}" in call("inspect", recipe, tmp_path).refusal
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    assert "export extra" in call("inspect", recipe, tmp_path / f"grey{suffix}").refusal


def test_a_file_of_several_pictures_is_named(call, recipe, frames, tmp_path):
    good, holed = (read_frame(frames / kind / "000.png") for kind in ("good", "hole"))
    cv2.imwritemulti(str(tmp_path / "stack.tif"), [good, holed])
    cv2.imwritemulti(str(tmp_path / "with preview.tif"), [good, good[::4, ::4]])
    assert "stack.tif: it holds several pictures" in call("inspect", recipe, tmp_path).refusal


def test_options_that_do_not_suit_the_frames_are_named(call, frames, tmp_path):
    words = ["-o", tmp_path / "new.recipe"]
    assert "outside the 160x120" in call("teach", frames, *words, "--ignore", "200,0,300,0,300,90").refusal
    for sample in read_dataset(frames).good:
        write_image(tmp_path / sample.path.name, read_frame(sample.path).astype(np.uint16) * 16)
    assert "give --bits 12" in call("teach", tmp_path, *words, "--bits", "10").refusal
