"""Wraps a network that was trained elsewhere. export/teaching/own_model.py works out how to feed it and read it."""

from functools import cache

import numpy as np

from edge.errors import PickglassError
from edge.inspection.detectors.own import NETWORK, RESIZE, OwnSettings
from edge.recipe.archive import Model
from export.data.training_set import TrainingSet
from export.onnx.builder import GraphBuilder
from export.trainers.method import Method


def train(training_set: TrainingSet) -> Model:
    raise PickglassError("the detector `own` runs a model that you trained", "give its file with --model")


# Its cost is counted from its graph. Scores such as anomalib's have a longer tail than the built-in detectors'.
METHOD = Method(train, cost_ms_per_megapixel=0.0, looks_for="what your model was trained to find", tail=1.5)


def assemble(network: bytes, settings: OwnSettings) -> Model:
    return Model.of(settings, {NETWORK: network, RESIZE: resize_graph()})


@cache
def resize_graph() -> bytes:
    graph = GraphBuilder("resize", "Bilinear resizing with antialiasing, as Pillow and torchvision do it.", opset=18)
    picture = graph.input("picture", [1, "channels", "height", "width"], "Levels from 0 to 255.")
    shape = graph.input("shape", [4], "The shape to resize to.", np.int64)
    resized = graph.op("Resize", picture, "", "", shape, mode="linear", antialias=1, exclude_outside=1)
    graph.output(resized, "resized", [1, "channels", "rows", "columns"], "What a network that sees whole frames gets.")
    return graph.to_bytes()
