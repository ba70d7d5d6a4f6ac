import os
import signal
from pathlib import Path

import numpy as np

from edge.images import read_frame
from edge.records.rolls import Rolls
from tests.edge.records.feeding import wait_for
from tests.edge.records.real_unit import RealUnit


def own_recorder():
    lists = Path("/proc/self/task").glob("*/children")
    children = [int(pid) for listed in lists for pid in listed.read_text().split()]
    (found,) = [pid for pid in children if b"\0recorder\0" in Path(f"/proc/{pid}/cmdline").read_bytes()]
    return found


def test_sorting_outlasts_a_damaged_database_and_a_killed_recorder(tmp_path):
    unit = RealUnit(tmp_path)
    unit.history.folder.root.mkdir(parents=True)
    unit.history.folder.database.write_bytes(b"rubbish" * 999)
    with unit:
        wait_for(lambda: "damaged" in unit.warning("records"))
        Rolls(unit.config).start(unit.client.send, "batch 1")
        unit.sort(2)
        wait_for(lambda: (entry := unit.history.entry(2)) and entry.frame)
        os.kill(own_recorder(), signal.SIGKILL)
        wait_for(lambda: unit.warning("recorder process"))
        unit.sort(2)
        batch = Rolls(unit.config).end(unit.client.send)
    assert (batch.totals.passed, batch.totals.defective, batch.complete) == (2, 2, True)
    entry = unit.history.entry(2)
    assert np.array_equal(read_frame(entry.frame), unit.pictures[1])
    assert (entry.recipe, entry.findings[0].place.width_mm) == ("strip", entry.findings[0].defect.width * 0.5)
    assert any("damaged" in line.text for line in unit.history.events())
