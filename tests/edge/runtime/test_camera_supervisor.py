"""A triggered sensor that loses the first pulses after each start, on a virtual clock."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from edge.line.health import Cleared
from edge.line.problems import ProblemKind
from edge.recipe.manifest import CameraSettings
from edge.runtime import camera_supervisor, ipc
from tests.edge.line.virtual import RECIPE, VirtualUnit

PARTS = range(3, 40, 3)


class TriggeredSensor:
    """Stands in for the capture process too."""

    def __init__(self, monkeypatch, loses, fired_by_unit, recipe=RECIPE):
        signals = {"ready": 5} | ({"camera_trigger": 6} if fired_by_unit else {})
        camera = {"triggered": True, "lock": {"exposure_us": 500}}
        settings = {"camera": camera, "trigger": {"source": "pin", "pin": 4}, "signals": signals}
        settings["inputs"] = {"running": 7}
        self.unit = unit = VirtualUnit(settings, ready=False)
        self.openings, self._loses, self._pulses, self._is_open = [], loses, 0, False
        monkeypatch.setattr(camera_supervisor, "ProcessHandle", self._start)
        monkeypatch.setattr(camera_supervisor, "time", SimpleNamespace(monotonic=lambda: unit.now))
        supervisor = camera_supervisor.CameraSupervisor(SimpleNamespace(config=unit.config), unit.machine)
        unit.machine.use(recipe)
        unit.machine.report(Cleared(ProblemKind.WORKERS))
        supervisor.suit(recipe)
        for moment in PARTS:
            unit.at(moment, unit.machine.trigger, moment)
        for step in range(4000):
            unit.at(step / 100, self._tend, supervisor)
        unit.run(40)

    def send(self, message):
        self.openings.append(message.camera.lock)
        self.unit.at(self.unit.now + 0.5, self._opened)

    def kill(self):
        self._is_open = False

    def _start(self, _supervisor, _role, listener):
        self._tell = lambda message: listener(self, message)
        return self

    def _opened(self):
        self._is_open, self._pulses = True, 0
        self._tell(ipc.Opened(CameraSettings(500)))

    def _tend(self, supervisor):
        unit = self.unit
        pulses, unit.exposures = unit.exposures, []
        unit.machine.exposures.extend(pulses)
        supervisor.tend(unit.now)
        for at in pulses if self._is_open else ():
            self._pulses += 1
            if self._pulses > self._loses:
                unit.frame(at, transit=0.02, deliver=self._tell)
        if self._is_open:
            self._tell(ipc.Idle())


@pytest.mark.parametrize("loses", [1, 3])
def test_it_is_not_restarted_for_the_pulses_that_it_loses(monkeypatch, loses):
    sensor = TriggeredSensor(monkeypatch, loses, fired_by_unit=False)
    assert sensor.unit.reasons == ["dropped"] * loses + [None] * (len(PARTS) - loses) and len(sensor.openings) == 1


def test_a_unit_that_fires_it_spends_those_pulses_before_it_is_ready(monkeypatch):
    unit = TriggeredSensor(monkeypatch, 3, fired_by_unit=True).unit
    ((ready_at, _),) = unit.pulses("ready")
    assert (
        unit.reasons == [None] * len(PARTS) and sum(rise < ready_at for rise, _ in unit.pulses("camera trigger")) == 4
    )


@pytest.mark.parametrize("fired_by_unit", [False, True])
def test_one_that_never_answers_is_a_fault_and_is_restarted(monkeypatch, fired_by_unit):
    sensor = TriggeredSensor(monkeypatch, 10**6, fired_by_unit)
    assert "camera" in [event.kind for event in sensor.unit.events if event.level == "fault"]
    assert len(sensor.openings) > 1 and None not in sensor.unit.reasons


def test_a_recipe_that_names_no_sensor_mode_gets_the_stock_picture(monkeypatch):
    sensor = TriggeredSensor(monkeypatch, 0, False, replace(RECIPE, camera=CameraSettings(500)))
    assert sensor.openings == [CameraSettings(500, sensor_mode="stock")]
