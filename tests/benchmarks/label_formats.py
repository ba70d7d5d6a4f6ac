"""The same wood frames, labelled in each format: teaches from each, and evaluates on frames labelled likewise.

A third of the frames are stored sideways, as a phone stores them. `labelme`, `csv_boxes` and `label_img` label
those as stored, and the others upright. Name formats to run only those.
"""

import sys
import tempfile
from pathlib import Path

from edge.images import read_frame, resize, size_of
from edge.inspection.inspector import Inspector
from export.data.dataset import read_dataset
from export.evaluation.outcomes import judge_all
from export.evaluation.rates import Rate
from export.teaching.teach import Options, teach
from tests.benchmarks.common import data_folder
from tests.labelling import FORMATS, labelled

SIZE = (306, 112)


def wood(split, as_stored):
    data = read_dataset(data_folder() / "wood", split)
    for number, sample in enumerate([*data.good, *data.faulty]):
        frame = read_frame(sample.path)
        mask = sample.read_mask(size_of(frame))
        mask = None if mask is None else (resize(mask, SIZE) > 0).astype("uint8")
        yield labelled(f"{number:03}.jpg", resize(frame, SIZE), mask, "knot", 1 if number % 3 else 6, as_stored)


def measure(name, folder):
    for split in "train", "test":
        FORMATS[name](folder / f"{split} frames", list(wood(split, name in ("labelme", "csv_boxes", "label_img"))))
    recipe = teach(folder / "train frames", Options(detectors=("projection", "cues")))
    data = read_dataset(folder / "test frames", "test")
    results = judge_all(Inspector(recipe), [*data.good, *data.faulty])
    caught, rejected = (Rate.of(each.rejected for each in group) for group in (results.faulty, results.good))
    found = Rate.of(each.marked.found for each in results.faulty if each.marked)
    return f"{name}: caught {caught}, with a box on the label {found}, falsely rejected {rejected}"


if __name__ == "__main__":
    for name in sys.argv[1:] or FORMATS:
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(name, Path(scratch)), flush=True)
