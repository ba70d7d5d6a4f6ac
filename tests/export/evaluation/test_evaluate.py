import os
import re
import tracemalloc
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from edge.cli import main
from edge.images import write_image
from edge.inspection.inspector import Inspector
from edge.recipe.archive import load_recipe
from export.data.dataset import Sample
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
