"""Shows what `fmmis` finds on sawn boards, how well its rectangles fit, and what it and the material step cost."""

import numpy as np
from sklearn.metrics import roc_auc_score

from edge.inspection.inspector import Inspector
from edge.inspection.material import MaterialFinder
from export.teaching.teach import Options, teach
from export.trainers.fmmis import overlaps, true_boxes
from tests.benchmarks.common import Row, data_folder, race
from tests.benchmarks.surface_sets import is_located, read_split, speed_row


def matches(spots, mask):
    """For each marked defect, largest first: (IoU, area rate) of the best box that touches it, or zeros."""
    truths = np.array(sorted(true_boxes(mask).tolist(), key=lambda box: -box[2] * box[3]))
    boxes = np.reshape([(spot.x, spot.y, spot.width, spot.height) for spot in spots], (-1, 4))
    return [
        (shares.max(), max(1 - abs(boxes[shares.argmax(), 2:].prod() / truth[2:].prod() - 1), 0))
        if shares.any()
        else (0, 0)
        for truth, shares in zip(truths, overlaps(truths, boxes), strict=True)
    ]


def rows(data):
    recipe = teach(data / "wood", Options(["fmmis"]))
    inspector, test = Inspector(recipe), read_split(data / "wood", "test")
    verdicts = [inspector.inspect(frame) for frame, _, _ in test]
    faulty, rejected = np.array([kind is not None for _, kind, _ in test]), np.array([not v.passed for v in verdicts])
    auroc = roc_auc_score(faulty, [verdict.score for verdict in verdicts])
    yield Row("fmmis", "AUROC", "no figure", f"{auroc:.3f}", "whole boards on a belt, with many knots under 10 px")
    ours = f"{rejected[faulty].mean():.0%}, with {rejected[~faulty].mean():.0%} false rejects"
    yield Row("fmmis", "faulty frames rejected at the taught limit", "no figure", ours)
    pairs = [(v.defects[0], mask) for v, (_, kind, mask) in zip(verdicts, test, strict=True) if kind and v.defects]
    yield Row("fmmis", "of those, located", "no figure", f"{np.mean([is_located(*pair) for pair in pairs]):.0%}")

    ((limit, detector),) = inspector.scanner.detectors
    prepared_frames = [inspector.prepare(frame) for frame, _, _ in test]
    looks = [(detector.detect(prepared), mask) for prepared, (_, _, mask) in zip(prepared_frames, test, strict=True)]
    grain = [spot.raw for evidence, mask in looks if mask is None for spot in evidence.candidates]
    for label, level in (("the taught limit", limit.limit), ("6% of grain boxes", np.quantile(grain, 0.94))):
        fits = np.array(
            [
                fit
                for look, mask in looks
                if mask is not None
                for fit in matches([spot for spot in look.candidates if spot.raw >= level], mask)
            ]
        )
        found = fits[:, 0] > 0
        yield Row("fmmis", f"defects found, at {label}", "95%", f"{found.mean():.1%} of {len(found)}")
    overlap, area_rate = fits[found].mean(axis=0)
    note = (
        "the paper flags 6% of grain lines; we flag 6% of the boxes grown on good frames, and count every marked defect"
    )
    yield Row("fmmis", "area rate of those found", "94.4%", f"{area_rate:.1%}", note)
    yield Row("fmmis", "IoU of those found", "no figure", f"{overlap:.2f}")

    yield speed_row("fmmis", detector, prepared_frames[::10], "110 ms at 320x240")
    material = MaterialFinder(recipe.model("material"))
    ms = race({"material": lambda: material(prepared_frames[0].image)})["material"]
    yield Row("fmmis", "time to find the material", "no figure", f"{ms:.2f} ms")


if __name__ == "__main__":
    for row in rows(data_folder()):
        print(f"{row.measure}: {row.ours}")
