"""Twenty rolls of real cloth with planted defects: the report's four-point total beside the one from the planted sizes.

A roll is a fabric's good test pictures that its recipe passes, end to end at 1 mm a pixel. Frames go through the real
inspection, line logic and records. Every third frame has a hole, line or stain of 10 to 200 mm.
"""

import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from edge.images import read_frame
from edge.inspection.image_quality import brightness
from edge.inspection.inspector import Inspector
from edge.line.messages import Note, RecipeInfo, RollChange
from edge.records.database import HistoryFolder, open_for_recording
from edge.records.rolls import ENDED, STARTED, Rolls
from edge.records.writer import QueuedReport, Writer
from edge.runtime.worker import describe
from export.teaching.teach import Options, teach
from tests.benchmarks.common import data_folder
from tests.edge.line.virtual import VirtualUnit
from tests.planting import KINDS, planted

ROLLS, FRAMES, FPS = 20, 90, 5


def by_hand(defects):
    """From each one's start along the roll and its longer side, in mm, with none of the product's code."""
    by_yard = Counter()
    for along, length in defects:
        by_yard[int(along // 914.4)] += 1 + (length > 76.2) + (length > 152.4) + (length > 228.6)
    return sum(min(points, 4) for points in by_yard.values())


def one_roll(recipe, inspector, cloth, random, folder):
    """The report, and the total by hand. Frames abut, as far as the recipe sees them."""
    (width, height), border = recipe.manifest.view.size, recipe.manifest.border_px
    step = height - 2 * border
    line = {"kind": "web", "travel": "up", "speed_mm_s": step * FPS, "mm_per_pixel": 1.0}
    unit = VirtualUnit(
        {"data": str(folder), "camera": {"kind": "folder", "path": "/", "fps": FPS}, "line": line}, False
    )
    unit.recipe = describe(recipe.manifest, RecipeInfo("cloth", 1, recipe.digest, 1, 1.0, 5.0, width), unit.config)
    unit.outcomes = unit.events = reports = []
    unit.become_ready()
    unit.at(0.1, unit.machine.coverage.ask, Note(STARTED, "R", RollChange(0, "R")), 0.1)
    defects = []
    for number in range(FRAMES):
        frame = cloth[random.integers(len(cloth))]
        if number % 3 == 1:
            length = np.exp(random.uniform(np.log(10), np.log(min(200, 0.8 * min(width, height)))))
            frame, (_, y, *sides) = planted(frame, random.choice(KINDS), length, random)
            defects.append((number * step + y - border, max(sides)))
        unit.frame((number + 1) / FPS, inspector.inspect(frame), brightness=brightness(frame))
    end = (FRAMES + 0.5) / FPS
    unit.at(end, unit.machine.coverage.ask, Note(ENDED, "R", RollChange(1)), end)
    unit.run(end + 0.05)
    with closing(open_for_recording(HistoryFolder(folder))) as db:
        Writer(unit.config).write(db, [QueuedReport(report, report.at, "run") for report in reports], 1e9)
    return Rolls(unit.config).report(1), by_hand(defects)


def main():
    fabrics, errors = sorted((data_folder() / "aitex").iterdir()), []
    for first, fabric in enumerate(fabrics):
        recipe = teach(fabric / "train/good", Options())
        inspector = Inspector(recipe)
        cloth = [
            frame for frame in map(read_frame, sorted(fabric.glob("test/good/*"))) if inspector.inspect(frame).passed
        ]
        for seed in range(first, ROLLS, len(fabrics)):
            with tempfile.TemporaryDirectory() as folder:
                report, due = one_roll(recipe, inspector, cloth, np.random.default_rng(seed), Path(folder))
            roll = report.roll
            errors.append(roll.grade.points / due - 1)
            print(
                f"fabric {fabric.name}, roll {seed:2}: {roll.grade.points} points, by hand {due} ({errors[-1]:+.1%});"
                f" {roll.defects} defects of {FRAMES // 3}, {roll.uninspected_mm:.0f} mm uninspected",
                flush=True,
            )
    print(
        f"{np.sum(np.abs(errors) <= 0.1)} of {ROLLS} rolls within 10%; the worst is off by {np.abs(errors).max():.1%}"
    )


if __name__ == "__main__":
    main()
