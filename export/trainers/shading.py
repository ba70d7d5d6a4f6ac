"""Teaches `shading` the weights that see a neutral stain best against the good frames' own shading."""

import numpy as np

from edge.inspection.detectors.shading import ShadingSettings, shades
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.trainers.frames import spread
from export.trainers.method import Method

_MOST_FRAMES = 100
_NOISE = 0.002  # of a logarithm; the hue is never trusted more finely


def train(training_set: TrainingSet) -> Model:
    cells = np.concatenate([np.vstack(list(shades(frame))) for frame in spread(training_set.good, _MOST_FRAMES)])
    moments = cells.T @ cells / len(cells) + _NOISE**2 * np.eye(cells.shape[1])
    weights = np.linalg.solve(moments, np.ones(len(moments)))
    return Model.of(ShadingSettings(tuple((weights / weights.sum()).tolist())))


METHOD = Method(train, 0.5, "wide, soft stains", starts=("boards",), backstop=True, least_limit=1.0)
