"""A small unit on mock pins, and recipes for it, for the tests of what reaches a board from outside."""

import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from edge.board.probation import running_status
from edge.config.reader import load_config
from export.teaching.teach import Options, teach
from tests.weaving import write_frames

SIZE = (160, 120)
SIMULATED = f'{{ kind = "simulated", fps = 5, size = {list(SIZE)}, timeout_ms = 20000 }}'


@cache
def small_recipe(version=0, size=SIZE):
    """Each version has a digest of its own."""
    if version:
        return small_recipe(0, size).revised(f"version {version}")
    with tempfile.TemporaryDirectory() as folder:
        return teach(write_frames(Path(folder), size=size), Options(["projection"]))


def write_unit(folder, **keys):
    """Each key's value is TOML text."""
    defaults = {"budget_ms": 3000, "workers": 1, "camera": SIMULATED, "pins": '{ driver = "mock" }'}
    path = folder / "unit.toml"
    keys = defaults | {"records": "{ enabled = false }"} | keys
    path.write_text("".join(f"{key} = {value}\n" for key, value in keys.items()))
    return path


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


@contextmanager
def running(path, state):
    """Yields a function that gives the unit's status."""
    config = load_config(path)
    with subprocess.Popen([sys.executable, "-m", "edge", "run", "--config", path]) as unit:
        try:
            wait_for(lambda: (status := running_status(config)) and status.state == state and status.newest_frame)
            yield lambda: running_status(config)
        finally:
            unit.terminate()
