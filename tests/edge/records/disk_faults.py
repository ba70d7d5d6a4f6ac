"""Faults that need a process of their own. Run as `python -m tests.edge.records.disk_faults NAME FOLDER`.

Those on a real small disk mount it, and so run inside `unshare`.
"""

import errno
import subprocess
import sys
import time
from pathlib import Path

from edge.inspection.verdict import Reason
from edge.records import recorder
from edge.records.history import Filter
from tests.edge.records.feeding import FedUnit, config_in, wait_for


def mount(folder, options):
    subprocess.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", folder], check=True)


def fill_disk(folder):
    try:
        (folder / "ballast").write_bytes(bytes(100_000_000))
    except OSError as error:
        assert error.errno == errno.ENOSPC


def outlast(unit, words, mend):
    """The fault is shown, what overflows is counted, and all that waited is stored once it is mended."""
    recorder.MOST_OUTCOMES = 500
    unit.tell()
    unit.warning("records", words)
    for _ in range(506):
        unit.tell()
    unit.warning("records", "7 records")
    mend()
    wait_for(lambda: unit.warnings["records"].startswith("7 records"))
    unit.tell(Reason.DEFECT, framed=True)
    unit.saved()
    assert [entry.part for entry in unit.history.entries()] == [509, *range(501, 0, -1)]


def full(folder):
    mount(folder, "size=30m")
    with FedUnit(config_in(folder, quota_mb=20)) as unit:
        unit.tell()
        unit.stored()
        fill_disk(folder)
        outlast(unit, "disk is full", (folder / "ballast").unlink)


def read_only(folder):
    mount(folder, "size=30m")
    with FedUnit(config_in(folder, quota_mb=20)) as unit:
        unit.tell()
    mount(folder, "remount,ro")
    with FedUnit(config_in(folder, quota_mb=20)) as unit:
        unit.part = 1
        outlast(unit, "cannot record", lambda: mount(folder, "remount,rw"))


def smaller_than_the_quota(folder):
    mount(folder, "size=12m")
    with FedUnit(config_in(folder, quota_mb=50), shape=(333, 333, 3)) as unit:
        for _ in range(60):
            unit.tell(Reason.DEFECT, framed=True)
        unit.saved()
        unit.warning("records", "nearly full")
    assert unit.history.totals().total == 60
    assert 10 < unit.history.totals(Filter(saved=True)).total < 36


def until_killed(folder):
    """Says when it told each outcome."""
    with FedUnit(config_in(folder)) as unit:
        while True:
            unit.tell(Reason.DEFECT, framed=unit.part % 10 == 0)
            print(unit.part, time.monotonic(), flush=True)
            time.sleep(0.002)


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
