"""Learned features, from the weights to the verdict. The weights are downloaded once."""

import shutil

import cv2
import numpy as np
import onnx
import pytest

from edge.errors import PickglassError
from edge.inspection.inspector import Inspector
from edge.inspection.verdict import Reason
from edge.recipe.archive import parse_recipe
from edge.recipe.manifest import Box, View
from export.onnx import weights
from export.teaching.costs import best_features
from export.teaching.teach import Options, teach
from tests.parts import draw, photograph, random_placing
from tests.surfaces import written
from tests.weaving import write_frames

SIDE = 96
PART = draw("bracket", (SIDE, SIDE))
COLOURS = ((1, 0.5, 0.4), (0.4, 1, 0.5), (0.5, 0.6, 1))


def shots(part, count, seed):
    """The part comes in three colours."""
    random = np.random.default_rng(seed)
    tinted = [np.where(part[..., None] > 100, part[..., None] * colour, part[..., None]) for colour in COLOURS]
    return [photograph(tinted[index % 3], random_placing(part, random, 4, 6), random) for index in range(count)]


def verdicts(recipe, frames):
    return list(map(Inspector(recipe).inspect, frames))


def names(recipe):
    return [limit.detector for limit in recipe.manifest.detectors]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return written(tmp_path_factory.mktemp("parts") / "good", shots(PART, 18, 0))


@pytest.fixture(scope="module")
def recipe(folder):
    return teach(folder, Options())


def test_by_default_a_part_in_variants_gets_the_best_features_and_the_time_that_they_need(recipe):
    assert names(recipe) == ["cues", "dinov2"]
    assert 400 < recipe.manifest.budget_ms < 900 and len(recipe.to_bytes()) < 25e6
    assert f"needs a budget of {recipe.manifest.budget_ms:g} ms" in " ".join(recipe.manifest.teaching)
    assert sum(verdict.passed for verdict in verdicts(recipe, shots(PART, 9, 1))) >= 8


def test_a_missing_hole_is_boxed_and_another_part_is_judged(recipe):
    for verdict in verdicts(recipe, shots(cv2.circle(PART.copy(), (32, 34), 6, 170, cv2.FILLED), 3, 2)):
        box = verdict.defects[0]
        assert box.x - 6 <= 32 <= box.x + box.width + 6 and box.y - 6 <= 34 <= box.y + box.height + 6
    assert {each.reason for each in verdicts(recipe, shots(draw("washer", (SIDE, SIDE)), 2, 3))} == {Reason.DEFECT}


def test_the_recipe_carries_standard_graphs_and_their_credit(recipe):
    model = recipe.model("dinov2")
    assert model.settings["credit"].count("Apache-2.0") == 2
    assert {node.domain for blob in model.files.values() for node in onnx.load_from_string(blob).graph.node} == {""}


def test_one_faulty_frame_with_no_mask_teaches_and_the_result_repeats(folder, tmp_path):
    chipped = cv2.circle(PART.copy(), (71, 27), 1, 60, cv2.FILLED)
    shutil.copytree(folder, tmp_path / "good")
    options = Options(["mobilenet_small"])
    before = teach(tmp_path, options)
    written(tmp_path / "chip", shots(chipped, 1, 4))
    after = teach(tmp_path, options)
    assert not verdicts(after, shots(chipped, 1, 4))[0].passed
    old, new = (np.median([each.score for each in verdicts(one, shots(chipped, 9, 5))]) for one in (before, after))
    assert new > 1.1 * old
    assert parse_recipe(teach(tmp_path, options).to_bytes(), "again").digest == after.digest


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ({"frames_per_second": 5}, "dinov2"),
        ({"budget_ms": 2000}, "dinov2"),
        ({"budget_ms": 200}, "mobilenet"),
        ({"frames_per_second": 30}, "mobilenet_fast"),
        ({"frames_per_second": 5, "board": "pi4"}, "mobilenet"),
        ({"frames_per_second": 30, "workers": 1}, None),
        ({"frames_per_second": 60}, "mobilenet_small"),
    ],
)
def test_the_line_chooses_the_features(line, expected):
    view = View((1456, 1088), True, Box(0, 0, 1456, 1088), (1456, 1088))
    assert best_features(view, ["cues"], Options(subject="part", **line)) == expected


def test_missing_or_wrong_weights_stop_teaching_and_say_how_to_get_them(folder, tmp_path):
    with pytest.raises(PickglassError, match=r"does not hold dinov2.*save https://.*--models"):
        teach(folder, Options(models=tmp_path))
    (tmp_path / weights.DINOV2_SMALL.file_name).write_bytes(b"cut short")
    with pytest.raises(PickglassError, match="is damaged or is another model"):
        teach(folder, Options(models=tmp_path))


def test_with_no_network_the_error_names_the_cure(monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(PickglassError, match=r"could not be downloaded.*--models"):
        weights.DINOV2_SMALL.find()


def test_cloth_that_cues_serves_needs_no_weights_and_keeps_the_usual_budget(tmp_path):
    recipe = teach(write_frames(tmp_path / "cloth", good=8, size=(160, 128)), Options(models=tmp_path))
    assert recipe.manifest.budget_ms == 100 and names(recipe) == ["projection", "cues"]
