"""A stain longer than the view, against a lamp that changes. The web runs at 1 mm a millisecond, 90 mm a frame."""

import numpy as np
import pytest
from msgspec.structs import replace

from edge.inspection.prepare import PreparedFrame
from edge.inspection.shades import shades_of
from edge.inspection.verdict import Defect, Reason, Verdict
from tests.edge.line.virtual import RECIPE, SIDE, VirtualUnit

STEP_MM, GATE_MM = 90, 500
VIGNETTE = 1 - 0.3 * np.linspace(-1, 1, SIDE)[:, None] ** 2
EDGE = Defect(0, 50, SIDE, 10, 3.0, "test")


def stain(start, end, depth, ramp=1):
    return lambda mm: 1 - depth * np.clip(np.minimum(mm - start, end - mm) / ramp, 0, 1)


def run(frames, shade=np.ones_like, lamp=lambda _: 1.0, spread=0.01, edges=(), resets=(), **settings):
    """The detectors see nothing but `edges`."""
    line = {"kind": "web", "speed_mm_s": 1000, "travel": "up", "lanes": 2}
    gates = [{"pin": 16 + lane, "action": "pass", "delay_mm": GATE_MM, "lanes": [lane]} for lane in (1, 2)]
    settings |= {"camera": {"fps": 1000 / STEP_MM}, "line": line, "gate": gates, "workers": 2}
    unit, random = VirtualUnit(settings, recipe=replace(RECIPE, shade_spread=spread)), np.random.default_rng(0)
    for centre in range(0, frames * STEP_MM, STEP_MM):
        mm = centre + np.arange(SIDE)[:, None] - SIDE / 2
        picture = 130 * VIGNETTE * shade(mm) * lamp(centre / 1e3) + random.normal(0, 8, (SIDE, SIDE))
        defects = (EDGE,) * any(abs(edge - centre) < SIDE / 2 for edge in edges)
        shades = shades_of(PreparedFrame.whole(picture.astype(np.uint8)))
        unit.frame(centre / 1e3, Verdict(Reason.DEFECT if defects else None, 0.5, 1, defects, (), shades), transit=0)
    for moment in resets:
        unit.at(moment, unit.machine.reset)
    return unit.run((frames - 1) * STEP_MM / 1e3)


def passed(unit, start, end):
    """The share of this stretch of web that met an open gate."""
    return np.mean([unit.level(f"gate {lane}", (mm + GATE_MM) / 1e3) for mm in range(start, end) for lane in (1, 2)])


@pytest.mark.parametrize("start", range(1000, 1090, 15))
@pytest.mark.parametrize("depth", [0.2, -0.2])
def test_a_long_stain_is_rejected_wherever_its_edge_falls_though_no_detector_sees_it(start, depth):
    unit = run(70, stain(start, 4000, depth))
    assert passed(unit, start + 50, 3950) == 0 and passed(unit, 0, 850) == passed(unit, 4150, 5500) == 1
    assert unit.machine.counters.counts.defects == 1 and not unit.machine.health.warnings


@pytest.mark.parametrize("ramp", [300, 3000, 20_000])
def test_so_is_one_that_begins_gradually(ramp):
    unit = run((4000 + 2 * ramp) // STEP_MM, stain(1000, 2000 + 2 * ramp, 0.25, ramp))
    assert passed(unit, 1000 + 3 * ramp // 4, 2000 + 5 * ramp // 4) == 0


@pytest.mark.parametrize("spread", [None, 0.1])
def test_on_material_whose_shade_varies_it_takes_an_edge_that_the_detectors_see(spread):
    assert passed(run(60, stain(1000, 3000, 0.2), spread=spread), 0, 4500) == 1
    unit = run(60, stain(1000, 3000, 0.2), spread=spread, edges=(1000, 3000))
    assert passed(unit, 1050, 2950) == 0 and passed(unit, 3150, 4500) == 1


@pytest.mark.parametrize(
    "lamp",
    [
        lambda at: 0.8,
        lambda at: 1 - 0.2 * (at > 5) + 0.2 * (at > 9),
        lambda at: 1 - at / 700,
        lambda at: 1 + 0.08 * np.sin(1e3 * at**2),
    ],
    ids=["dim from the start", "switched", "drifting", "flickering"],
)
def test_a_lamp_is_no_stain(lamp):
    assert set(run(1500, lamp=lamp).reasons[1:]) == {None}


def test_a_shade_that_stays_is_accepted_by_a_reset_once_the_unit_has_asked():
    fading = {"lamp": lambda at: np.interp(at, (1, 2), (1, 0.8))}
    assert run(60, **fading).machine.health.warnings[0].kind == "shade"
    unit = run(100, **fading, resets=(2.2, 5))
    assert passed(unit, 2000, 4900) == 0 and passed(unit, 5200, 8000) == 1 and not unit.machine.health.warnings


def test_a_reset_that_clears_a_line_stop_accepts_no_stain():
    unit = run(100, stain(1000, 9000, 0.2), resets=(5,), line_stop={"pin": 7, "rejects": 5, "within": 5})
    assert passed(unit, 1050, 8000) == 0


def test_belt_and_masks_are_no_part_of_the_shade():
    picture, valid = np.full((64, 64), 20, np.uint8), np.zeros((64, 64), np.uint8)
    picture[32:, 16:], valid[32:, 16:] = 199, 255
    shades = shades_of(PreparedFrame(picture, valid, np.eye(2, 3)))
    assert (shades.rows, shades.columns) == ((0,) * 8 + (200,) * 8, (0,) * 4 + (200,) * 12)
