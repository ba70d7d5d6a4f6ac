"""How much say each detector gets. A blind one would only add false rejects, and so raise the limit of the others."""

from collections.abc import Mapping, Sequence

import numpy as np

from edge.images import Array
from export.trainers import method_named
from export.trainers.method import Subject

LEAST_SAY = 0.25  # it still stops what is grossly wrong
REAL_WORTH = 3  # trial defects
_FULL_SAY = 0.85  # of the best detector's skill; a few dozen defects cannot tell closer ones apart
_TRUST_WORTH = 10  # real defects


def skill(good: Array, trial: Array, sources: Sequence[int], faulty: Array) -> float:
    """From held-out peaks: 0 if defects outscore good frames no more often than by chance, 1 if they always do.

    Trial defects are held against the very frames that they were drawn on, so a blind detector gets exactly 0.
    """
    leads = np.r_[_leads(trial, good[list(sources)]), np.repeat(_leads(faulty, good), REAL_WORTH)]
    return max(float(leads.mean()), 0.0) if leads.size else 1.0


def _leads(defects: Array, good: Array) -> Array:
    return np.array([np.sign(peak - good[~np.isnan(good)]).mean() for peak in defects[~np.isnan(defects)]])


def says(skills: Mapping[str, float], subject: Subject, real_defects: int) -> dict[str, float]:
    """From LEAST_SAY to 1. What a method is known to be good at counts less as real defects are given."""
    finer = [name for name in skills if not method_named(name).backstop] or list(skills)
    best, doubt = max(*(skills[name] for name in finer), 0.01), _TRUST_WORTH / (_TRUST_WORTH + real_defects)
    earned = {
        name: min(skills[name] / (_FULL_SAY * best), 1) ** 2 * method_named(name).trust.get(subject, 1) ** doubt + 1e-6
        for name in finer
    }
    return {name: max(earned.get(name, 0) / max(earned.values()), LEAST_SAY) for name in skills}
