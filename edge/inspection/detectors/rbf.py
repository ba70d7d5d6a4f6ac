"""Optimal thresholds find regions, and a Gaussian RBF network weighs each one (Aborisade 2009)."""

from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import Spots
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.vision.regions import find_regions

GRAPH = "network.onnx"
PLAIN_GRAPH = "plain.onnx"  # where present, it finds plain marks of kinds that were not taught


class RbfDetector(Detector):
    def __init__(self, model: Model) -> None:
        self._networks = [Graph(model.files[GRAPH])]
        if PLAIN_GRAPH in model.files:
            self._networks.append(Graph(model.files[PLAIN_GRAPH]))

    def detect(self, prepared: PreparedFrame) -> Spots:
        return find_regions(prepared).weighed(*self._networks)
