from types import SimpleNamespace

from edge.runtime import ipc, services
from tests.edge.line.virtual import VirtualUnit


def test_a_process_that_is_very_slow_to_start_is_not_replaced_for_ever(monkeypatch):
    clock, starts = SimpleNamespace(now=0.0), []

    def start(_supervisor, _role, listener):
        starts.append(clock.now)

        def read():
            if clock.now - starts[-1] > 1.5 * services.STARTING_S:
                listener(None, ipc.Alive())

        return SimpleNamespace(read=read, kill=lambda: None)

    monkeypatch.setattr(services, "ProcessHandle", start)
    monkeypatch.setattr(services, "time", SimpleNamespace(monotonic=lambda: clock.now))
    service = services.Service(None, VirtualUnit({}).machine, "panel")
    for clock.now in range(2000):
        service.tend(clock.now)
    assert len(starts) == 2
