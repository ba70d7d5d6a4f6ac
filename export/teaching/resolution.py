"""Spends the line's time: on learned features where they are needed, and on the finest resolution that is left.

The result is held against the smallest defect that is asked for.
"""

from dataclasses import replace
from functools import lru_cache

from edge.errors import PickglassError
from edge.recipe.manifest import View
from export.data.dataset import Dataset
from export.teaching.costs import advice, at_scale, best_features, largest_scale, within_budget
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

_SPARE = 1.15  # so that the first finer resolution that is tried is most often enough
_UNSTATED_FPS = 5.0


def plan_resolution(data: Dataset, options: Options) -> tuple[Plan, float | None]:
    """The plan, and the smallest spot that it finds. Raises PickglassError if that is larger than was asked for."""
    whole, asked, names = choose_view(data, options), asked_px(options), options.detectors or starting("web")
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

    def tried(view: View) -> tuple[Plan, float | None]:
        if options.detectors:
            plan = named_plan(prepared(view), options)
        else:
            plan = screened(with_features(started(view), features)) if features else without_features(view)
            if features and subject != "part" and len(plan.prepared_data.good) < LEAST_TO_COMPARE and plan.trials:
                plan = unless_worse(plan, without_features(view))
            plan = improved(replace(plan, notes=(*plan.notes, *notes)), generous)
        return plan, smallest_found_px(plan)

    view, line, notes = within_budget(whole, names, options), options, []
    features: tuple[str, ...] = ()
    if (subject := prepared(view).subject) == "part":  # it is planned with less time in hand than a web
        line, generous = replace(line, subject="part"), replace(generous, subject="part")
    names = options.detectors or starting(subject)
    view = within_budget(whole, names, line)
    if not options.detectors and (subject == "part" or not is_enough(without_features(view))):
        if features := best_features(whole, starting(subject), generous):
            names, line = [*starting(subject), *features], generous
            view = within_budget(whole, names, line)
        else:
            notes.append("Learned features would see more of this product, but none is fast enough for this line.")
    allowed, (plan, found) = view, tried(view)
    if asked is None or (found and found <= asked):
        return plan, found
    finds = f"spots of {as_text(found, options)}" if found else "no spot"
    cause = f"at {_size(allowed)} the recipe finds {finds}, not {as_text(asked, options)}"
    del plan
    scale, largest = view.working_size[0] / whole.region.width, largest_scale(whole, names)
    while not (found and found <= asked):
        if view.working_size == at_scale(whole, largest, names, line).working_size:
            least = f"ask for {as_text(found, options)}, or " if found else ""
            closer = f"{found / asked:.2g} times " if found else ""
            raise PickglassError(
                f"{cause}, and no budget is enough", f"{least}give the camera {closer}more pixels across a defect"
            )
        scale = min(scale * _SPARE * found / asked, largest) if found else largest
        found = tried(view := at_scale(whole, scale, names, line))[1]
    raise PickglassError(f"{cause}, which needs {_size(view)}", f"{advice(view, names, line)}, or a smaller --region")


def _size(view: View) -> str:
    return "{}x{}".format(*view.working_size)
