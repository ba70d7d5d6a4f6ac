import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

from export.evaluation.rates import Rate, auroc, percent
from export.evaluation.sweep import Sweep


@pytest.mark.parametrize(("count", "total"), [(0, 1), (0, 300), (7, 20), (20, 20)])
def test_intervals_are_the_exact_binomial_ones(count, total):
    assert Rate(count, total).interval == pytest.approx(tuple(binomtest(count, total).proportion_ci()))


def test_auroc_counts_ties_as_half():
    random = np.random.default_rng(0)
    good, faulty = [*random.integers(0, 6, 50), 1e6], [*random.integers(2, 9, 30), 1e6]
    assert auroc(good, faulty) == pytest.approx(roc_auc_score([0] * 51 + [1] * 31, good + faulty))


def test_a_rare_miss_is_not_rounded_away():
    assert [percent(share) for share in (0, 1, 0.5, 0.9999, 0.0001)] == ["0.0%", "100.0%", "50.0%", "99.99%", "0.01%"]


def test_a_size_is_reliable_only_if_all_larger_ones_are():
    found = {0.1: [20, 10, 18, 20], 0.2: [20, 20, 20, 17]}
    sweep = Sweep([2, 4, 8, 16], {key: [Rate(count, 20) for count in counts] for key, counts in found.items()})
    assert (sweep.smallest_px(0.1), sweep.smallest_px(0.2)) == (8, None)
