"""Fills a history with the outcomes of a made-up cloth line, through the recorder's own writer."""

import random
import time
from contextlib import closing

from msgspec.structs import replace

from edge.inspection.verdict import Reason
from edge.line.messages import Event, RecipeInfo, RollChange
from edge.records.database import HistoryFolder, open_for_recording
from edge.records.rolls import STARTED
from edge.records.writer import QueuedReport, Writer
from tests.edge.records.feeding import finding, outcome

RECIPES = [RecipeInfo(name, 1, f"{name}-1", 1, 1.0, 5.0, 1524.0) for name in ("twill", "denim", "poplin")]
KINDS = (None, "hole", "stain", "slub", "broken end")
STEP_MM, PERIOD_S = 40.0, 0.1


def fill(config, outcomes=1_000_000, per_roll=10_000, defect_rate=0.02):
    """The last roll is left open, and ends now. The first has the only "moth" and the only frozen frame."""
    folder, chance = HistoryFolder(config.data), random.Random(1)
    writer, began = Writer(config), time.time() - outcomes * PERIOD_S
    with closing(open_for_recording(folder)) as db:
        writer.begin(db)
        for roll, first in enumerate(range(0, outcomes, per_roll)):
            name = f"R-{roll + 1:04}"
            start = Event(at=0.0, kind=STARTED, text=name, part=first, roll=RollChange(roll, name))
            items = [QueuedReport(start, began + first * PERIOD_S, "run")]
            recipe = RECIPES[roll // 5 % len(RECIPES)]
            for index in range(first, min(first + per_roll, outcomes)):
                items.append(
                    QueuedReport(
                        replace(_stretch(index, chance, defect_rate), recipe=recipe), began + index * PERIOD_S, "run"
                    )
                )
            writer.write(db, items, most_roll_rows=1e9)


def _stretch(index, chance, defect_rate):
    where = {"at": index * PERIOD_S, "start_mm": index * STEP_MM, "end_mm": (index + 1) * STEP_MM}
    if index == 1 or chance.random() < defect_rate:
        kind = "moth" if index == 1 else chance.choice(KINDS)
        found = finding(index, index * STEP_MM, chance.uniform(2, 40), chance.uniform(2, 200), kind)
        return outcome(index + 1, findings=(found,), score=chance.uniform(1, 3), **where)
    if index == 2 or chance.random() < 0.0002:
        return outcome(index + 1, Reason.FROZEN if index == 2 else Reason.LATE, score=1e6, **where)
    return outcome(index + 1, score=chance.gauss(0.5, 0.08), **where)
