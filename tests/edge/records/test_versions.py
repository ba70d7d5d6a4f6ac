"""What a release has stored must open whole in every later one. Never edit the files in version1/."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from edge.config.schema import GradingConfig
from edge.records import database
from edge.records.database import HistoryFolder
from edge.records.marks import Marks
from edge.records.rolls import Rolls
from edge.records.rows import Stretch
from tests.edge.records.feeding import FedUnit, config_in, finding

STORED = Path(__file__).with_name("version1")


def test_version_1_opens_whole_and_takes_later_steps(tmp_path, monkeypatch):
    config, folder = config_in(tmp_path, grading=GradingConfig(holes="always four")), HistoryFolder(tmp_path)
    folder.marked.mkdir(parents=True)
    shutil.copy(STORED / "3.json", folder.marked)
    with closing(sqlite3.connect(folder.database)) as db:
        db.executescript((STORED / "history.sql").read_text())
    assert Rolls(config).report(1).roll.result == "Passed in part", "it reads before any unit has upgraded it"
    monkeypatch.setattr(database, "STEPS", (*database.STEPS, "CREATE TABLE later (x);"))
    monkeypatch.setattr(database, "VERSION", database.VERSION + 1)
    with FedUnit(config) as unit:
        unit.tell()
    with closing(sqlite3.connect(folder.database)) as db:
        assert db.execute("SELECT count(*) FROM later").fetchone() == (0,)
    assert [entry.reason for entry in unit.history.page()] == [None, "defect", "late", None]
    assert [line.kind for line in unit.history.events()] == ["roll ended", "roll started"]
    (marked,) = Marks(config).all("twill", "faulty")
    assert marked.findings == unit.history.entry(3).findings == (finding(along=9300, kind="hole"),)
    report = Rolls(config).report(1)
    assert (report.roll.grade.points, len(report.flaws), report.stretches) == (2, 1, [Stretch(9144, 9200, "late")])
    assert [row.counted for row in report.scored] == [2], "by the rules of its time, not today's"
    wider = Rolls(config).correct(1, "R1", 3000, "engineer", 0)
    assert (wider.seen_mm, wider.was_widened, Marks(config).author(3)) == (None, True, None), "nobody recorded these"
