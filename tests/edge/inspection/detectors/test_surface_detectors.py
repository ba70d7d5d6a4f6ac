"""`rbf` and `fmmis`, taught from folders and judged by the inspector."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from edge.images import to_grey, write_image
from edge.inspection.detectors import load_detector
from edge.inspection.detectors.evidence import pixels_of
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from edge.inspection.verdict import Reason
from export.data.training_set import Example, TrainingSet
from export.teaching.teach import Options, teach
from export.trainers import method_named
from tests.surfaces import BOARD_DAMAGE, DARK_BELT, board, damaged_board, flawed_strip, strip, write_strips

NAMES = ["rbf", "fmmis"]


def touches(defect, mask):
    return mask[pixels_of(defect)].any()


@pytest.fixture(scope="module", params=NAMES)
def steel(request, tmp_path_factory):
    """Taught with no good frames."""
    folder = write_strips(tmp_path_factory.mktemp("steel"), ("inclusion", "patch", "scratch"), 10)
    return Inspector(teach(folder, Options([request.param])))


@pytest.mark.parametrize("kind", ["inclusion", "patch", "scratch"])
def test_defects_are_found_and_named(steel, kind):
    for seed in range(100, 106):
        frame, mask = flawed_strip(seed, kind)
        strongest = steel.inspect(frame).defects[0]
        assert strongest.kind == kind and touches(strongest, mask)


def test_a_kind_that_was_never_taught_is_found(steel):
    assert not any(steel.inspect(flawed_strip(seed, "blister")[0]).passed for seed in range(6))


def test_many_defects_of_one_kind_do_not_blind_rbf_to_a_plain_spot():
    flawed = [flawed_strip(seed, "scratch") for seed in range(60)]
    faulty = [Example(PreparedFrame.whole(frame), "scratch", mask) for frame, mask in flawed]
    detector = load_detector(
        "rbf", method_named("rbf").train(TrainingSet([PreparedFrame.whole(strip(s)) for s in range(20)], faulty))
    )
    clean = [strip(seed) for seed in range(200, 220)]
    spotted = [cv2.circle(frame.copy(), (60, 60), 4, (0.6 * frame.mean(),), cv2.FILLED) for frame in clean]
    peaks = [[detector.detect(PreparedFrame.whole(frame)).peak for frame in frames] for frames in (clean, spotted)]
    assert min(peaks[1]) > max(peaks[0])


@pytest.mark.parametrize("light", [0.8, 1, 1.2])
def test_clean_strip_passes(steel, light):
    assert sum(steel.inspect(cv2.convertScaleAbs(strip(seed), alpha=light)).passed for seed in range(200, 240)) >= 38


def test_what_is_not_valid_is_not_judged(steel):
    ((limit, detector),) = steel.scanner.detectors
    frame, mask = flawed_strip(100, "patch")
    cut_out = replace(PreparedFrame.whole(frame), valid=~cv2.dilate(mask, np.ones((9, 9), np.uint8)))
    assert detector.detect(cut_out).peak < limit.limit < detector.detect(PreparedFrame.whole(frame)).peak
    assert detector.detect(replace(cut_out, valid=np.zeros_like(mask))).peak == 0


@pytest.fixture(
    scope="module",
    params=[
        ("fmmis", DARK_BELT, np.asarray),
        ("fmmis", DARK_BELT, to_grey),
        ("fmmis", (245, 245, 245), np.asarray),
        ("rbf", DARK_BELT, np.asarray),
    ],
    ids=["fmmis", "fmmis in grey", "fmmis on a bright belt", "rbf"],
)
def wood(request, tmp_path_factory):
    """Taught from good boards alone."""
    name, belt, camera = request.param
    folder = tmp_path_factory.mktemp("wood")
    for seed in range(12):
        write_image(folder / f"{seed}.bmp", camera(board(seed, belt)))
    inspector = Inspector(teach(folder, Options([name], material="pieces")))
    return belt, lambda frame: inspector.inspect(camera(frame))


@pytest.mark.parametrize("name", BOARD_DAMAGE)
def test_damage_that_looks_like_belt_is_rejected(wood, name):
    belt, inspect = wood
    frame, mask = damaged_board(30, name, belt)
    assert any(touches(defect, mask) for defect in inspect(frame).defects)


def test_a_hairline_crack_is_rejected(wood):
    belt, inspect = wood
    assert not inspect(cv2.line(board(31, belt), (200, 0), (206, 223), DARK_BELT)).passed


def test_edges_ends_and_gaps_are_not_defects(wood):
    belt, inspect = wood
    stretches = [((0, 224),), ((90, 224),), ((0, 60),), ((0, 70), (140, 224))]
    assert all(inspect(board(3, belt, 20, 550, rows)).passed for rows in stretches)  # a taught grain, newly placed
    assert inspect(board(44, belt, rows=())).reason is Reason.NO_MATERIAL


@pytest.mark.parametrize("name", NAMES)
def test_training_repeats(name):
    frames = [PreparedFrame.whole(strip(seed, (96, 96))) for seed in range(4)]
    assert method_named(name).train(TrainingSet(frames)) == method_named(name).train(TrainingSet(frames))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("size", [(9, 9), (1001, 7), (33, 257)])
def test_flat_frames_of_odd_sizes_can_be_taught(name, size):
    frame = np.full(size[::-1], 120, np.uint8)
    detector = load_detector(name, method_named(name).train(TrainingSet([PreparedFrame.whole(frame)] * 2)))
    marked = cv2.circle(frame.copy(), (size[0] // 2, size[1] // 2), 2, (20,), cv2.FILLED)
    assert detector.detect(PreparedFrame.whole(marked)).peak > detector.detect(PreparedFrame.whole(frame)).peak
