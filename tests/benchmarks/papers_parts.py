"""Shows what `frangi` finds on real bottle mouths and on generated ribbed transparent parts, and its filter's speed."""

import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from edge.images import read_frame, write_image
from edge.inspection.inspector import Inspector
from export.data.dataset import read_dataset
from export.teaching.teach import Options, teach
from tests.benchmarks.common import Row, data_folder
from tests.benchmarks.frangi_speed import filter_times
from tests.parts import ribbed_part

CONTRASTS = (0.08, 0.10, 0.15)
SEEDS = range(100, 105)
TAUGHT, JUDGED = 40, 100


def ribbed_rates(folder, seed, count, contrasts):
    """The share of good parts rejected, and by contrast the share of scratches that a rejecting box touches."""
    random = np.random.default_rng(seed)
    for number in range(TAUGHT):
        write_image(folder / f"{number}.png", ribbed_part(random)[0])
    inspector = Inspector(teach(folder, Options(detectors=["frangi"])))

    def is_found(frame, mask):
        boxes = inspector.inspect(frame).defects
        return any(mask[box.y : box.y + box.height, box.x : box.x + box.width].any() for box in boxes)

    rejected = np.mean([not inspector.inspect(ribbed_part(random)[0]).passed for _ in range(count)])
    return rejected, {
        each: np.mean([is_found(*ribbed_part(random, scratch=each)) for _ in range(count)]) for each in contrasts
    }


def bottle_auroc(folder):
    inspector, test = Inspector(teach(folder, Options(detectors=["frangi"]))), read_dataset(folder, "test")
    samples = test.good + test.faulty
    scores = [inspector.inspect(read_frame(sample.path)).score for sample in samples]
    return roc_auc_score([sample.kind is not None for sample in samples], scores)


def rows(data):
    auroc = bottle_auroc(data / "bottle")
    yield Row("frangi", "AUROC", "examples only", f"{auroc:.3f}", "glass bottle mouths, not car light guides")
    with tempfile.TemporaryDirectory() as folder:
        runs = [ribbed_rates(Path(folder), seed, JUDGED, CONTRASTS) for seed in SEEDS]
    note = f"{JUDGED * len(SEEDS)} generated ribbed parts, moved up to 5 px and 1 degree, light within 10%"
    for contrast in CONTRASTS:
        found = np.mean([rates[contrast] for _, rates in runs])
        yield Row("frangi", f"scratches of {contrast:.0%} contrast found", "examples only", f"{found:.1%}", note)
    yield Row("frangi", "false rejects", "examples only", f"{np.mean([rate for rate, _ in runs]):.1%}", note)
    times = filter_times()
    ours = f"{times['ours']:.1f} ms, {times['scikit-image'] / times['ours']:.0f} times faster than scikit-image"
    yield Row("frangi", "filter, both polarities, 640x480", "no figure", ours)


if __name__ == "__main__":
    for row in rows(data_folder()):
        print(f"{row.measure}: {row.ours}")
