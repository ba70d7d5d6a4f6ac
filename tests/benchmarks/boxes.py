"""Planted holes, lines and stains of 10 to 200 px on real cloth: how many get one box, of the right length."""

import numpy as np

from edge.images import read_frame
from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from tests.benchmarks.common import data_folder
from tests.planting import KINDS, is_measured, planted


def trials(folder, count):
    """For each planted defect: its kind, its box, and the verdict."""
    inspector, random = Inspector(teach(folder / "train/good", Options())), np.random.default_rng(0)
    frames = [read_frame(path) for path in sorted(folder.glob("test/good/*"))]
    frames = [frame for frame in frames if inspector.inspect(frame).passed]
    for number in range(count if frames else 0):
        frame, kind = frames[number % len(frames)], KINDS[number % len(KINDS)]
        length = np.exp(random.uniform(np.log(10), np.log(min(200, 0.8 * min(frame.shape[:2])))))
        spoiled, box = planted(frame, kind, length, random)
        yield kind, box, inspector.inspect(spoiled)


def main():
    for family, count in ("aitex", 150), ("cloth", 9):
        results = [each for folder in sorted((data_folder() / family).iterdir()) for each in trials(folder, count)]
        for kinds in (*([kind] for kind in KINDS), KINDS):
            own = [(box, verdict.defects) for kind, box, verdict in results if kind in kinds]
            found = np.mean([bool(defects) for _, defects in own])
            right = np.mean([len(defects) == 1 and is_measured(defects[0], box) for box, defects in own])
            print(f"{family:6} {', '.join(kinds):18} {len(own):4} planted, {found:.1%} found, {right:.1%} right")


if __name__ == "__main__":
    main()
