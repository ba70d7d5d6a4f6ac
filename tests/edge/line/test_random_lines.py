from collections import Counter

from edge.inspection.verdict import Reason
from tests.edge.line.random_lines import check_parts, check_web


def test_every_part_gets_one_outcome_and_its_own_pulse():
    reasons = sum((check_parts(seed, 300) for seed in range(40)), Counter())
    assert all(reasons[reason] > 100 for reason in (None, Reason.DEFECT, Reason.LATE, Reason.DROPPED))


def test_no_stretch_of_a_web_goes_by_unseen():
    reasons = sum((check_web(seed, 8) for seed in range(25)), Counter())
    assert all(reasons[reason] > 50 for reason in (None, Reason.DEFECT, Reason.LATE, Reason.UNINSPECTED))
