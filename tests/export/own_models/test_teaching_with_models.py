"""What teaching works out about a model, and what it refuses."""

import re

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.svm import OneClassSVM

from edge.errors import PickglassError
from edge.images import write_image
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from export import api
from export.data.synthetic_defects import spotted
from export.data.training_set import TrainingSet
from export.teaching.own_memory import as_if_new
from tests import own_models as made
from tests.own_models import SIZE, saved
from tests.weaving import flawed_frames, good_frames, write_frames


def assert_judges(recipe):
    inspector = Inspector(recipe)
    assert sum(not inspector.inspect(frame).passed for frame in good_frames(24, SIZE)[12:]) <= 1
    for frame, mask in flawed_frames("hole", 3, SIZE):
        box = inspector.inspect(frame).defects[0]
        assert mask[box.y : box.y + box.height, box.x : box.x + box.width].any()


def test_an_inverted_score_is_refused_unless_it_is_meant_so(teach, tmp_path):
    model = made.onnx_score(tmp_path / "model.onnx", -1.0)
    assert re.search("is inverted.*--defect-is low", teach(model, "--allow-blind")[1])
    assert_judges(teach(model, "--defect-is", "low")[0])


def test_classes_with_swapped_names_are_refused(teach, tmp_path):
    assert "is inverted" in teach(saved(made.classifier(names=("defect", "good")), tmp_path / "model.skops"))[1]


def test_a_blind_model_is_refused(teach, tmp_path):
    recipe, said = teach(made.onnx_score(tmp_path / "model.onnx", 0.0))
    assert recipe is None and "blind" in said


def test_a_model_that_knows_only_real_defects_is_judged_on_those(teach, tmp_path):
    pattern = np.random.default_rng(0).permutation([-1.0, 1.0] * 32).reshape(8, 8)
    nodes = [("Conv", "x w b", "match"), ("Relu", "match", "y")]
    weights = {"w": pattern[None, None] / 32, "b": [-0.7]}
    model = made.graph(tmp_path / "model.onnx", nodes, (1, 1, *SIZE[::-1]), "y", weights)
    frames, faulty = write_frames(tmp_path / "frames", 8, size=SIZE), good_frames(9, SIZE)[8]
    assert re.search("blind.*learned from real defects, add faulty", teach(model, frames=frames)[1])
    faulty[40:48, 60:68] = 255 * (pattern > 0)
    write_image(frames / "print" / "0.png", faulty)
    recipe, said = teach(model, frames=frames)
    assert recipe and recipe.manifest.judgement.grade == "limited", said
    assert not Inspector(recipe).inspect(faulty).passed and "had not learned" not in said
    assert "says nothing about new defects" in said


def test_a_wrong_range_of_pixels_is_named(teach, tmp_path):
    model = saved(OneClassSVM(nu=0.1).fit(255 * made.windows(4, 300)), tmp_path / "model.skops")
    assert "give --pixels 0-255" in teach(model, "--pixels", "0-1")[1]


def test_a_linear_model_of_pixels_is_not_taken_for_a_predictor(teach, tmp_path):
    model = made.npz(tmp_path / "dark.npz", weights=np.full(36, -1 / 36), bias=0.5)
    assert "give --model-size" in teach(model)[1]
    recipe, said = teach(model, "--model-size", "6x6")
    assert recipe and "windows of 6x6" in said, said


def test_an_activation_is_shown_by_the_frames_or_asked_for(teach, tmp_path):
    assert "clearly best on your frames with tanh" in teach(made.KINDS["autoencoder.npz"](tmp_path / "a.npz"))[1]
    any_will_do = made.npz(tmp_path / "b.npz", w0=np.full((16, 2), -0.1), b0=[1.5, 1.5], w1=[1.0, 1.0], b1=0.0)
    assert "give --activation" in teach(any_will_do)[1]


def test_the_recipe_repeats_and_a_line_that_is_too_fast_is_refused(teach, tmp_path):
    model = made.onnx_map(tmp_path / "model.onnx")
    recipe, said = teach(model)
    assert_judges(recipe)
    assert "every pixel, in tiles of 64x64" in said and teach(model)[0].digest == recipe.digest
    assert re.search("too slow.*--budget-ms", teach(model, "--budget-ms", "2")[1])
    assert "Works at 64x64: one pixel for each 2 " in teach(model, "--model-view", "whole", "--allow-blind")[1]


def test_the_smallest_spot_that_was_tried_on_cuttings_is_found_in_whole_frames(teach, tmp_path):
    size = (256, 192)
    frames = write_frames(tmp_path / "frames", 8, size=size)
    recipe, said = teach(saved(PCA(4).fit(made.windows(8)), tmp_path / "model.skops"), frames=frames)
    diameter, found = float(re.search(r"is (\S+) px across", said)[1]), 0
    for number, frame in enumerate(good_frames(18, size)[8:]):
        with spotted(frame, (20 + 23 * number, 20 + 17 * number), diameter, -0.5):
            found += not Inspector(recipe).inspect(frame).passed
    assert found >= 8


def test_a_predictor_with_its_steps_newest_first_is_turned_round():
    weights, frames = made.predictor().coef_, TrainingSet(list(map(PreparedFrame.whole, good_frames(4, SIZE))))
    first, second = (api.predictor((each, 0), (each, 0)).train(frames) for each in (weights, weights[::-1]))
    assert first == second and first.settings == {"taps": 8}


def test_frames_that_a_model_was_trained_on_do_not_set_its_limit():
    taught, new = (np.random.default_rng(seed).integers(100, 150, (20, 96, 96), np.uint8) for seed in (0, 1))
    pca = PCA(19).fit(taught.reshape(20, -1) / 255)

    def score(frames):
        pixels = np.array([frame.image.ravel() for frame in frames]) / 255
        return np.linalg.norm(pixels - pca.inverse_transform(pca.transform(pixels)), axis=1)

    taught, new = (list(map(PreparedFrame.whole, frames)) for frames in (taught, new))
    peaks, notes = as_if_new(taught, score, None)
    assert notes and np.median(peaks) == pytest.approx(np.median(score(new)), rel=0.05)
    peaks, notes = as_if_new(new, score, None)
    assert not notes and (peaks == score(new)).all()


def test_of_a_part_only_the_frames_that_anomalib_was_not_trained_on_set_the_limit():
    ramp, random = np.tile(np.arange(0, 192, 3, np.uint8), (64, 1)), np.random.default_rng(0)
    frames = [PreparedFrame.whole(ramp + random.integers(0, 9, ramp.shape, np.uint8)) for _ in range(20)]
    learned = {frame.image.tobytes() for frame in frames[:15]}

    def score(frames):
        return np.array(
            [random.normal(*((5, 0.02) if each.image.tobytes() in learned else (30, 3))) for each in frames]
        )

    assert np.isnan(as_if_new(frames, score, 35.0)[0]).tolist() == [True] * 15 + [False] * 5
    with pytest.raises(PickglassError, match="was trained on these good frames"):
        as_if_new(frames[:15], score, 35.0)
