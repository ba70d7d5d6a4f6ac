import math

import numpy as np
import pytest

from edge.config.schema import TrialConfig
from edge.inspection.verdict import Reason, Verdict
from edge.line.messages import Outcome
from edge.line.trial import Trial
from tests.edge.line.virtual import VirtualUnit, faulty

MODE, SCALE = 0.5, 0.06


def proposal(scores, **wanted):
    """Thirty frames a second, of 100 mm each."""
    trial = Trial(TrialConfig(**wanted))
    for number, score in enumerate(scores):
        stretch = {"start_mm": number * 100, "end_mm": number * 100 + 100}
        trial.count(
            Outcome(part=number, at=number / 30, reason=Reason.DEFECT if score > 1 else None, score=score, **stretch)
        )
    return trial.propose(1.0)


def good_scores(count):
    return np.random.default_rng(1).gumbel(MODE, SCALE, count).tolist()


@pytest.mark.parametrize(
    ("wanted", "share"),
    [({"alarms_per_hour": 2}, 2 / 108_000), ({"alarms_per_100m": 1}, 1e-3), ({"alarms_per_100m": 50}, 0.05)],
)
def test_the_proposal_meets_the_wanted_rate_despite_a_few_real_defects(wanted, share):
    limit = 1 / proposal(good_scores(10_000) + [5.0] * 5, **wanted).sensitivity
    assert 0.5 < -math.expm1(-math.exp(-(limit - MODE) / SCALE)) / share < 2


def test_too_few_frames_or_faulty_material_give_no_proposal():
    assert proposal(good_scores(999)).sensitivity is None
    faulty_roll = proposal(good_scores(2000) + [3.0] * 60)
    assert faulty_roll.sensitivity is None and "good material" in faulty_roll.text


def test_in_a_trial_nothing_but_the_heartbeat_moves():
    unit = VirtualUnit(
        {
            "trial": {"enabled": True},
            "gate": [{"pin": 17, "delay_ms": 200}, {"pin": 18, "delay_ms": 200, "action": "pass"}],
            "signals": {"ready": 5, "pass": 6, "reject": 7, "heartbeat": 8},
            "line_stop": {"pin": 9, "rejects": 1, "within": 1},
        }
    )
    for number in range(30):
        unit.frame(number / 30, *[faulty((0, 0, 5, 5))] * (number % 2))
    unit.run(1)
    assert [name for name, edges in unit.edges.items() if edges] == ["heartbeat"]
    assert len(unit.outcomes) == 30 and all(outcome.trial for outcome in unit.outcomes)
    unit.at(1.01, unit.machine.set_trial, False)
    assert unit.run(1.1).edges["ready"] == [1.01] and unit.edges["gate 1"]


def test_the_proposal_outlasts_its_trial_until_the_recipe_changes():
    unit = VirtualUnit({"trial": {"enabled": True}})
    for number, score in enumerate(good_scores(1000)):
        unit.frame(number / 30, Verdict(None, min(score, 1.0)))
    during = unit.run(34).machine.status("run").proposal
    unit.machine.set_trial(False)
    assert during.sensitivity and unit.machine.status("run").proposal == during
    unit.machine.use(unit.recipe)
    assert unit.machine.status("run").proposal is None
