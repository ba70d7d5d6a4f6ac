import pytest

from edge.config.schema import GradingConfig
from edge.line.messages import Place
from edge.records.grade import grade, points
from edge.records.rows import Flaw, Roll

RULES = GradingConfig()


def flaw(at_yards=0.0, inches=1.0, across_inches=0.1, kind=None, accepted=False):
    return Flaw(1, 1, 0.0, 2.0, kind, accepted, Place(at_yards * 914.4, 0.0, inches * 25.4, across_inches * 25.4))


def roll(yards=100, inches=60, **fields):
    return Roll(1, "R", 0.0, length_mm=yards * 914.4, width_mm=inches * 25.4, **fields)


@pytest.mark.parametrize(
    ("inches", "due"), [(0.1, 1), (3, 1), (3.01, 2), (6, 2), (6.01, 3), (9, 3), (9.01, 4), (50, 4)]
)
def test_points_go_by_length_along_or_across(inches, due):
    assert points(flaw(inches=inches), RULES) == points(flaw(inches=0.1, across_inches=inches), RULES) == due


@pytest.mark.parametrize(("rule", "due"), [("by size", [2, 4]), ("always four", [4, 4]), ("by length", [1, 1])])
def test_the_rule_for_holes(rule, due):
    assert [points(flaw(inches=size, kind="Hole"), GradingConfig(holes=rule)) for size in (1, 1.1)] == due


@pytest.mark.parametrize(
    ("flaws", "due"),
    [
        ([flaw(0.1, 7), flaw(0.5, 7), flaw(0.9, 1)], 4),
        ([flaw(0.9, 1), flaw(1.0, 7), flaw(3.0, 7)], 7),
        ([flaw(0.9, 10)], 4),
        ([flaw(2, 3 * 36)], 12),
        ([flaw(2.5, 3 * 36), flaw(3.2, 1)], 16),
        ([flaw(2, 3 * 36, accepted=True)], 0),
    ],
    ids=["capped in a yard", "separate yards", "over a yard's end", "running", "running and capped", "accepted"],
)
def test_points_by_yard(flaws, due):
    assert grade(roll(), flaws, RULES).points == due


def test_points_per_100_square_yards_against_the_limit():
    flaws = [flaw(yard, 10) for yard in range(16)]
    at_limit = grade(roll(yards=120, inches=48), flaws, RULES)
    assert (at_limit.per_100_square_yards, at_limit.passed) == (pytest.approx(64 * 3600 / (120 * 48)), True)
    assert not grade(roll(yards=120, inches=48), [*flaws, flaw(50)], RULES).passed
    assert not grade(roll(yards=120, inches=48), flaws, GradingConfig(max_points=39)).passed


def test_cloth_that_was_not_inspected_earns_no_credit():
    assert grade(roll(100, uninspected_mm=50 * 914.4), [flaw()], RULES).yards == pytest.approx(50)
    assert grade(roll(100, uninspected_mm=100 * 914.4), [], RULES) is None
