from types import SimpleNamespace

import pytest

from edge.cameras import camera, replay, simulated


@pytest.fixture
def clock(monkeypatch):
    """Virtual time for the paced cameras: it moves only when someone sleeps."""

    def sleep(seconds):
        clock.now += seconds

    clock = SimpleNamespace(now=100.0, sleep=sleep, monotonic=lambda: clock.now)
    for module in (camera, replay, simulated):
        monkeypatch.setattr(module, "time", clock)
    return clock
