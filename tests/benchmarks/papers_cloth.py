"""Holds gabor, ffn and projection against their papers, on glossary31 and aitex, through the product's own graphs.

Run as `python -m tests.benchmarks.papers cloth`.
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from edge.images import list_images, read_frame, size_of, to_grey, write_image
from edge.inspection.detectors import ffn
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from export.data.dataset import Sample, read_dataset
from export.data.training_set import Example, TrainingSet
from export.teaching.teach import Options, teach
from export.trainers import ffn as ffn_trainer
from tests.benchmarks.common import Row
from tests.benchmarks.glossary_patches import gabor_rows


def rows(data):
    fabrics = []
    for path in list_images(data / "glossary31"):
        if not path.stem.endswith("_mask"):
            grey = to_grey(read_frame(path))
            fabrics.append(
                (grey, Sample(path, mask_path=path.with_name(f"{path.stem}_mask.png")).read_mask(size_of(grey)))
            )
    yield from projection_rows(fabrics)
    yield from ffn_rows(data / "aitex")
    yield from gabor_rows(fabrics)


def share(flags):
    return f"{np.mean(flags):.3f} ({np.sum(flags)} of {len(flags)})"


def projection_rows(fabrics):
    trials = [
        projection_trial(grey.T if upright else grey, mask.T if upright else mask)
        for grey, mask in fabrics
        for upright in (False, True)
        if (mask.T if upright else mask).mean(axis=1).max() > 0.9 * 255
    ]
    found, ahead, false_rejects = zip(*trials, strict=True)
    yield Row(
        "projection",
        "full-width and full-length faults found at the taught limit",
        "examples only",
        share(found),
        "glossary31 has one picture per fabric, so each is cut into frames of 128x64 along the fault. Three in four of "
        "the clean frames teach. A fault counts if a box touches it.",
    )
    yield Row("projection", "the other clean frames rejected at that limit", "-", share(np.concatenate(false_rejects)))
    yield Row("projection", "faults that outscore all those clean frames", "-", share(ahead))


def projection_trial(grey, mask):
    """For a fault that runs along the rows."""

    def windows(step):
        return [np.s_[y : y + 64, x : x + 128] for y in range(0, len(grey) - 63, step) for x in range(0, 512, 128)]

    clean = [np.ascontiguousarray(grey[window]) for window in windows(64) if not mask[window].any()]
    clean = [clean[index] for index in np.random.default_rng(0).permutation(len(clean))]
    taught, unseen = clean[len(clean) // 4 :], clean[: len(clean) // 4]
    with tempfile.TemporaryDirectory() as folder:
        for number, frame in enumerate(taught):
            write_image(Path(folder, f"{number}.png"), frame)
        inspector = Inspector(teach(Path(folder), Options(detectors=["projection"])))
    found, highest = False, 0
    for window in windows(32):
        if mask[window].mean(axis=1).max() > 0.9 * 255:
            verdict = inspector.inspect(np.ascontiguousarray(grey[window]))
            found |= any(mask[window][d.y : d.y + d.height, d.x : d.x + d.width].any() for d in verdict.defects)
            highest = max(highest, verdict.score if verdict.defects or verdict.score <= 1 else 0)
    scores = np.array([inspector.inspect(frame).score for frame in unseen])
    return found, highest > scores.max(), scores > 1


def ffn_rows(aitex):
    results = defaultdict(list)
    for fabric in sorted(path for path in aitex.iterdir() if path.is_dir()):
        test = read_dataset(fabric, "test")
        taught, unseen = (
            [PreparedFrame.whole(read_frame(s.path)) for s in d.good] for d in (read_dataset(fabric), test)
        )
        examples = []
        for sample in test.faulty:
            frame = read_frame(sample.path)
            # A file's name holds its number, the code of its kind of defect, and its fabric.
            examples.append(
                Example(PreparedFrame.whole(frame), sample.path.stem.split("_")[1], sample.read_mask(size_of(frame)))
            )
        for kind in sorted({example.kind for example in examples}):
            training_set = TrainingSet(taught, [example for example in examples if example.kind == kind])
            others = [example for example in examples if example.kind != kind]
            for paint in (False, True):
                for measure, flags in ffn_trial(training_set, paint, others, unseen).items():
                    results[paint, measure] += flags
    note = (
        "Each kind of each aitex fabric teaches in turn. Segmented: the 9x9 median marks a pixel of the defect. Half "
        "of these defects are specks under 8 px wide; the paper's are bars and stains under a backlight."
    )
    for (paint, measure), flags in sorted(results.items(), key=lambda item: item[0][0]):
        source = "one real kind and paint (teach)" if paint else "one real kind alone"
        yield Row("ffn", f"{source}: {measure}", "examples only", share(flags), note)
        note = ""


def ffn_trial(training_set, paint, others, unseen):
    detector = ffn.FfnDetector(ffn_trainer.fit(training_set, *ffn_trainer.samples(training_set, paint=paint)).model())

    def segmented(prepared):
        return ffn.segment(detector.classify(prepared)[0])

    highest = max(detector.detect(prepared).peak for prepared in unseen)
    return {
        "other kinds segmented": [cv2.bitwise_and(segmented(e.prepared), e.mask).any() for e in others],
        "good frames with a segment": [segmented(prepared).any() for prepared in unseen],
        "other kinds above every good frame": [
            detector.detect(e.prepared).heat[e.mask > 0].max() > highest for e in others
        ],
    }
