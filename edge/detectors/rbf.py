"""Optimal thresholds find regions, and a Gaussian RBF network weighs each one (Aborisade 2009)."""

from edge.evidence import Spots
from edge.graph import Graph
from edge.recipe import Model
from edge.regions import find_regions
from edge.scene import Scene

GRAPH = "network.onnx"


class Detector:
    border_px = 0

    def __init__(self, model: Model) -> None:
        self._network = Graph(model.files[GRAPH])

    def look(self, scene: Scene) -> Spots:
        return find_regions(scene).weighed(self._network)
