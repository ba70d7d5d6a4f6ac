import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from edge.errors import PickglassError
from edge.images import read_frame
from edge.inspection.verdict import Reason
from edge.records import frames, recorder
from edge.records.database import HistoryFolder
from edge.records.history import History
from edge.records.marks import Marks
from edge.records.rolls import Rolls
from edge.records.rows import Stretch
from edge.records.schema import VERSION
from tests.edge.records.feeding import FedUnit, config_in, picture, wait_for
from tests.edge.records.filling import fill

ROOT = Path(__file__).parents[3]
FAULTS = [sys.executable, "-m", "tests.edge.records.disk_faults"]
PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.mark.parametrize("fault", ["full", "read_only", "smaller_than_the_quota"])
def test_on_a_real_small_disk(tmp_path, fault):
    probe = [*PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", tmp_path]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs `unshare` and user namespaces, to mount a small disk")
    done = subprocess.run([*PRIVATE_MOUNTS, *FAULTS, fault, tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_sigkill_loses_at_most_the_last_second(tmp_path):
    history = History(tmp_path)
    with subprocess.Popen([*FAULTS, "until_killed", tmp_path], cwd=ROOT, stdout=subprocess.PIPE, text=True) as child:
        told = [child.stdout.readline() for _ in range(900)]
        child.kill()
        killed_at = time.monotonic()
        told += child.stdout.readlines()
    due = [int(line.split()[0]) for line in told if float(line.split()[1]) < killed_at - 1]
    stored = list(history.entries())[::-1]
    assert due
    assert [entry.part for entry in stored[: len(due)]] == due
    assert all(np.array_equal(read_frame(entry.frame), picture(entry.part)) for entry in stored if entry.frame)
    with FedUnit(config_in(tmp_path), run="run-2") as unit:
        unit.tell()
    assert history.totals().total == len(stored) + 1
    assert not history.folder.damaged.exists()
    assert not list(tmp_path.rglob("*.part"))


def test_a_stalled_disk_holds_up_no_report(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "MOST_OUTCOMES", 50)
    monkeypatch.setattr(recorder, "STALLED_S", 0.2)
    with FedUnit(config_in(tmp_path)) as unit:
        roll = Rolls(unit.config).start(unit.send, "R")
        with closing(sqlite3.connect(HistoryFolder(tmp_path).database)) as hog:
            hog.execute("BEGIN IMMEDIATE")
            for _ in range(60):
                unit.tell()
            unit.drain()
            unit.warning("records", "does not answer); 10 records")
        wait_for(lambda: unit.history.totals().total == 50)
        unit.tell()
    assert Rolls(unit.config).report(roll.id).roll.unrecorded == 10


def test_outcomes_do_not_wait_behind_a_slow_frame(tmp_path, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(frames, "write_snapshot", lambda *_: release.wait())
    with FedUnit(config_in(tmp_path)) as unit:
        for _ in range(2):
            unit.tell(Reason.DEFECT, framed=True)
            assert unit.stored().frame is None
        release.set()


@pytest.mark.parametrize("damage", [lambda whole: b"rubbish" * 999, lambda whole: whole[:5000]], ids=["all", "cut"])
def test_a_damaged_database_is_set_aside_and_marks_live_on(tmp_path, damage):
    config, folder = config_in(tmp_path), HistoryFolder(tmp_path)
    with FedUnit(config) as unit:
        for _ in range(2):
            unit.tell(Reason.DEFECT, framed=True)
        unit.saved()
    Marks(config).set(1, "faulty")
    damaged = damage(folder.database.read_bytes())
    folder.database.write_bytes(damaged)
    with FedUnit(config, run="run-2") as unit:
        unit.tell(Reason.DEFECT)
        unit.warning("records", "damaged")
    new, old = unit.history.page()
    assert (new.id, new.frame, old.mark, old.recipe) == (3, None, "faulty", "twill")
    assert np.array_equal(read_frame(old.frame), picture(1))
    assert (folder.damaged / "1" / "history.db").read_bytes() == damaged


def test_damage_that_only_a_reader_meets_is_set_aside_too(tmp_path):
    config, folder = config_in(tmp_path), HistoryFolder(tmp_path)
    fill(config, 5000, defect_rate=0)
    whole = folder.database.read_bytes()
    middle = len(whole) // 8192 * 4096
    folder.database.write_bytes(whole[:middle] + b"\xff" * 8192 + whole[middle + 8192 :])
    with FedUnit(config, run="run") as unit:
        unit.part = 5000
        unit.tell(start_mm=200_000.0, end_mm=200_040.0)
        unit.stored()
        with pytest.raises(PickglassError, match="damaged"):
            list(unit.history.entries())
        unit.warning("records", "damaged")
        unit.tell(start_mm=200_040.0, end_mm=200_080.0)
    assert [entry.id for entry in unit.history.entries()] == [5002]
    report = Rolls(config).report(1)
    assert (report.roll.name, report.stretches) == ("R-0001", [Stretch(0, 200_040, "not recorded")])


def test_recording_goes_on_when_somebody_removes_the_history(tmp_path):
    with FedUnit(config_in(tmp_path)) as unit:
        unit.tell()
        unit.stored()
        HistoryFolder(tmp_path).root.rename(tmp_path / "moved")
        unit.tell(Reason.DEFECT, framed=True)
        assert unit.saved().id == 2


def test_a_newer_history_is_refused_and_left_alone(tmp_path):
    folder = HistoryFolder(tmp_path)
    with FedUnit(config_in(tmp_path), shape=(999, 999)) as unit:
        unit.tell(Reason.DEFECT, framed=True)
        unit.saved()
    with closing(sqlite3.connect(folder.database)) as db:
        db.execute(f"PRAGMA user_version = {VERSION + 1}")

    def contents():
        return {path: path.read_bytes() for path in [folder.database, *folder.saved_frames()]}

    before = contents()
    with FedUnit(config_in(tmp_path, quota_mb=0.5)) as unit:
        unit.tell()
        unit.warning("records", f"version {VERSION + 1}")
    with pytest.raises(PickglassError, match="upgrade pickglass"):
        unit.history.page()
    assert contents() == before
