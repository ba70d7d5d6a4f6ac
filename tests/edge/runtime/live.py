"""A real unit in processes of its own, on mock pins, for tests to drive and to break."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path

from edge.config.reader import load_config
from edge.errors import PickglassError
from edge.images import write_image
from edge.line.messages import Reset
from edge.records.history import History
from edge.runtime.client import UnitClient
from export.teaching.teach import Options, teach
from tests.weaving import good_frames, write_frames

BAD_FRAMES = (3, 7, 8)
DELAY_S, PULSE_S = 0.4, 0.075  # a long pulse, for machines that give the controller no priority
SIGNALS = {"ready": 5, "fault": 6, "heartbeat": 13, "heartbeat_ms": 50, "pass": 19, "reject": 26, "busy": 21}


def make_product(folder, size=(160, 120)):
    """Writes `cloth.recipe`, and `frames/` with ten frames, of which BAD_FRAMES have a dark bar."""
    recipe = teach(write_frames(folder / "teach", size=size), Options(detectors=["projection"], mm_per_pixel=1.0))
    recipe.revised("a wide margin", sensitivity=0.5).save(folder / "cloth.recipe")
    for number, frame in enumerate(good_frames(10, size)):
        if number in BAD_FRAMES:
            frame[56:62] //= 4
        write_image(folder / "frames" / f"{number}.png", frame)
    return folder


def settings_for(product, **changes):
    """Twelve parts a second for ever, with gate 1 wired to pass and gate 2 to reject."""
    gate = {"delay_ms": DELAY_S * 1e3, "pulse_ms": PULSE_S * 1e3}
    settings = {
        "recipe": str(product / "cloth.recipe"),
        "budget_ms": 300,
        "workers": 1,
        "camera": {"kind": "folder", "path": str(product / "frames"), "loop": True, "fps": 12},
        "pins": {"driver": "mock", "trace": "pins.csv"},
        "gate": [{"pin": 17, "action": "pass", **gate}, {"pin": 27, **gate}],
        "signals": SIGNALS,
    }
    for key, value in changes.items():
        settings[key] = {**settings.get(key, {}), **value} if isinstance(value, dict) else value
    return {key: value for key, value in settings.items() if value is not None}


def write_toml(path, settings):
    def text(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {text(inner)}" for key, inner in value.items() if inner is not None) + "}"
        return f"[{', '.join(map(text, value))}]" if isinstance(value, list) else json.dumps(value)

    path.write_text("".join(f"{key} = {text(value)}\n" for key, value in settings.items()))
    return path


def wait_for(condition, timeout=60):
    """Returns what `condition` gave. A unit that does not answer yet counts as false."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(PickglassError):
            if result := condition():
                return result
        time.sleep(0.03)
    raise TimeoutError(f"waited {timeout} s in vain")


def children_of(pid):
    """{pid: role} for a controller's processes."""
    roles = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                words = stat.with_name("cmdline").read_text().split("\0")
                if "edge.runtime.child" in words:
                    roles[int(stat.parent.name)] = words[-3]
    return roles


def memory_mb(pid):
    """Rss counts shared pages in full, and Pss shares them out among the processes that use them."""
    rows = [line.split() for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()]
    return {row[0][:-1]: int(row[1]) / 1024 for row in rows if row[0] in ("Rss:", "Pss:")}


class LiveUnit:
    """`wrapper` is a command that runs the unit's."""

    def __init__(self, folder, settings, wrapper=(), environment=None, options=()):
        self.file = write_toml(folder / "unit.toml", settings)
        self.config = load_config(self.file)
        self.client, self.history = UnitClient(self.config), History(self.config.data)
        self.send, self.status = self.client.send, self.client.status
        self.process = subprocess.Popen(
            [*wrapper, sys.executable, "-m", "edge", "run", "--config", self.file, *options],
            env=os.environ | (environment or {}),
        )

    def until(self, condition):
        """The first status that meets the condition."""

        def check():
            assert self.process.poll() is None, "the unit has exited"
            status = self.status()
            return condition(status) and status

        return wait_for(check)

    def until_state(self, state):
        """A busy machine can make the controller miss a pulse. That fault is acknowledged, as an operator would."""

        def is_there(status):
            if [fault.kind for fault in status.faults] == ["gate"]:
                self.send(Reset())
            return status.state == state

        return self.until(is_there)

    def until_fault(self, kind):
        return self.until(lambda status: kind in [fault.kind for fault in status.faults])

    def until_warning(self, kind):
        return self.until(lambda status: kind in [warning.kind for warning in status.warnings])

    def until_passing(self):
        """Until the pass gate opens afresh."""
        since = time.monotonic()
        wait_for(lambda: any(rise > since for rise in self.edges("gate 1")[::2]))

    def until_level(self, name, level):
        wait_for(lambda: self.level(name, time.monotonic()) == level)

    def pids(self, role=None):
        return [pid for pid, own in children_of(self.process.pid).items() if role in (own, None)]

    def signal(self, role, number):
        for pid in wait_for(lambda: self.pids(role)):
            os.kill(pid, number)

    def edges(self, name):
        """The times of rise, fall, rise and so on."""
        with suppress(FileNotFoundError):
            whole_lines = self.config.pins.trace.read_text().split("\n")[:-1]
            return [float(row["seconds"]) for row in csv.DictReader(whole_lines) if row["name"] == name]
        return []

    def level(self, name, moment):
        return bisect_right(self.edges(name), moment) % 2 == 1

    def entries(self):
        return list(self.history.entries())[::-1]

    def events(self):
        return self.history.events(limit=1000)[::-1]

    def stop(self):
        """Stops it, checks all that must hold for any run, and returns its recorded outcomes."""
        self.process.terminate()
        assert self.process.wait(60) == 0
        assert not [name for name in self.config.outputs if len(self.edges(name)) % 2], "every output falls"
        entries = self.entries()
        own = entries[max((index for index, entry in enumerate(entries) if entry.part == 1), default=0) :]
        assert [entry.part for entry in own] == list(range(1, len(own) + 1)), "one record for each part, in order"
        return own

    def assert_only_good_parts_passed(self, entries):
        """Each opening of the pass gate belongs to a part that was inspected and is good."""
        good = [entry for entry in entries if entry.reason is None]
        assert good and not [entry for entry in good if int(Path(entry.source).stem) in BAD_FRAMES]
        for rise in self.edges("gate 1")[::2]:
            assert any(-1e-5 <= rise - entry.at - DELAY_S < PULSE_S + 0.005 for entry in good)

    def close(self):
        children = children_of(self.process.pid) if self.process.poll() is None else ()
        self.process.kill()
        self.process.wait()
        for pid in children:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
