"""Names the kind of a defect that any detector found."""

from collections.abc import Sequence

import numpy as np

from edge.inspection.detectors.evidence import Spot
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model
from edge.recipe.manifest import Record
from edge.vision.defect_features import describe

NETWORK = "network.onnx"
NOVELTY = "familiarity.onnx"


class ClassifierSettings(Record, frozen=True):
    kinds: tuple[str, ...]


class DefectClassifier:
    """The network picks the likeliest kind. A second graph says whether the defect is enough like that kind."""

    def __init__(self, model: Model) -> None:
        self._columns = {kind: column for column, kind in enumerate(model.read(ClassifierSettings).kinds)}
        self._network = Graph(model.files[NETWORK])
        self._novelty = Graph(model.files[NOVELTY])

    def name(self, prepared: PreparedFrame, spots: Sequence[Spot]) -> list[str | None]:
        """One taught kind per spot, or None where it is like none of them."""
        if not spots:
            return []
        features = np.array([describe(prepared, spot) for spot in spots], np.float32)
        kinds, (strangeness,) = self._network(features)[0].ravel().tolist(), self._novelty(features)
        return [kind if row[self._columns[kind]] <= 1 else None for kind, row in zip(kinds, strangeness, strict=True)]
