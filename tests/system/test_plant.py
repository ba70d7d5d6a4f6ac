"""Short runs of the simulated plant. tests/benchmarks/plant.py makes long ones, on real pictures."""

from functools import cache

import pytest

from edge.inspection import material
from edge.line import gaps, shade, standstill, travel, web
from edge.runtime import worker
from tests.system import products
from tests.system.parts_plant import run_parts
from tests.system.plant import PlantScore
from tests.system.web_plant import run_web

SENSORS = ("encoder", "running")


@cache
def product(name):
    return getattr(products, f"generated_{name}")()


def run(name, seconds=60, **details):
    line = run_parts if name == "parts" else run_web
    return sum(
        (line(product(name), seed, seconds, sensor, **details) for seed, sensor in enumerate(SENSORS)), PlantScore()
    )


@pytest.mark.parametrize("name", ["cloth", "film", "boards", "parts"])
def test_nothing_bad_or_unseen_meets_an_open_gate(name):
    score = run(name)
    assert score.planted >= 5 and score.failures.total() >= 15 and score.good_passed > 0.3 * score.good
    assert score.escaped == []


@pytest.mark.parametrize("name", ["cloth", "boards", "parts"])
def test_with_no_failure_good_material_passes(name):
    score = run(name, kinds=())
    assert score.good_passed >= 0.95 * score.good and score.escaped == []


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize(("excess", "good_share"), [(2, 0), (0.5, 0), (1.08, 0.7), (0.92, 0.7)])
def test_a_speed_or_wheel_that_is_wrong_from_the_start_lets_nothing_bad_by(sensor, excess, good_share):
    score = run_web(product("cloth"), 0, 10, sensor, (), defect_every_px=1000, excess=excess)
    assert score.planted >= 2 and score.escaped == []
    assert score.good_passed > good_share * score.good if good_share else score.good_passed == 0


def believe_every_gap(monkeypatch):
    monkeypatch.setattr(worker, "comes_in_pieces", lambda _: True)
    monkeypatch.setattr(gaps.GapMonitor, "review", lambda *_: gaps.GapRuling.PLAUSIBLE)


def take_any_dark_frame_for_belt(monkeypatch):
    believe_every_gap(monkeypatch)
    monkeypatch.setattr(material.MaterialFinder, "_is_belt", lambda *_: True)
    monkeypatch.setattr(material.MaterialFinder, "_is_gap", lambda *_: True)


def take_every_shade_for_the_lamps(monkeypatch):
    monkeypatch.setattr(shade.ShadeMonitor, "review", lambda *_: 0.0)


def trust_a_silent_sensor(monkeypatch):
    monkeypatch.setattr(web.WebFlow, "_recheck", lambda *_: None)
    monkeypatch.setattr(standstill.Standstill, "_travel_mm", lambda *_: 0.0)


def trust_the_speed(monkeypatch):
    monkeypatch.setattr(travel.TravelMonitor, "see", lambda *_: None)


@pytest.mark.parametrize(
    ("name", "kind", "take_out_a_defence"),
    [
        ("cloth", "lamp", take_any_dark_frame_for_belt),
        ("cloth", "material", believe_every_gap),
        ("film", "stain", take_every_shade_for_the_lamps),
        ("boards", "lens", believe_every_gap),
        ("film", "running", trust_a_silent_sensor),
        ("cloth", "speed", trust_the_speed),
    ],
)
def test_the_plant_notices_when_a_defence_is_taken_out(name, kind, take_out_a_defence, monkeypatch):
    def escapes():
        return run_web(product(name), 1, 60, "running", (kind,) * 4).escaped

    monkeypatch.setattr("tests.system.web_plant.STAIN", 0.2)  # a deeper one is rejected frame by frame as well
    assert not escapes()
    take_out_a_defence(monkeypatch)
    assert escapes()
