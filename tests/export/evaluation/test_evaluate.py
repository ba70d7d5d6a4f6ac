import csv
import hashlib
import json
import os
import re
import tracemalloc
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from edge.cameras.settings_file import write_settings
from edge.cli import main
from edge.images import write_image
from edge.inspection.inspector import Inspector
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import CameraSettings
from export.data.dataset import Sample
from export.evaluation.comparison import is_clear
from export.evaluation.outcomes import judge_all
from export.teaching.teach import Options, teach

SIZE = (128, 96)
HOSTILE = "<img src=x onerror=alert(1)> [bold]$é$ :smile:"


def frame(seed, spot_px=0):
    """Plain cloth, and the mask of its one dark spot."""
    image = np.random.default_rng(seed).normal(140, 4, SIZE[::-1])
    y, x = np.indices(image.shape)
    mask = np.hypot(x - 70, y - 40) < spot_px / 2
    return (image * (1 - 0.5 * mask)).astype(np.uint8), mask.astype(np.uint8) * 255


def fill(folder, count, spot_px=0, first=100):
    for seed in range(first, first + count):
        image, mask = frame(seed, spot_px)
        write_image(folder / f"{seed}.png", image)
        if spot_px:
            write_image(folder / f"{seed}_mask.png", mask)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    fill(folder, 20, first=0)
    taught = teach(folder, Options(mm_per_pixel=0.5))
    # Well clear of the good frames, so that these tests count outcomes and not the luck of a limit.
    taught.revised("Wider margin", sensitivity=0.7).save(folder / "cloth.recipe")
    return folder / "cloth.recipe"


@pytest.fixture
def evaluate(recipe, tmp_path, capsys, monkeypatch):
    """Runs the command on tmp_path; gives its status, its output with single spaces, and its errors."""
    monkeypatch.setenv("COLUMNS", "160")

    def run(*words, recipe=recipe):
        status = main(["evaluate", str(recipe), str(tmp_path), *map(str, words)])
        output, errors = capsys.readouterr()
        return status, re.sub(" +", " ", output), errors

    return run


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.links, self.tags = "", [], set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_rates_kinds_and_sizes(evaluate, tmp_path):
    fill(tmp_path / "test" / "good", 9)
    write_image(tmp_path / "test" / "good" / "black.png", np.zeros(SIZE[::-1], np.uint8))
    fill(tmp_path / "test" / "spot", 6, spot_px=12)
    fill(tmp_path / "test" / "unseen", 2)
    fill(tmp_path / "train" / "good", 3)
    status, output, errors = evaluate()
    assert (status, errors) == (0, "")
    assert "Caught 75.0% 6 of 8 faulty frames; 95% interval 34.9% to 96.8%" in output
    assert "Falsely rejected 10.0% 1 of 10 good frames" in output
    assert "spot reject 6 6 100.0% 54.1% to 100.0%" in output
    assert "unseen reject 2 0 0.0%" in output
    assert "black 1 0 rejects" in output
    assert "40% to 80% 6/6 12 px (5.89 mm) -" in output
    assert re.search(r"^2 px \(1 mm\) 0/20 ", output, re.MULTILINE)
    assert re.search(r"^14 px \(7 mm\) .* (19|20)/20$", output, re.MULTILINE)


def test_accepted_kinds_count_as_good(evaluate, recipe, tmp_path):
    fill(tmp_path / "slub", 3)
    load_recipe(recipe).revised("Accept slubs", accept=("slub",)).save(tmp_path / "kind.recipe")
    _, output, _ = evaluate(recipe=tmp_path / "kind.recipe")
    assert "0 of 3 good frames" in output
    assert "slub pass 3 0" in output


@pytest.mark.parametrize(("folder", "spot_px", "lacks"), [(".", 0, "no faulty"), ("spot", 12, "no good")])
def test_one_side_alone_is_enough(evaluate, tmp_path, folder, spot_px, lacks):
    fill(tmp_path / folder, 3, spot_px)
    status, output, _ = evaluate("--report", tmp_path / "report.html")
    assert status == 0
    assert lacks in output
    assert "ROC curve" not in Page(tmp_path / "report.html").text


def test_unusable_files_are_named_and_flatter_no_rate(evaluate, tmp_path):
    fill(tmp_path / "spot", 2, spot_px=12)
    (tmp_path / "spot" / "torn.png").write_bytes(b"not an image")
    write_image(tmp_path / "spot" / "small.png", np.full((20, 20), 140, np.uint8))
    status, output, errors = evaluate("--report", tmp_path / "report.html")
    assert status == 2
    assert "torn.png" in errors
    assert "small.png is 20x20" in errors
    assert "2 of 2 faulty frames" in output
    assert "unreadable 0 1 left out" in output
    assert "wrong size" in Page(tmp_path / "report.html").text


def test_a_bad_mask_is_an_error_but_its_frame_counts(evaluate, tmp_path):
    fill(tmp_path / "spot", 1, spot_px=12)
    write_image(tmp_path / "spot" / "100_mask.png", np.ones((5, 5), np.uint8))
    status, output, errors = evaluate("--report", tmp_path / "report.html")
    assert (status, errors.count("100_mask.png")) == (2, 1)
    assert "1 of 1 faulty frames" in output


def test_a_folder_with_no_usable_frame_is_an_error(evaluate, tmp_path):
    (tmp_path / "torn.png").write_bytes(b"")
    status, output, errors = evaluate()
    assert (status, output) == (2, "")
    assert "no frame in" in errors


def test_the_report_cannot_overwrite_the_recipe(evaluate, recipe, tmp_path):
    fill(tmp_path, 1)
    before = recipe.read_bytes()
    assert evaluate("--report", recipe)[0] == 2
    assert recipe.read_bytes() == before


def test_the_report_stands_alone_and_names_stay_text(evaluate, tmp_path):
    fill(tmp_path / "good", 3)
    write_image(tmp_path / "good" / "spotted.png", frame(0, 12)[0])
    fill(tmp_path / HOSTILE, 1)
    (tmp_path / HOSTILE / "100.png").rename(tmp_path / HOSTILE / os.fsdecode(b"caf\xe9\x1b.png"))
    status, output, _ = evaluate("--report", tmp_path / "out" / "report.html")
    page = Page(tmp_path / "out" / "report.html")
    assert status == 0
    assert HOSTILE in output
    assert f"{HOSTILE}/caf??.png" in page.text.split("Worst misses")[1].split("Worst false rejects")[0]
    assert "good/spotted.png" in page.text.split("Worst false rejects")[1]
    assert not page.tags & {"script", "link"}
    assert [link.split(";")[0] for link in page.links] == ["data:image/svg+xml"] * 2 + ["data:image/jpeg"] * 4


def test_frames_are_not_kept(recipe, tmp_path):
    cv2.imwrite(str(tmp_path / "one.png"), frame(0)[0])
    inspector, count = Inspector(load_recipe(recipe)), 300
    tracemalloc.start()
    outcomes = judge_all(inspector, [Sample(tmp_path / "one.png")] * count)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(outcomes.good) == count
    assert kept < count * SIZE[0] * SIZE[1] / 10


@pytest.fixture
def mixed(tmp_path, monkeypatch):
    """Of four faulty frames three can be caught, and one of five good ones is rejected."""
    monkeypatch.setattr("export.evaluation.sweep.TRIALS", 1)
    fill(tmp_path / "good", 4)
    write_image(tmp_path / "good" / "spotted.png", frame(99, 12)[0])
    fill(tmp_path / "spot", 3, spot_px=12)
    fill(tmp_path / "=1+1", 1)


@pytest.mark.parametrize(
    ("words", "status", "last_line"),
    [
        ("", 0, "No criteria were stated"),
        ("--min-caught 75 --max-false-rejects 20%", 0, "Result: PASS"),
        ("--min-caught 75,1 --max-false-rejects 20", 1, "Result: FAIL"),
        ("--max-false-rejects 0", 1, "Result: FAIL"),
        ("--min-caught 75 --confident", 1, "Result: FAIL"),
        ("--min-caught 19 --confident", 0, "Result: PASS"),
    ],
)
def test_the_status_follows_the_criteria(evaluate, mixed, words, status, last_line):
    got, output, _ = evaluate(*words.split())
    assert got == status and output.splitlines()[-1].startswith(last_line)


def test_what_was_not_shown_is_not_passed(evaluate, tmp_path, monkeypatch):
    monkeypatch.setattr("export.evaluation.sweep.TRIALS", 1)
    fill(tmp_path, 2)
    assert evaluate("--min-caught", "90")[0] == 1
    assert evaluate("--min-caught", "0.9")[::2] == (2, evaluate("--min-caught", "0,9")[2])
    (tmp_path / "torn.png").write_bytes(b"")
    status, output, _ = evaluate("--max-false-rejects", "50")
    assert status == 2 and "Result: FAIL" in output


def test_the_record_and_every_frame_are_written(evaluate, recipe, mixed, tmp_path):
    locked = tmp_path / "locked.recipe"
    load_recipe(recipe).revised("Locked", camera=CameraSettings(exposure_us=800)).save(locked)
    write_settings(tmp_path / "good" / "camera.json", CameraSettings(exposure_us=900))
    words = ["--min-caught", "80", "--report", tmp_path / "r.html", "--csv", tmp_path / "r.csv"]
    for _ in range(2):  # the results now lie among the frames, and are no labels
        assert evaluate(*words, "--json", tmp_path / "r.json", recipe=locked)[0] == 1
    text, result = Page(tmp_path / "r.html").text, json.loads((tmp_path / "r.json").read_text())
    checksum = hashlib.sha256(locked.read_bytes()).hexdigest()
    for part in ("FAIL", "at least 80%", checksum, "exposure_us = 800", "other camera settings", "Accepted by"):
        assert part in text
    assert result["date"][:10] in text and f"onnxruntime {result['versions']['onnxruntime']}" in text
    assert (result["result"], result["recipe"]["sha256"], result["caught"]["count"]) == ("FAIL", checksum, 3)
    rows = list(csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["path"], row["verdict"]) for row in rows] == [
        (row["path"], row["verdict"]) for row in result["frames"]
    ]
    assert len(rows) == 9 and {row["kind"] for row in rows} == {"", "spot", "'=1+1"}
    assert json.loads(evaluate("--json", recipe=locked)[1])["caught"] == result["caught"]


def test_results_never_overwrite_labels(evaluate, tmp_path):
    fill(tmp_path, 1)
    (tmp_path / "labels.csv").write_text("100.png,good")
    assert evaluate("--csv", tmp_path / "labels.csv")[0] == 2
    assert (tmp_path / "labels.csv").read_text() == "100.png,good"


def test_the_table_of_sensitivities_comes_true(evaluate, recipe, mixed, tmp_path, capsys):
    mask = frame(200, 12)[1]
    for level in range(2, 14, 2):
        write_image(tmp_path / "spot" / f"faint{level}.png", frame(200)[0] - mask // 255 * level)
    rows, tuned = json.loads(evaluate("--json")[1])["sensitivities"], tmp_path / "tuned.recipe"
    assert rows[0]["caught"] != rows[-1]["caught"]
    for row in rows[::4]:
        assert main(["sensitivity", str(recipe), str(row["sensitivity"]), "-o", str(tuned)]) == 0
        capsys.readouterr()
        result = json.loads(evaluate("--json", recipe=tuned)[1])
        assert (result["caught"], result["false_rejects"]) == (row["caught"], row["false_rejects"])
    old, new = load_recipe(recipe), load_recipe(tuned)
    assert (new.manifest.revision, new.files) == (old.manifest.revision + 1, old.files)
    assert [main(["sensitivity", str(tuned), *value]) for value in (["1,5"], ["nan"], ["0"], [])] == [0, 2, 2, 0]
    assert capsys.readouterr().out.endswith("\n1.5\n")


def test_taught_frames_are_known_under_any_name(evaluate, mixed, tmp_path):
    assert "Warning" not in evaluate()[1]
    write_image(tmp_path / "good" / "renamed.bmp", frame(3)[0])
    assert re.search(r"Warning: cloth.recipe was taught from 1 of these 10 frames, .*renamed.bmp", evaluate()[1])


def test_two_recipes_are_compared_frame_by_frame(evaluate, recipe, mixed, tmp_path):
    load_recipe(recipe).revised("Lax", sensitivity=1e-6).save(tmp_path / "lax.recipe")
    status, output, _ = evaluate(
        "--compare", tmp_path / "lax.recipe", "--min-caught", "75", "--csv", tmp_path / "r.csv"
    )
    assert status == 0
    for line in ("Caught 75.0% 0.0%", "it alone catches 3 0", "it alone passes 0 1", "spot/100.png reject reject"):
        assert line in output
    assert "may be chance" in output
    assert {row["other_verdict"] for row in csv.DictReader((tmp_path / "r.csv").read_text().splitlines())} == {"pass"}
    assert [is_clear(*counts) for counts in ((5, 0), (6, 0), (1, 9), (12, 8), (0, 0))] == [0, 1, 1, 0, 0]
