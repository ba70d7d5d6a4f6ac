"""Names the kind of a defect that any detector found."""

from collections.abc import Sequence

import numpy as np

from edge.evidence import Spot
from edge.graph import Graph
from edge.manifest import Record
from edge.recipe import Model
from edge.scene import Scene
from edge.vision.defect_features import describe

NETWORK = "network.onnx"
FAMILIARITY = "familiarity.onnx"


class Settings(Record, frozen=True):
    kinds: tuple[str, ...]


class Grader:
    """The network picks the likeliest kind. A second graph says whether the defect is enough like that kind."""

    def __init__(self, model: Model) -> None:
        self._columns = {kind: column for column, kind in enumerate(model.read(Settings).kinds)}
        self._network = Graph(model.files[NETWORK])
        self._familiarity = Graph(model.files[FAMILIARITY])

    def name(self, scene: Scene, spots: Sequence[Spot]) -> list[str | None]:
        """One taught kind per spot, or None where it is like none of them."""
        if not spots:
            return []
        features = np.array([describe(scene, spot) for spot in spots], np.float32)
        kinds, (strangeness,) = self._network(features)[0].ravel().tolist(), self._familiarity(features)
        return [kind if row[self._columns[kind]] <= 1 else None for kind, row in zip(kinds, strangeness, strict=True)]
