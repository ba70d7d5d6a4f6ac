from dataclasses import replace

import cv2
import numpy as np
import onnx
import pytest

from edge.inspection.detectors.cues import GRAPH, CuesDetector, planes
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from export.data.training_set import Example, TrainingSet
from export.trainers import cues
from export.trainers.cues_graph import CuesGraph
from tests.hills import spots_over
from tests.weaving import flawed_frames, good_frames

SIZE = (256, 192)


@pytest.fixture(scope="module")
def prepared_frames():
    return [PreparedFrame.whole(frame) for frame in good_frames(24, SIZE)]


@pytest.fixture(scope="module")
def model(prepared_frames):
    return cues.train(TrainingSet(prepared_frames[:16]))


@pytest.fixture(scope="module")
def detect(model):
    return CuesDetector(model).detect


@pytest.fixture(scope="module")
def worst_good(detect, prepared_frames):
    return max(detect(prepared).peak for prepared in prepared_frames[16:])


def test_the_graph_is_standard_onnx_with_one_output_per_cue(model):
    graph = onnx.load_from_string(model.files[GRAPH])
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {""}
    assert [port.name for port in graph.graph.output] == [cue["name"] for cue in model.settings["cues"]]


def test_the_graph_for_unmasked_tiles_reads_the_same(model, prepared_frames):
    inputs = planes(prepared_frames[20])
    for one, other in zip(*(Graph(content).named(inputs) for content in model.files.values()), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5)


def test_the_amplitudes_are_those_of_a_plain_gabor_filter(prepared_frames):
    inputs = planes(prepared_frames[0])
    shapes = {name: plane.shape for name, plane in inputs.items()}
    graph = CuesGraph(shapes)
    texture = Graph(graph.finish({"texture": graph.texture()})).named(inputs)[0]
    envelope = cv2.getGaussianKernel(7, 1.9) @ cv2.getGaussianKernel(7, 1.9).T
    wave = np.tile(np.exp(2j * np.pi * np.arange(-3, 4) / 4.5), (7, 1))
    kernel = envelope * (wave - np.sum(envelope * wave))
    real, imaginary = (cv2.filter2D(inputs["level_3"][0, 0], -1, part) for part in (kernel.real, kernel.imag))
    np.testing.assert_allclose(texture[0, 24, ::2, ::2], np.hypot(real, imaginary), atol=1e-5)


@pytest.mark.parametrize("kind", ["hole", "stain", "mispick"])
def test_a_flaw_is_boxed_and_sound_cloth_is_not(model, worst_good, kind):
    for frame, mask in flawed_frames(kind, 3, SIZE):
        spots = spots_over(CuesDetector(model), PreparedFrame.whole(frame), 1.3 * worst_good)
        near = cv2.dilate(mask, np.ones((25, 25), np.uint8))
        assert spots
        assert all(near[int(spot.y + spot.height / 2), int(spot.x + spot.width / 2)] for spot in spots)


def test_a_faint_defect_far_from_a_plain_one_gets_its_own_box(model, prepared_frames, worst_good):
    frame = prepared_frames[20].image.copy()
    cv2.circle(frame, (50, 60), 8, 0, cv2.FILLED)
    cv2.circle(frame, (200, 130), 5, 50, cv2.FILLED)
    spots = spots_over(CuesDetector(model), PreparedFrame.whole(frame), 1.3 * worst_good)
    assert {spot.x + spot.width / 2 > 128 for spot in spots} == {False, True}


@pytest.mark.parametrize("gain", [0.8, 1.2])
def test_a_change_of_light_changes_little(detect, prepared_frames, gain):
    lit = PreparedFrame.whole(cv2.convertScaleAbs(prepared_frames[20].image, alpha=gain))
    assert detect(lit).peak == pytest.approx(detect(prepared_frames[20]).peak, rel=0.15)


@pytest.mark.parametrize("change", [lambda image: image // 2, lambda image: cv2.resize(image[:160, :213], SIZE)])
def test_another_shade_or_weave_stands_out(detect, prepared_frames, worst_good, change):
    assert detect(PreparedFrame.whole(change(prepared_frames[20].image))).peak > 1.5 * worst_good


def test_what_lies_outside_the_mask_is_not_judged(detect, prepared_frames, worst_good):
    frame, valid = prepared_frames[20].image.copy(), np.full(SIZE[::-1], 255, np.uint8)
    frame[:, :40], valid[:, :44] = 5, 0
    assert detect(PreparedFrame.whole(frame)).peak > 2 * worst_good
    assert detect(replace(PreparedFrame.whole(frame), valid=valid)).peak < 1.3 * worst_good


def test_each_marked_kind_becomes_a_cue_unless_it_is_accepted(prepared_frames):
    faulty = [
        Example(PreparedFrame.whole(frame), kind, mask)
        for kind in ("hole", "stain")
        for frame, mask in flawed_frames(kind, 3, SIZE)
    ]
    model = cues.train(TrainingSet(prepared_frames[:6], faulty, accept=("hole",)))
    names = [cue["name"] for cue in model.settings["cues"]]
    assert [name for name in names if name.startswith("like")] == ["like_kind_0"]
    stained, mask = flawed_frames("stain", 1, SIZE, seed=3)[0]
    heat = CuesDetector(model).detect(PreparedFrame.whole(stained)).maps[names.index("like_kind_0")]
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert mask[8 * row + 4, 8 * column + 4]


@pytest.mark.parametrize("size", [(32, 32), (33, 47), (301, 35)])
def test_any_size_from_32_px_works(size):
    frames = np.random.default_rng(0).integers(100, 140, (4, size[1], size[0], 3), np.uint8)
    detect = CuesDetector(cues.train(TrainingSet([PreparedFrame.whole(frame) for frame in frames[:3]]))).detect
    clean = detect(PreparedFrame.whole(frames[3])).peak
    frames[3, 12:20, 12:20] = 0
    assert detect(PreparedFrame.whole(frames[3])).peak > 2 * clean
