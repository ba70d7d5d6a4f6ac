"""Optimal thresholds find regions, and a Gaussian RBF network weighs each one (Aborisade 2009)."""

from edge.evidence import Spots
from edge.graph import Graph
from edge.recipe import Model
from edge.scene import Scene
from edge.vision.regions import find_regions

GRAPH = "network.onnx"
PLAIN_GRAPH = "plain.onnx"  # where present, it finds plain marks of kinds that were not taught


class Detector:
    border_px = 0

    def __init__(self, model: Model) -> None:
        self._networks = [Graph(model.files[GRAPH])]
        if PLAIN_GRAPH in model.files:
            self._networks.append(Graph(model.files[PLAIN_GRAPH]))

    def look(self, scene: Scene) -> Spots:
        return find_regions(scene).weighed(*self._networks)
