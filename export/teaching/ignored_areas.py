"""Each teaching finds its own pose for a part. Ignored areas that were drawn on one picture are moved onto that."""

from collections.abc import Sequence

import cv2
import numpy as np
from msgspec.structs import replace

from edge.errors import PickglassError
from edge.images import Array, resize
from edge.inspection.posing import as_polygon, on_part
from edge.inspection.prepare import Preparation
from edge.inspection.registration import TEMPLATE, RegistrationSettings
from edge.inspection.verdict import CannotJudge
from edge.recipe.archive import Model, Recipe
from edge.recipe.manifest import Polygon, View
from export.teaching.options import Options


def check_areas(areas: Sequence[Polygon], size: tuple[int, int]) -> None:
    """An area that lies outside the frame was drawn on another picture, or mistyped."""
    for area in areas:
        if not cv2.fillPoly(np.zeros(size[::-1], np.uint8), [np.array(area, np.int32)], 1).any():
            corners = ",".join(str(number) for corner in area for number in corner)
            raise PickglassError(
                f"the ignored area {corners} lies outside the {size[0]}x{size[1]} frames",
                "give --ignore its corners in the frames' pixels, or leave it out",
            )


def with_areas_on_part(view: View, registration: Model | None, options: Options) -> View:
    if not (registration and options.ignore) or options.ignore_on is None:
        return view
    try:
        pose = Preparation(replace(view, ignore=()), registration)(resize(options.ignore_on, view.size)).pose
    except CannotJudge as problem:
        cause = "teaching finds no such part in the picture that the ignored areas were drawn on"
        raise PickglassError(cause, "draw them again on a picture of a good part") from problem
    return replace(view, ignore=tuple(as_polygon(on_part(polygon, pose)) for polygon in options.ignore))


def taught_picture(recipe: Recipe) -> Array | None:
    """A frame that shows the recipe's part in the pose that its ignored areas belong to. None for a web."""
    if "registration" not in recipe.manifest.models:
        return None
    view, model = recipe.manifest.view, recipe.model("registration")
    template = cv2.imdecode(np.frombuffer(model.files[TEMPLATE], np.uint8), cv2.IMREAD_GRAYSCALE)
    assert template is not None
    region, halved = view.region, 2 ** model.read(RegistrationSettings).halvings
    across, down = np.divide((region.width, region.height), view.working_size)
    matrix = np.array(
        [[halved * across, 0, region.x + across / 2 - 0.5], [0, halved * down, region.y + down / 2 - 0.5]]
    )
    return cv2.warpAffine(template, matrix, view.size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
