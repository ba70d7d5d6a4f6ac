"""Shows how `rbf` and the grader do on hot-rolled strip: kinds, verdicts, clean strip, and the paper's features."""

import shutil
import tempfile
from itertools import compress
from pathlib import Path

import cv2
import numpy as np

from edge.inspection.detectors.evidence import Spot
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from edge.vision.defect_features import FEATURES, PAPER_FEATURES, describe
from export.data.training_set import Example, TrainingSet
from export.teaching.teach import Options, teach
from export.trainers import classifier
from export.trainers.fmmis import true_boxes
from tests.benchmarks.common import Row, data_folder
from tests.benchmarks.surface_sets import is_located, read_split, speed_row
from tests.planting import planted

PAPER_KINDS = ("inclusion", "scratches")
CLEARANCE = np.ones((17, 17), np.uint8)


def feature_errors(train, test):
    """The share of misnamed defects, given the box of each frame's largest: the paper's features, then all."""
    known, names = classifier.examples(
        TrainingSet([PreparedFrame.whole(train[0][0])], [Example(PreparedFrame.whole(f), *e) for f, *e in train])
    )
    boxes = [max(true_boxes(mask).tolist(), key=lambda box: box[2] * box[3]) for _, _, mask in test]
    asked = np.array(
        [describe(PreparedFrame.whole(frame), Spot(*box, 0)) for (frame, *_), box in zip(test, boxes, strict=True)]
    )
    for count in (len(PAPER_FEATURES), len(FEATURES)):
        kinds, layer, weights = classifier.fit_network(known[:, :count], np.array(names))
        answers = np.array(kinds)[(layer(asked[:, :count]) @ weights).argmax(axis=1)]
        yield np.mean(answers != [kind for _, kind, _ in test])


def verdict_rows(folder, test, accepted):
    with tempfile.TemporaryDirectory() as name:
        for part in (f"{top}/{kind}" for top in ("train", "ground_truth") for kind in PAPER_KINDS):
            shutil.copytree(folder / part, Path(name) / part)
        inspector = Inspector(teach(Path(name), Options(["rbf"], accept=(accepted,))))
    passed = [inspector.inspect(frame).passed for frame, _, _ in test]
    wrong = [kind for (_, kind, _), passes in zip(test, passed, strict=True) if passes != (kind == accepted)]
    error = f"{len(wrong) / len(test):.1%} ({sum(kind != accepted for kind in wrong)} bad frames passed)"
    note = "whole frames: a missed defect counts, and so does an unmarked flaw that rejects an acceptable frame"
    yield Row("rbf", f"verdict error, {accepted} accepted", "1.85%", error, note)
    random, frames = np.random.default_rng(0), [each[0] for each in compress(test, passed)]
    for kind, lengths in ("hole", (8, 20)), ("line", (40, 100)):
        spoiled = (planted(frame, kind, random.uniform(*lengths), random)[0] for frame in frames)
        rejected = np.mean([not inspector.inspect(frame).passed for frame in spoiled])
        yield Row("rbf", f"{accepted} accepted, a {kind} added: rejected", "no figure", f"{rejected:.1%}")


def clean_crops(test, side):
    """From each frame that has one, a random square at least 8 px from any mask, mirrored up to the frame's size."""
    random = np.random.default_rng(0)
    for frame, _, mask in test:
        marked = cv2.integral(cv2.dilate(mask, CLEARANCE) // 255)
        free = np.argwhere(
            marked[side:, side:] + marked[:-side, :-side] == marked[side:, :-side] + marked[:-side, side:]
        )
        if len(free):
            y, x = random.choice(free)
            yield np.pad(frame[y : y + side, x : x + side], [(0, size - side) for size in frame.shape], "symmetric")


def rows(data):
    folder = data / "steel"
    train, test = read_split(folder, "train"), read_split(folder, "test")
    inspector = Inspector(teach(folder, Options(["rbf"])))
    strongest = [(next(iter(inspector.inspect(frame).defects), None), kind, mask) for frame, kind, mask in test]
    named = np.mean([bool(defect) and defect.kind == kind for defect, kind, _ in strongest])
    located = np.mean([is_located(defect, mask) for defect, _, mask in strongest if defect])
    note = "three kinds on hot-rolled strip, taught with no good frames; the paper has two on stainless strip"
    yield Row("rbf", "frames whose defect is found and rightly named", "no figure", f"{named:.1%}", note)
    yield Row("rbf", "found defects that are located", "no figure", f"{located:.1%}")

    pair_train, pair_test = ([each for each in split if each[1] in PAPER_KINDS] for split in (train, test))
    for label, published, splits in (("two", "1.85%", (pair_train, pair_test)), ("three", "no figure", (train, test))):
        papers, ours = feature_errors(*splits)
        yield Row("rbf", f"{label} kinds, box given: error with area and complexity", published, f"{papers:.1%}")
        yield Row("rbf", f"{label} kinds, box given: error with our features", published, f"{ours:.1%}")
    for accepted in PAPER_KINDS:
        yield from verdict_rows(folder, pair_test, accepted)

    for side in (48, 64, 100):
        passed = [inspector.inspect(crop).passed for crop in clean_crops(test, side)]
        yield Row("rbf", f"mask-free {side} px crops that pass", "no figure", f"{np.mean(passed):.1%} of {len(passed)}")
    ((limit, detector),) = inspector.scanner.detectors
    rests = [PreparedFrame(frame, ~cv2.dilate(mask, CLEARANCE), np.eye(2, 3)) for frame, _, mask in test]
    passed = np.mean([detector.detect(prepared).peak <= limit.limit for prepared in rests])
    note = "the set marks each frame's most striking flaws, so mask-free strip is not always clean"
    yield Row("rbf", "frames that pass with their masks cut out", "no figure", f"{passed:.1%}", note)
    yield speed_row("rbf", detector, [PreparedFrame.whole(frame) for frame, _, _ in test[::15]], "no figure")


if __name__ == "__main__":
    for row in rows(data_folder()):
        print(f"{row.measure}: {row.ours}")
