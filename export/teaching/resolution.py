"""Spends the line's time: on learned features where they are needed, and on the finest resolution that is left.

The result is held against the smallest defect that is asked for.
"""

from dataclasses import replace
from functools import lru_cache

from edge.errors import PickglassError
from edge.recipe.manifest import View
from export.data.dataset import Dataset
from export.teaching.costs import TooSlow, advice, at_scale, best_features, enough_for, largest_scale, within_budget
from export.teaching.loading import choose_view, load_frames
from export.teaching.options import Options
from export.teaching.plan import Plan
from export.teaching.prepared_data import PreparedData
from export.teaching.screening import prepare_screened
from export.teaching.selection import (
    improved,
    is_enough,
    named_plan,
    screened,
    starting_plan,
    unless_worse,
    with_features,
)
from export.teaching.smallest_defect import as_text, asked_px, smallest_found_px
from export.teaching.variety import LEAST_TO_COMPARE
from export.trainers import starting
from export.trainers.method import Subject

_SPARE = 1.15  # so that the first finer resolution that is tried is most often enough
_UNSTATED_FPS = 5.0
_WOULD_SEE_MORE = "Learned features would see more of this product"


def plan_resolution(data: Dataset, options: Options) -> tuple[Plan, float | None]:
    """The plan, and the smallest spot that it finds. Raises PickglassError if that is larger than was asked for.

    The options that the error names have been planned with, just as they will be when the user gives them.
    """
    whole, asked = choose_view(data, options), asked_px(options)
    if asked is None:
        return _best_plan(data, whole, options)
    tried, scale, cause = options, 0.0, ""
    while True:
        try:
            plan, found = _best_plan(data, whole, tried)
        except TooSlow as slow:
            tried = replace(slow.enough, subject=options.subject)
            cause = cause or f"no recipe is fast enough on a {options.board}"
            continue
        view, subject = plan.prepared_data.view, plan.prepared_data.subject
        if _is_met(found, tried):
            if tried is options:
                return plan, found
            needs = f"Spots of {as_text(asked, options)} need {_size(view)}"
            raise PickglassError(f"{cause}. {needs}", f"{advice(options, tried)}, or a smaller --region")
        del plan
        finds = f"spots of {as_text(found, options)}" if found else "no spot"
        finds = f"at {_size(view)} the recipe finds {finds}, not {as_text(asked, options)}"
        cause, names, line = cause or finds, options.detectors or starting(subject), _for(subject, tried)
        largest = largest_scale(whole, names)
        if view.working_size == at_scale(whole, largest, names, line).working_size:
            least = f"ask for {as_text(found, options)}, or " if found else ""
            closer = f"{found / asked:.2g} times " if found else ""
            raise PickglassError(
                f"{finds}, and no budget is enough", f"{least}give the camera {closer}more pixels across a defect"
            )
        scale = max(scale, view.working_size[0] / whole.region.width)
        scale = min(scale * _SPARE * found / asked, largest) if found else largest
        tried = replace(enough_for(at_scale(whole, scale, names, line), names, line), subject=options.subject)


def _best_plan(data: Dataset, whole: View, options: Options) -> tuple[Plan, float | None]:
    is_stated = options.budget_ms or options.frames_per_second
    generous = options if is_stated else replace(options, frames_per_second=_UNSTATED_FPS)

    @lru_cache(1)
    def prepared(view: View) -> PreparedData:
        return prepare_screened(load_frames(data, view), view, options)

    @lru_cache(1)
    def started(view: View) -> Plan:
        return starting_plan(prepared(view), options)

    @lru_cache(1)
    def without_features(view: View) -> Plan:
        return screened(started(view))

    def finished(plan: Plan, *notes: str) -> tuple[Plan, float | None]:
        if not options.detectors:
            plan = improved(replace(plan, notes=(*plan.notes, *notes)), _for(subject, generous))
        return plan, smallest_found_px(plan)

    subject = prepared(within_budget(whole, options.detectors or starting("web"), options)).subject
    plain = within_budget(whole, options.detectors or starting(subject), _for(subject, options))
    if options.detectors:
        return finished(named_plan(prepared(plain), options))
    if subject != "part" and is_enough(without_features(plain)):
        return finished(without_features(plain))
    if not (features := best_features(whole, starting(subject), _for(subject, generous))):
        return finished(without_features(plain), f"{_WOULD_SEE_MORE}, but none is fast enough for this line.")
    view = within_budget(whole, [*starting(subject), features], _for(subject, generous))
    plan = screened(with_features(started(view), features))
    if subject != "part" and len(plan.prepared_data.good) < LEAST_TO_COMPARE and plan.trials:
        plan = unless_worse(plan, without_features(view))
    plan, found = finished(plan)
    if _is_met(found, options) or plain.working_size <= view.working_size:
        return plan, found
    del plan
    return finished(without_features(plain), f"{_WOULD_SEE_MORE}, but their time is spent on the smallest defect.")


def _for(subject: Subject, options: Options) -> Options:
    """A part is planned with less time in hand than a web."""
    return replace(options, subject="part") if subject == "part" else options


def _is_met(found: float | None, options: Options) -> bool:
    asked = asked_px(options)
    return asked is None or (found is not None and found <= asked)


def _size(view: View) -> str:
    return "{}x{}".format(*view.working_size)
