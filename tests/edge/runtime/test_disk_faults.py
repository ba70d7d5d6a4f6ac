"""Faults of disk, database and wall clock, injected into a real unit. Inspection must not notice any of them."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from edge.records.history import History
from tests.edge.runtime.live import wait_for

OWN_MOUNTS = ["unshare", "--user", "--map-root-user", "--mount"]


@pytest.fixture
def mounted(tmp_path):
    """Gives a wrapper that runs the unit with its data folder mounted as told, seen by no other process."""
    (data := tmp_path / "pickglass-data").mkdir()
    probe = [*OWN_MOUNTS, "mount", "-t", "tmpfs", "none", data]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a disk of its own")
    return lambda mount: [*OWN_MOUNTS, "sh", "-c", f'{mount} "$0" && exec "$@"', data]


def assert_inspection_goes_on(unit):
    unit.until_passing()
    assert unit.until(lambda status: status.last.passed).workers == 1
    assert not {"late", "uninspected"} & unit.status().counts.rejected.keys()


def until_no_warning(unit, words):
    unit.until(lambda status: not any(words in warning.cause for warning in status.warnings))


def test_a_full_disk_is_shown_and_recording_catches_up(start, mounted, tmp_path):
    unit = start(wrapper=mounted("mount -t tmpfs -o size=30m none"), records={"quota_mb": 20})
    data = Path(f"/proc/{unit.process.pid}/root{unit.config.data}")

    def recorded():
        with suppress(shutil.Error, FileNotFoundError):
            shutil.rmtree(tmp_path / "copy", ignore_errors=True)
            shutil.copytree(data / "history", tmp_path / "copy/history", ignore=shutil.ignore_patterns("*-shm"))
            return [entry.part for entry in History(tmp_path / "copy").entries()][::-1]

    def fill(status):
        with suppress(OSError), (data / "filler").open("ab") as filler:
            filler.write(bytes(30 * 2**20))
        return any("cannot record" in warning.cause for warning in status.warnings)

    wait_for(recorded)
    unit.until(fill)
    assert_inspection_goes_on(unit)
    counted = unit.status().counts.outcomes
    (data / "filler").unlink()
    wait_for(lambda: (recorded() or [])[:counted] == list(range(1, counted + 1)))
    until_no_warning(unit, "cannot record")


def test_a_read_only_disk_is_shown_and_recording_catches_up(start, mounted):
    unit = start(wrapper=mounted('mount -o bind,ro "$0"'))
    unit.until_warning("recipe store")
    unit.until_warning("records")
    assert_inspection_goes_on(unit)
    assert not unit.entries()
    inside = ["nsenter", "--user", "--mount", "--preserve-credentials", "--target", str(unit.process.pid)]
    subprocess.run([*inside, "mount", "-o", "remount,bind,rw", unit.config.data], check=True)
    until_no_warning(unit, "cannot record")
    unit.assert_only_good_parts_passed(unit.stop())


def test_a_damaged_database_is_set_aside_and_a_new_one_begun(start, tmp_path):
    folder = History(tmp_path / "pickglass-data").folder
    folder.root.mkdir(parents=True)
    folder.database.write_bytes(b"not a database" * 1000)
    unit = start()
    unit.until(lambda status: any("damaged" in warning.cause for warning in status.warnings))
    assert_inspection_goes_on(unit)
    unit.assert_only_good_parts_passed(unit.stop())
    assert [path.read_bytes() for path in folder.damaged.glob("*/history.db")] == [b"not a database" * 1000]


def test_a_jump_of_the_wall_clock_moves_no_pulse_and_no_record(start, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, time\n"
        "true_time = time.time\n"
        f"time.time = lambda: true_time() - 86400 * os.path.exists({str(tmp_path / 'jump')!r})\n"
    )
    unit = start(environment={"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])})
    wait_for(unit.entries)
    (tmp_path / "jump").touch()
    wait_for(lambda: "clock" in [event.kind for event in unit.events()])
    assert_inspection_goes_on(unit)
    entries = unit.stop()
    unit.assert_only_good_parts_passed(entries)
    assert entries[-1].time < entries[0].time - 86_000
    assert [entry.at for entry in entries] == sorted(entry.at for entry in entries)


def test_sigkill_during_writes_loses_at_most_the_last_second(start):
    unit = start(camera={"fps": 100}, gate=None, records={"save_pass_every_s": 0})
    # Once it has caught up with its own start, the recorder is writing frames and rows all the time.
    unit.until(
        lambda status: status.counts.outcomes > 100 and unit.history.totals().total > status.counts.outcomes - 30
    )
    recorders = unit.pids("recorder")
    killed_at = time.monotonic()
    unit.signal("recorder", signal.SIGKILL)
    unit.process.kill()
    assert recorders and unit.entries()[-1].at > killed_at - 1
    with closing(sqlite3.connect(unit.history.folder.database)) as database:
        assert database.execute("PRAGMA integrity_check").fetchone() == ("ok",)
    before = len(unit.entries())

    again = start()
    again.until_passing()
    assert len(again.stop()) + before == len(again.entries())


def test_a_recorder_that_hangs_or_dies_does_not_stall_the_line(start):
    unit = start()
    wait_for(unit.entries)
    unit.signal("recorder", signal.SIGSTOP)
    assert_inspection_goes_on(unit)
    unit.signal("recorder", signal.SIGKILL)
    counted = unit.until_warning("recorder process").counts.outcomes
    wait_for(lambda: unit.entries()[-1].part > counted)
    unit.until_state("ready")
