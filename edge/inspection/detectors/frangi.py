"""Frangi: lines that no good part has at that place, scored by how unlike the regions of good parts they are."""

import cv2
import numpy as np

from edge.images import Array, size_of
from edge.inspection.detectors import Detector
from edge.inspection.detectors.evidence import Spot, Spots
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Record
from edge.vision.ridges import frangi, measure_regions

MAX_REGIONS = 24


class FrangiSettings(Record, frozen=True):
    """One Frangi filter, run on `levels` copies of the frame, each half the size of the one before."""

    sigma: float
    beta: float
    c: float
    levels: int


def graph_files(level: int) -> tuple[str, str]:
    return f"difference{level}.onnx", f"neighbours{level}.onnx"


def responses(prepared: PreparedFrame, settings: FrangiSettings) -> list[Array]:
    """The signed response at each level, with the light brought to a mean of 128."""
    pyramid: list[Array] = [prepared.grey * np.float32(128 / (cv2.mean(prepared.grey, prepared.valid)[0] + 1))]
    while len(pyramid) < settings.levels:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    return [frangi(grey, settings.sigma, settings.beta, settings.c) for grey in pyramid]


def compare(graph: Graph, response: Array, prepared: PreparedFrame) -> Array:
    """What a graph makes of one level's response, zeroed where the frame is not to be judged."""
    result: Array = graph(response[None, None])[0][0, 0]
    return result if prepared.valid is None else result * (cv2.resize(prepared.valid, size_of(result)) > 127)


class FrangiDetector(Detector):
    border_px = 1
    takes_tiles = False  # its references cover the whole part

    def __init__(self, model: Model) -> None:
        self._settings = model.read(FrangiSettings)
        self._graphs = [[Graph(model.files[name]) for name in graph_files(n)] for n in range(self._settings.levels)]

    def detect(self, prepared: PreparedFrame) -> Spots:
        spots = []
        for (difference, neighbours), response in zip(self._graphs, responses(prepared, self._settings), strict=True):
            features, boxes = measure_regions(compare(difference, response, prepared), MAX_REGIONS)
            if len(features):
                boxes = boxes * np.tile(np.divide(size_of(prepared.grey), size_of(response)), 2)
                spots += [Spot(*row) for row in np.column_stack([boxes, *neighbours(features)]).tolist()]
        # One flaw shows on several levels; the strongest view of it is kept.
        places = [(spot.x, spot.y, spot.width, spot.height) for spot in spots]
        ranks = np.nan_to_num([spot.raw for spot in spots], nan=1e9)  # NaN must stay, to reject the frame
        return Spots([spots[index] for index in cv2.dnn.NMSBoxes(places, ranks.tolist(), 0, 0.3)])
