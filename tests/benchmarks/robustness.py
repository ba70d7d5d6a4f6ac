"""What the default recipe does when the light or the angle changes, on the wrong product, and after bad teaching."""

import shutil
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from edge.images import read_frame, resize, size_of
from edge.inspection.inspector import Inspector
from export.data.dataset import read_dataset
from export.teaching.teach import Options, teach
from tests.benchmarks.common import data_folder


def lit(gain):
    return lambda frame: cv2.convertScaleAbs(frame, alpha=gain)


def turned(degrees):
    def turn(frame):
        width, height = size_of(frame)
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        return cv2.warpAffine(frame, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)

    return turn


CHANGES = {"as taught": lit(1), "20% less light": lit(0.8), "20% more light": lit(1.2), "2 degree turn": turned(2)}


def taught_on(paths):
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            shutil.copy(path, folder)
        return teach(Path(folder), Options())


def rejected(recipe, frames):
    inspector = Inspector(recipe)
    return [not inspector.inspect(resize(frame, recipe.manifest.view.size)).passed for frame in frames]


def main(families):
    sets = {family: sorted(path.parent for path in (data_folder() / family).glob("**/train")) for family in families}
    for family, roots in sets.items():
        tallies = {}
        for root in roots:
            teaching, test = [sample.path for sample in read_dataset(root).good], read_dataset(root, "test")
            good, faulty = ([read_frame(sample.path) for sample in group] for group in (test.good, test.faulty))
            recipe = taught_on(teaching)
            found = {f"false rejects, {name}": rejected(recipe, map(change, good)) for name, change in CHANGES.items()}
            others = [sample.path for other in roots if other != root for sample in read_dataset(other, "test").good]
            found["other products of the family rejected"] = rejected(recipe, map(read_frame, others[::2]))
            found["caught"] = rejected(recipe, faulty)
            for planted in (test.faulty[0], test.faulty[len(faulty) // 2]):
                spoilt = taught_on([*teaching[1:], planted.path])
                named = any(
                    line.startswith("Left out") and planted.path.name in line for line in spoilt.manifest.teaching
                )
                tallies.setdefault("caught, one faulty teaching frame", []).extend(rejected(spoilt, faulty))
                tallies.setdefault("that frame named", []).append(named)
            for name, outcomes in found.items():
                tallies.setdefault(name, []).extend(outcomes)
        for name, outcomes in sorted(tallies.items()):
            if outcomes:
                print(f"{family:8} {name:42} {np.mean(outcomes):.3f}  of {len(outcomes)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["aitex", "wood"])
