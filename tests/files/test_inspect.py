"""`inspect`: its JSON, its exit statuses and its refusals."""

import os
import pty
import shutil
import subprocess
from contextlib import suppress

import cv2
import numpy as np
import pytest

from edge.images import read_frame, write_image
from export.data.dataset import read_dataset
from tests.files.commands import COMMAND, SIZE, Result, run


def test_json_and_statuses(call, recipe, frames):
    good = call("inspect", recipe, frames / "good", "--json")
    assert (good.status, good.errors) == (0, "")
    assert [line["path"] for line in good.lines] == sorted(map(str, (frames / "good").iterdir()))
    for line in good.lines:
        assert list(line) == ["path", "verdict", "reason", "score", "ms", "defects"]
        assert (line["verdict"], line["reason"], line["defects"]) == ("pass", None, [])
        assert 0 < line["score"] <= 1 and line["ms"] > 0

    faulty = call("inspect", recipe, frames / "hole", frames / "good" / "000.png", "--json")
    assert (faulty.status, faulty.errors, faulty.lines[-1]["verdict"]) == (1, "", "pass")
    for line, sample in zip(faulty.lines[:-1], read_dataset(frames).faulty, strict=True):
        assert (line["verdict"], line["reason"]) == ("reject", "defect")
        box = line["defects"][0]
        assert set(box) >= {"x", "y", "width", "height", "score", "detector", "kind"}
        assert box["score"] == line["score"] > 1
        assert sample.read_mask(SIZE)[box["y"] :, box["x"] :][: box["height"], : box["width"]].any()


@pytest.mark.parametrize(("level", "reason"), [(0, "black"), (255, "saturated"), (128, "blurred")])
def test_a_blank_frame_is_a_reject_and_no_error(call, recipe, tmp_path, level, reason):
    write_image(tmp_path / "blank.png", np.full(SIZE[::-1], level, np.uint8))
    result = call("inspect", recipe, tmp_path, "--json")
    assert (result.status, result.errors, result.lines[0]["reason"], result.lines[0]["score"]) == (1, "", reason, 1e6)


def test_each_bad_file_gets_one_line_and_a_reject_and_the_batch_goes_on(recipe, frames, tmp_path):
    frame = read_frame(frames / "good" / "000.png")
    for suffix in (".png", ".jpg", ".bmp", ".tif", ".webp"):
        whole = cv2.imencode(suffix, frame)[1].tobytes()
        (tmp_path / f"cut{suffix}").write_bytes(whole[:-100])
    (tmp_path / "empty.png").touch()
    (tmp_path / "two\nlines.png").write_text("not an image")
    (tmp_path / "dangling.png").symlink_to("nowhere")
    write_image(tmp_path / "floats.tif", frame.astype(np.float32))
    write_image(tmp_path / "locked.png", frame)
    (tmp_path / "locked.png").chmod(0)
    write_image(tmp_path / "small.png", frame[:-5])
    write_image(tmp_path / "zz.png", frame)
    result = run("inspect", recipe, tmp_path, "--json")
    *bad, last = result.lines
    assert (result.status, last["verdict"], len(bad)) == (2, "pass", 11)
    for line, message in zip(bad, result.errors.splitlines(), strict=True):
        reason = "wrong size" if "small.png" in line["path"] else "unreadable"
        assert (line["verdict"], line["reason"], line["score"]) == ("reject", reason, 1e6)
        assert message.startswith("pickglass: ") and line["path"].replace("\n", "?") in message
    assert "small.png is 160x115, but the recipe was taught on 160x120" in result.errors


def test_decoders_keep_their_remarks_to_themselves(recipe, frames, tmp_path):
    padded = cv2.imencode(".jpg", read_frame(frames / "good" / "000.png"))[1].tobytes()[:-2] + b"x" * 99 + b"\xff\xd9"
    (tmp_path / "padded.jpg").write_bytes(padded)
    (tmp_path / "cut.png").write_bytes((frames / "good" / "000.png").read_bytes()[:-100])
    shutil.copy(frames / "good" / "001.png", tmp_path)
    for words in (("inspect", recipe), ("evaluate", recipe), ("teach", "-o", tmp_path / "x.recipe")):
        assert "cut.png" in run(*words, tmp_path).refusal


def test_missing_and_empty_input(call, recipe, frames, tmp_path):
    assert "holds no images" in call("inspect", recipe, tmp_path).refusal
    assert "No such file" in call("inspect", recipe, tmp_path / "none.png").refusal
    assert "cannot read recipe" in call("inspect", tmp_path / "none.recipe", frames).refusal
    assert "is damaged" in call("inspect", frames / "good" / "000.png", recipe).refusal
    assert "--help" in call("inspect", recipe).refusal


def test_an_unreadable_folder_is_not_passed_over(recipe, frames, tmp_path):
    shutil.copytree(frames / "good", tmp_path / "good")
    (tmp_path / "hole").mkdir(0)
    for words in (("inspect", recipe), ("teach", "-o", tmp_path / "x.recipe")):
        assert "hole: Permission denied" in run(*words, tmp_path).refusal
    assert "Permission denied" in run("inspect", recipe, tmp_path / "hole" / "inner").refusal


def test_linked_folders_are_searched_and_loops_end(call, recipe, frames, tmp_path):
    (tmp_path / "linked").symlink_to(frames / "hole")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert len(call("inspect", recipe, tmp_path, "--json").lines) == 3


def test_overlays_mark_defects_and_overwrite_no_input(call, recipe, frames, tmp_path):
    for kind in ("good", "hole"):
        (tmp_path / kind).mkdir()
        shutil.copy(frames / kind / "000.png", tmp_path / kind)
    for _ in range(2):
        assert len(call("inspect", recipe, tmp_path, "--overlays", tmp_path / "good", "--json").lines) == 2
    assert (tmp_path / "good" / "000.png").read_bytes() == (frames / "good" / "000.png").read_bytes()
    good, hole = (read_frame(tmp_path / "good" / f"{name}.marked.png")[8:-8, 8:-8] for name in ("000", "000-2"))
    assert not np.ptp(good, axis=2).any() and np.ptp(hole, axis=2).any()
    refused = call("inspect", recipe, tmp_path, "--overlays", tmp_path / "good" / "000.png")
    assert "cannot write" in refused.refusal and not refused.output


def test_names_print_in_any_encoding(recipe, frames, tmp_path):
    for name in ("pièce 1.png", os.fsdecode(b"pi\xe8ce 2.png")):
        shutil.copy(frames / "good" / "000.png", tmp_path / name)
    result = run("inspect", recipe, tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (result.status, result.errors, result.output.count("pass ")) == (0, "", 2)


def on_a_terminal(*words):
    """The exit status, what standard error showed, and standard output."""
    screen, terminal = pty.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen([*COMMAND, *words], **options) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how a terminal says that its last writer has left
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
        output = process.stdout.read()
    return process.returncode, shown.decode(), output.decode()


def test_a_terminal_gets_a_progress_bar_that_stays_out_of_the_json(recipe, frames):
    status, shown, output = on_a_terminal("inspect", recipe, frames / "good", "--json")
    assert "Inspecting" in shown
    assert len(Result(status, output, "").lines) == 8


def test_an_error_is_shown_below_the_progress_bar(frames, tmp_path):
    folder = shutil.copytree(frames, tmp_path / "in")
    (folder / "hole" / "torn.png").touch()
    status, shown, _ = on_a_terminal("teach", folder, "-o", tmp_path / "x.recipe")
    assert status == 2 and "Reading frames" in shown
    assert "pickglass: cannot read" in shown.splitlines()[-1]
