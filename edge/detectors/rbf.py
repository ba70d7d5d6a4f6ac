"""Optimal thresholds find regions, and a Gaussian RBF network weighs each one (Aborisade 2009)."""

from edge.evidence import Spot, Spots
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
        regions = find_regions(scene)
        if not len(regions.boxes):
            return Spots([])
        (raw,) = self._network(regions.features)
        return Spots([Spot(*box, value) for box, value in zip(regions.boxes.tolist(), raw.tolist(), strict=True)])
