"""Reads one detector's evidence as the inspector would, at any level."""

from edge.inspection.anomaly_map import AnomalyMap, Layer
from edge.inspection.detectors.evidence import Spot
from edge.inspection.regions import read_hills
from edge.recipe.manifest import Limit


def spots_over(detector, prepared, level):
    """Strongest first. Their `raw` is a score, 1 at `level`."""
    layer = Layer(Limit("tested", level / 2, level), 1.0, prepared, detector.detect(prepared))
    regions = read_hills(AnomalyMap(prepared, [layer]), 1.0, None, [])
    return [Spot(x, y, right - x, bottom - y, each.score) for each in regions for x, y, right, bottom in [each.box]]
