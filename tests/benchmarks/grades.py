"""Twenty rolls of real cloth with planted defects: the report's four-point total beside the one from the planted sizes.

A roll is one good test picture and its mirror image in turn, 16 m long at 1 mm a pixel, with 30 holes, lines and stains
of 10 to 200 mm. Frames overlap by 30%, so many defects show twice or are cut by a frame's edge. They go through the
real inspection, line logic and records. The recipe is taught on the fabric's teaching pictures, mirrored likewise.
"""

import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from edge.images import read_frame, write_image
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
from tests.system.plant import photograph

ROLLS, FRAMES, DEFECTS, FPS = 20, 90, 30, 5


def by_hand(defects):
    """From each one's start along the roll and its longer side, in mm, with none of the product's code."""
    by_yard = Counter()
    for along, length in defects:
        by_yard[int(along // 914.4)] += 1 + (length > 76.2) + (length > 152.4) + (length > 228.6)
    return sum(min(points, 4) for points in by_yard.values())


def endless(picture, first, rows):
    return np.concatenate([picture, picture[::-1]]).take(np.arange(first, first + rows), axis=0, mode="wrap")


def taught_on(fabric):
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for path in sorted(fabric.glob("train/good/*")):
            picture = read_frame(path)
            write_image(Path(folder, path.name), endless(picture, random.integers(2 * len(picture)), len(picture)))
        return teach(Path(folder), Options(subject="web"))


def one_roll(recipe, inspector, picture, random, folder):
    """The report, and the total by hand."""
    (width, height), border = recipe.manifest.view.size, recipe.manifest.border_px
    step = round(0.7 * height)
    cloth, defects = endless(picture, 0, FRAMES * step + height), []
    for top in np.linspace(height, len(cloth) - 3 * height, DEFECTS).astype(int) + random.integers(
        height, size=DEFECTS
    ):
        length = np.exp(random.uniform(np.log(10), np.log(200)))
        cloth[top : top + height], (_, y, *sides) = planted(
            cloth[top : top + height], random.choice(KINDS), length, random
        )
        defects.append((top + y - border, max(sides)))
    line = {"kind": "web", "travel": "up", "speed_mm_s": step * FPS, "mm_per_pixel": 1.0}
    unit = VirtualUnit(
        {"data": str(folder), "camera": {"kind": "folder", "path": "/", "fps": FPS}, "line": line}, False
    )
    unit.recipe = describe(recipe.manifest, RecipeInfo("cloth", 1, recipe.digest, 1, 1.0, 5.0, width), unit.config)
    unit.outcomes = unit.events = reports = []
    unit.become_ready()
    unit.at(0.1, unit.machine.coverage.ask, Note(STARTED, "R", RollChange(0, "R")), 0.1)
    for number in range(FRAMES):
        frame = photograph(cloth[number * step : number * step + height], random)
        unit.frame((number + 1) / FPS, inspector.inspect(frame), brightness=brightness(frame))
    end = (FRAMES + 0.5) / FPS
    unit.at(end, unit.machine.coverage.ask, Note(ENDED, "R", RollChange(1)), end)
    unit.run(end + 0.05)
    with closing(open_for_recording(HistoryFolder(folder))) as db:
        Writer(unit.config).write(db, [QueuedReport(report, report.at, "run") for report in reports], 1e9)
    return Rolls(unit.config).report(1), by_hand(defects)


def sound_picture(fabric, inspector, random):
    """One that the recipe passes wherever a frame begins. A false alarm would come again in every turn of the roll."""
    for path in random.permutation(sorted(fabric.glob("test/good/*"))):
        picture = read_frame(path)
        starts = range(0, 2 * len(picture), len(picture) // 3)
        if all(inspector.inspect(endless(picture, start, len(picture))).passed for start in starts):
            return picture
    raise SystemExit(f"no picture of {fabric} passes")


def main():
    fabrics, errors = sorted((data_folder() / "aitex").iterdir()), []
    for first, fabric in enumerate(fabrics):
        inspector = Inspector(recipe := taught_on(fabric))
        for seed in range(first, ROLLS, len(fabrics)):
            random = np.random.default_rng(seed)
            with tempfile.TemporaryDirectory() as folder:
                report, due = one_roll(
                    recipe, inspector, sound_picture(fabric, inspector, random), random, Path(folder)
                )
            roll = report.roll
            errors.append(roll.grade.points / due - 1)
            print(
                f"fabric {fabric.name}, roll {seed:2}: {roll.grade.points} points, by hand {due} ({errors[-1]:+.1%});"
                f" {roll.defects} defects for {DEFECTS}, {roll.uninspected_mm:.0f} mm uninspected",
                flush=True,
            )
    within = np.sum(np.round(np.abs(errors), 9) <= 0.1)
    print(f"{within} of {ROLLS} rolls within 10%; the worst is off by {np.abs(errors).max():.1%}")


if __name__ == "__main__":
    main()
