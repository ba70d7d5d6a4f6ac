"""Chooses the resolution: the finest that the budget allows, held against the smallest defect that is asked for."""

from edge.errors import PickglassError
from edge.recipe.manifest import View
from export.data.dataset import Dataset
from export.teaching.costs import advice, at_scale, largest_scale, within_budget
from export.teaching.loading import choose_view, load_frames
from export.teaching.options import Options
from export.teaching.selection import Plan, make_plan
from export.teaching.smallest_defect import as_text, asked_px, smallest_found_px
from export.trainers import starting

_SPARE = 1.15  # so that the first finer resolution that is tried is most often enough


def plan_resolution(data: Dataset, options: Options) -> tuple[Plan, float | None]:
    """The plan, and the smallest spot that it finds. Raises PickglassError if that is larger than was asked for."""
    names = options.detectors or starting("web")
    whole, asked = choose_view(data, options), asked_px(options)

    def tried(view: View) -> tuple[Plan, float | None]:
        plan = make_plan(load_frames(data, view), view, options)
        return plan, smallest_found_px(plan)

    view = allowed = within_budget(whole, names, options)
    plan, found = tried(view)
    if asked is None or (found and found <= asked):
        return plan, found
    finds = f"spots of {as_text(found, options)}" if found else "no spot"
    cause = f"at {_size(allowed)} the recipe finds {finds}, not {as_text(asked, options)}"
    del plan
    scale, largest = view.working_size[0] / whole.region.width, largest_scale(whole, names)
    while not (found and found <= asked):
        if view.working_size == at_scale(whole, largest, names, options).working_size:
            least = f"ask for {as_text(found, options)}, or " if found else ""
            closer = f"{found / asked:.2g} times " if found else ""
            raise PickglassError(
                f"{cause}, and no budget is enough", f"{least}give the camera {closer}more pixels across a defect"
            )
        scale = min(scale * _SPARE * found / asked, largest) if found else largest
        found = tried(view := at_scale(whole, scale, names, options))[1]
    raise PickglassError(
        f"{cause}, which needs {_size(view)}", f"{advice(view, names, options)}, or a smaller --region"
    )


def _size(view: View) -> str:
    return "{}x{}".format(*view.working_size)
