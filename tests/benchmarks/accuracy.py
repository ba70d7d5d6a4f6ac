"""Default teaching on each family of public sets: taught on train/, judged on test/.

python -m tests.benchmarks.accuracy [--labelled] [--fps N] [FAMILY...]
"""

from argparse import ArgumentParser
from collections import defaultdict

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

from edge.images import read_frame, size_of
from edge.inspection.inspector import Inspector
from export.data.dataset import read_dataset
from export.teaching.teach import Options, teach
from tests.benchmarks.common import data_folder

FAMILIES = ("cloth", "aitex", "wood", "commutator", "bottle", "figurine")
FAMILIES += ("transistor", "juice", "screw", "magnet", "toothbrush", "casting", "solar")


def is_on(defect, mask):
    """The box touches the mask, and half of it lies within 12 px of the mask."""
    box = np.s_[defect.y : defect.y + defect.height, defect.x : defect.x + defect.width]
    return mask[box].any() and np.mean(cv2.dilate(mask, np.ones((25, 25), np.uint8))[box] > 0) >= 0.5


def measure(root, options, labelled=False):
    inspector, tallies = Inspector(teach(root if labelled else root / "train" / "good", options)), defaultdict(list)
    test, scores = read_dataset(root, "test"), []
    for sample in test.good + test.faulty:
        frame = read_frame(sample.path)
        verdict, mask = inspector.inspect(frame), sample.read_mask(size_of(frame))
        scores.append(verdict.score)
        tallies["caught" if sample.kind else "false rejects"].append(not verdict.passed)
        if mask is not None and not verdict.passed:
            tallies["located"].append(bool(verdict.defects) and is_on(verdict.defects[0], mask))
    tallies["AUROC"].append(roc_auc_score([False] * len(test.good) + [True] * len(test.faulty), scores))
    return tallies


def main():
    parser = ArgumentParser()
    parser.add_argument("families", nargs="*", default=FAMILIES)
    parser.add_argument("--labelled", action="store_true")
    parser.add_argument("--fps", type=float)
    arguments = parser.parse_args()
    options = Options(frames_per_second=arguments.fps)
    for family in arguments.families:
        tallies = defaultdict(list)
        for train in sorted((data_folder() / family).glob("**/train")):
            for name, values in measure(train.parent, options, arguments.labelled).items():
                tallies[name] += values
        cells = (f"{name} {np.mean(values):.3f} of {len(values)}" for name, values in sorted(tallies.items()))
        print(f"{family:11}", ", ".join(cells), flush=True)


if __name__ == "__main__":
    main()
