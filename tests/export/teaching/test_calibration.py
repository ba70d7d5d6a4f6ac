import numpy as np
import pytest

from edge.recipe.archive import Model
from export.teaching.calibration import calibrate
from export.teaching.cross_validation import Validation
from export.teaching.holdout import folds


def peaks(random, count, scale=1.0):
    """As a detector gives them: the highest of many places."""
    return scale * random.gumbel(1, 0.08, count) ** 2


def auditioned(name, good, faulty=()):
    return Validation(name, Model({}), good, np.array(faulty, float), np.array([]))


@pytest.mark.parametrize("rate", [0.05, 0.01])
def test_the_whole_recipe_keeps_near_the_wanted_rate(rate):
    random, seen = np.random.default_rng(0), []
    for _ in range(40):
        limits = calibrate(
            [auditioned("ffn", peaks(random, 60)), auditioned("rbf", peaks(random, 60, 30))], rate
        ).limits
        scores = np.maximum(limits[0].score(peaks(random, 3000)), limits[1].score(peaks(random, 3000, 30)))
        seen.append(np.mean(scores > 1))
    assert rate / 2 < np.mean(seen) < rate * 2


def test_a_lower_rate_gives_a_higher_limit():
    validation = auditioned("ffn", peaks(np.random.default_rng(0), 40))
    limits = [calibrate([validation], rate).limits[0].limit for rate in (0.1, 0.01, 1e-5)]
    assert limits[0] < limits[1] < limits[2]


def test_one_wild_frame_hardly_moves_the_limit():
    good = peaks(np.random.default_rng(0), 40)
    clean, spoilt = (calibrate([auditioned("ffn", each)], 0.01).limits[0] for each in (good, np.append(good, 500)))
    assert spoilt.limit < 1.15 * clean.limit


def test_peaks_that_are_all_zero_still_give_a_limit():
    limit = calibrate([auditioned("ffn", np.zeros(10))], 0.01).limits[0]
    assert limit.score(0) < 1 < limit.score(0.1)


def test_without_good_frames_the_marked_defects_are_caught():
    random = np.random.default_rng(0)
    validation = auditioned("rbf", peaks(random, 100), np.linspace(1.6, 5, 100))
    assert np.mean(calibrate([validation], 0.01).faulty > 1) < 0.95
    lowered = calibrate([validation], 0.01, must_catch=np.ones(100, bool))
    assert lowered.lowered
    assert np.mean(lowered.faulty > 1) >= 0.97


def test_folds_hold_out_unbroken_runs_and_skip_their_neighbours():
    splits = folds(40)
    assert [index for _, held in splits for index in held] == list(range(40))
    for fitted, held in splits:
        assert min(abs(one - other) for one in fitted for other in held) == 2
