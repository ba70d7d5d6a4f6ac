"""First version of the default detector's trainer."""

from edge.recipe import Model
from export.lesson import Lesson

COST_MS_PER_MEGAPIXEL = 20.0


def train(lesson: Lesson) -> Model:
    return Model({})
