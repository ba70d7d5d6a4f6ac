"""Names the kind of a defect that any detector found."""

from collections.abc import Collection, Sequence

import numpy as np

from edge.inspection.detectors.evidence import Spot, grown, pixels_of
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Record
from edge.vision.defect_features import describe
from edge.vision.regions import are_marks, find_regions

NETWORK = "network.onnx"
NOVELTY = "familiarity.onnx"
_AROUND_PX, _REACH_PX = 200, 16
_MOST_MARKS = 16


class ClassifierSettings(Record, frozen=True):
    kinds: tuple[str, ...]


class DefectClassifier:
    """The network picks the likeliest kind. A second graph says whether the defect is enough like that kind."""

    def __init__(self, model: Model) -> None:
        self._columns = {kind: column for column, kind in enumerate(model.read(ClassifierSettings).kinds)}
        self._network = Graph(model.files[NETWORK])
        self._novelty = Graph(model.files[NOVELTY])

    def name_whole(self, prepared: PreparedFrame, spot: Spot, accept: Collection[str]) -> str | None:
        """The kind of one defect. It is an accepted one only if every plain mark in its box is, taken alone."""
        (kind,) = self.name(prepared, [spot])
        others = self.name(prepared, marks_in(prepared, spot)) if kind in accept else []
        return next((other for other in others if other not in accept), kind)

    def name(self, prepared: PreparedFrame, spots: Sequence[Spot]) -> list[str | None]:
        """One taught kind per spot, or None where it is like none of them."""
        if not spots:
            return []
        features = np.array([describe(prepared, spot) for spot in spots], np.float32)
        kinds, (strangeness,) = self._network(features)[0].ravel().tolist(), self._novelty(features)
        return [kind if row[self._columns[kind]] <= 1 else None for kind, row in zip(kinds, strangeness, strict=True)]


def marks_in(prepared: PreparedFrame, spot: Spot) -> list[Spot]:
    """Each plain dark or bright mark in a box, which can hold more than the defect that it is named for."""
    rows, columns = pixels_of(grown(spot, _AROUND_PX))
    valid = None if prepared.valid is None else prepared.valid[rows, columns]
    regions = find_regions(PreparedFrame(prepared.grey[rows, columns], valid, prepared.to_frame))
    boxes = regions.boxes[are_marks(regions.features)] + (columns.start, rows.start, 0, 0)
    near = grown(spot, _REACH_PX)
    return [
        Spot(x, y, width, height, 0)
        for x, y, width, height in boxes[:_MOST_MARKS].tolist()
        if -width < x - near.x < near.width and -height < y - near.y < near.height
    ]
