"""A whole unit on mock pins, whose software-triggered parts are good and faulty by turns."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from edge.config_file import parse_config
from edge.images import write_image
from edge.line.client import UnitClient, UnitNotRunning
from edge.line.messages import Trigger
from edge.line.pins import Edge
from edge.line.unit import run_unit
from edge.records.history import History
from export.teaching import Options, teach
from tests.edge.records.feeding import wait_for
from tests.surfaces import flawed_strip, strip

SETTINGS = {
    "recipe": "strip.recipe",
    "workers": 1,
    "budget_ms": 3000,
    "camera": {"kind": "folder", "path": "parts", "loop": True, "timeout_ms": 10_000},
    "trigger": {"source": "software"},
    "pins": {"driver": "mock"},
    "signals": {"pass": 5, "reject": 6},
    "records": {"quota_mb": 20},
}


class RealUnit:
    def __init__(self, folder, **sections):
        for seed in range(20):
            write_image(folder / "good" / f"{seed}.png", strip(seed))
        self.recipe = teach(folder / "good", Options(mm_per_pixel=0.5))
        self.recipe.save(folder / "strip.recipe")
        self.pictures = [strip(3), flawed_strip(3, "patch")[0]]
        for number, picture in enumerate(self.pictures):
            write_image(folder / "parts" / f"{number}.png", picture)
        self.config = parse_config(SETTINGS | sections, folder)
        self.client, self.history = UnitClient(self.config), History(self.config.data)
        self.pulses, self._stop = [], threading.Event()

    def __enter__(self):
        self._run = ThreadPoolExecutor(1).submit(run_unit, self.config, stop=self._stop, observer=self._observe)
        try:
            wait_for(self._is_ready)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._run.result()

    def _is_ready(self):
        assert not self._run.done()
        with suppress(UnitNotRunning):
            return self.client.status().state == "ready"

    def _observe(self, item):
        if isinstance(item, Edge) and item.level:
            self.pulses.append(item.name)

    def sort(self, parts):
        """Send parts through, and check each on the pins."""
        for _ in range(parts):
            before = len(self.pulses)
            assert self.client.send(Trigger()).ok
            assert wait_for(lambda before=before: self.pulses[before:]) == [("pass", "reject")[before % 2]]

    def warning(self, kind):
        return next((warning.cause for warning in self.client.status().warnings if warning.kind == kind), "")
