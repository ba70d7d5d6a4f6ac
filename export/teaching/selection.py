"""Chooses a recipe's frames and detectors by trying them on held-out frames."""

import math
from dataclasses import replace

import numpy as np

from edge.inspection.detectors import NAMES
from export.teaching.costs import cost_of
from export.teaching.cross_validation import cross_validate
from export.teaching.options import Options
from export.teaching.plan import Plan
from export.teaching.prepared_data import PreparedData
from export.teaching.screening import without_flawed
from export.teaching.weighing import LEAST_SAY
from export.trainers import LEARNED_FEATURES, finest, method_named, starting

_ENOUGH_SKILL = 0.65
_WORTH_IT = {"real": 0.08, "artificial": 0.15}  # the share of defects that a change must newly catch


def named_plan(prepared_data: PreparedData, options: Options) -> Plan:
    """With the detectors that the user asked for."""
    names = [name for name in NAMES if name in options.detectors and method_named(name).sees_wrong_product]
    judge = cross_validate(
        names[-1] if names else finest(prepared_data.subject), prepared_data.training_set, [], from_defects=False
    )
    return Plan.empty(without_flawed(prepared_data, judge, options), options).joined_by(*options.detectors)


def starting_plan(prepared_data: PreparedData, options: Options) -> Plan:
    """It is taught from good frames alone, so that labelled defects can only add to it."""
    return Plan.empty(prepared_data, options).joined_by(*starting(prepared_data.subject), from_defects=False)


def screened(plan: Plan) -> Plan:
    """Taught again, if the detector with the most say finds flaws in the good frames."""
    judge = max(plan.validations, key=lambda validation: plan.says[validation.name])
    prepared_data = without_flawed(plan.prepared_data, judge, plan.options)
    if prepared_data.training_set is plan.prepared_data.training_set:
        return replace(plan, prepared_data=prepared_data)
    places = {loaded.sample.path: index for index, loaded in enumerate(prepared_data.good)}
    sources = [places.get(loaded.sample.path) for loaded in plan.prepared_data.good]
    trials = [replace(each, source=source) for each in plan.trials if (source := sources[each.source]) is not None]
    first = starting(prepared_data.subject)
    again = Plan(prepared_data, trials, plan.options, notes=plan.notes).joined_by(*first, from_defects=False)
    return again.joined_by(*(name for name in plan.names if name not in first))


def is_enough(plan: Plan) -> bool:
    """Whether the starting detectors see a web's defects so well that learned features would only cost time."""
    fine = plan.validations[plan.names.index(finest(plan.prepared_data.subject))]
    return plan.skill_of(fine, np.array([])) >= _ENOUGH_SKILL


def with_features(plan: Plan, features: str) -> Plan:
    """Unless they prove nearly blind on this product."""
    if (joined := plan.joined_by(features)).says[features] > LEAST_SAY:
        return joined
    note = f"Tried the detector {features}, and left it out: it saw much less than the others."
    return replace(plan, notes=(*plan.notes, note))


def unless_worse(plan: Plan, plain: Plan) -> Plan:
    """`plan` has learned features and `plain` has none. From a few frames, their memory may be too small to help."""
    with_them, without = (sum(hit for _, hit in each.clear_trials) / len(each.clear_trials) for each in (plan, plain))
    note = "Tried learned features. They caught less, so they are not used."
    return plan if with_them >= without else replace(plain, notes=(*plain.notes, note))


def improved(plan: Plan, line: Options) -> Plan:
    """The costlier steps are tried only for a reason: real defects that slip by, or time that the user offers."""
    prepared_data, subject = plan.prepared_data, plan.prepared_data.subject

    def fits(name: str) -> bool:
        is_small_enough = math.prod(view.working_size) <= method_named(name).most_pixels
        return is_small_enough and cost_of(view, [*plan.names, name], line).fits(line)

    def slips() -> bool:
        return bool((plan.calibration.faulty[plan.to_catch] <= 1).any())

    view = prepared_data.view
    if slips() and any(example.mask is not None for example in prepared_data.training_set.faulty):
        plan = _better(plan, plan.joined_by(finest(subject)), "learning from the marked defects")
    if not plan.has_features and prepared_data.has_good_frames and plan.missed:
        for features in [name for name in LEARNED_FEATURES if fits(name)][:1]:
            plan = _better(plan, plan.joined_by(features), "learned features")
    if plan.options.budget_ms or (plan.missed if plan.has_features else slips()):
        extras = [name for name in NAMES if subject in method_named(name).joins]
        for name in sorted(extras, key=lambda name: method_named(name).cost_ms_per_megapixel):
            if fits(name):
                rival = plan.joined_by(name)
                if not prepared_data.has_good_frames:  # the unmarked flaws that one finds raise the limit of all
                    rival = replace(rival, backstops=(finest(subject),))
                plan = _better(plan, rival, f"the detector {name}")
    return plan


def _better(plan: Plan, rival: Plan, change: str) -> Plan:
    """The rival, if at the same false-reject rate it catches clearly more held-out defects, or more of the taught
    ones, and loses hardly any.
    """
    ours, theirs = plan.calibration, rival.calibration
    pairs = {
        "real": np.array([ours.faulty, theirs.faulty])[:, plan.to_catch],
        "artificial": np.array([ours.trial, theirs.trial]),
    }
    caught = {defects: pair[:, ~np.isnan(pair).any(axis=0)] > 1 for defects, pair in pairs.items()}
    defects = "real" if caught["real"].shape[1] >= 10 or not caught["artificial"].size else "artificial"
    (before, after), (had, has) = caught[defects], caught["real"]
    gain, clear = int(after.sum()) - int(before.sum()), max(_WORTH_IT[defects] * len(before), 2)
    if not plan.prepared_data.has_good_frames:  # the limit follows the defects, so false rejects differ as well
        shares = [np.mean(each.good[~np.isnan(each.good)] > 1) for each in (ours, theirs)]
        gain, clear = gain + round((shares[0] - shares[1]) * len(before)), 2
    loses = 5 * np.sum(had & ~has) > np.sum(has & ~had) or rival.missed > plan.missed
    loses &= plan.prepared_data.has_good_frames or has.sum() < had.sum()
    mends = plan.prepared_data.has_good_frames and rival.missed < plan.missed and gain > -clear
    wins = not loses and (gain >= clear or mends)
    note = f"Tried {change}. It was not clearly better, so it is not used."
    if wins:
        more = "your faulty frames" if mends else f"the {defects} defects"
        note = f"Chose {change}: it did better on {more}."
    return replace(rival if wins else plan, notes=(*plan.notes, note))
