"""What projection, ffn and gabor all promise."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from edge.errors import PickglassError
from edge.images import to_grey
from edge.inspection.detectors import load_detector
from edge.inspection.detectors.evidence import cells_in, pixels_of
from edge.inspection.prepare import PreparedFrame
from export.data.training_set import TrainingSet
from export.trainers import method_named
from tests.hills import spots_over
from tests.weaving import flawed_frames, good_frames

SIZE = (203, 165)  # divides into neither strips nor cells
FINDS = {"projection": ["mispick"], "ffn": ["hole", "stain"], "gabor": ["mispick", "hole"]}


@pytest.fixture(scope="module")
def prepared_frames():
    return [PreparedFrame.whole(to_grey(frame)) for frame in good_frames(20, SIZE)]


@pytest.fixture(scope="module", params=list(FINDS))
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, prepared_frames):
    return method_named(name).train(TrainingSet(prepared_frames[:10]))


@pytest.fixture(scope="module")
def detector(name, model):
    return load_detector(name, model)


@pytest.fixture(scope="module")
def limit(detector, prepared_frames):
    return 1.1 * max(detector.detect(prepared).peak for prepared in prepared_frames[10:])


def test_graphs_are_standard_described_and_load_in_plain_onnxruntime(model):
    assert model.files
    for content in model.files.values():
        graph = onnx.load_from_string(content)
        onnx.checker.check_model(graph, full_check=True)
        assert {node.domain for node in graph.graph.node} == {""}
        assert all(port.doc_string for port in [*graph.graph.input, *graph.graph.output])
        onnxruntime.InferenceSession(content)


def test_finds_and_locates_flaws(name, detector, limit):
    for kind in FINDS[name]:
        for frame, mask in flawed_frames(kind, 3, SIZE):
            assert mask[pixels_of(spots_over(detector, PreparedFrame.whole(frame), limit)[0])].any()


def test_good_frames_never_tie(detector, prepared_frames):
    assert len({detector.detect(prepared).peak for prepared in prepared_frames[10:]}) == 10


def test_the_level_of_light_does_not_matter(detector, prepared_frames):
    dim = PreparedFrame.whole((prepared_frames[-1].grey * 0.7).round().astype(np.uint8))
    assert detector.detect(dim).peak == pytest.approx(detector.detect(prepared_frames[-1]).peak, rel=0.1)


def test_what_lies_outside_the_mask_changes_nothing(detector, prepared_frames):
    valid = np.full_like(prepared_frames[-1].grey, 255)
    valid[:, :37] = valid[60:90, 100:150] = 0
    noise = np.random.default_rng(0).integers(0, 256, valid.shape, np.uint8)
    plain = replace(prepared_frames[-1], valid=valid)
    assert (
        detector.detect(replace(plain, image=np.where(valid, plain.image, noise))).peak == detector.detect(plain).peak
    )


def test_a_wandering_edge_passes_and_a_flaw_beside_it_does_not(name, prepared_frames):
    def on_belt(image, seed):
        left = np.random.default_rng(seed).uniform(10, 30) + np.arange(SIZE[1])[:, None] * 0.03
        valid = np.where(np.arange(SIZE[0]) > left, 255, 0).astype(np.uint8)
        return PreparedFrame(image & valid, valid, np.eye(2, 3))

    masked = [on_belt(prepared.grey, seed) for seed, prepared in enumerate(prepared_frames)]
    detector = load_detector(name, method_named(name).train(TrainingSet(masked[:10])))
    flawed = on_belt(to_grey(flawed_frames(FINDS[name][0], 1, SIZE)[0][0]), 99)
    assert detector.detect(flawed).peak > 1.1 * max(detector.detect(prepared).peak for prepared in masked[10:])


@pytest.mark.parametrize(("level", "valid"), [(0, None), (255, None), (0, 255), (128, 0)])
def test_blank_and_wholly_masked_scenes_give_a_number(detector, level, valid):
    image = np.full(SIZE[::-1], level, np.uint8)
    evidence = detector.detect(
        PreparedFrame(image, None if valid is None else np.full_like(image, valid), np.eye(2, 3))
    )
    assert np.isfinite(evidence.peak)
    assert np.isfinite(evidence.cells(cells_in(SIZE))).all()


def test_teaching_repeats_exactly(name, model, prepared_frames):
    assert method_named(name).train(TrainingSet(prepared_frames[:10])) == model


def test_one_flat_drawn_frame_is_enough_to_learn_from(name):
    flat = np.full((96, 96), 120, np.uint8)
    detector = load_detector(name, method_named(name).train(TrainingSet([PreparedFrame.whole(flat)])))
    marked = flat.copy()
    marked[40:48, 20:70] = 60
    assert detector.detect(PreparedFrame.whole(marked)).peak > 2 * detector.detect(PreparedFrame.whole(flat)).peak


def test_too_small_a_frame_is_refused(name):
    with pytest.raises(PickglassError, match=rf"`{name}` needs at least .* 300x16"):
        method_named(name).train(TrainingSet([PreparedFrame.whole(np.zeros((16, 300), np.uint8))]))


def test_a_training_set_with_nothing_valid_is_refused(name, prepared_frames):
    with pytest.raises(PickglassError, match="ignore less"):
        method_named(name).train(
            TrainingSet([replace(prepared_frames[0], valid=np.zeros_like(prepared_frames[0].grey))])
        )
