"""One file per method. Each defines a class `Detector`, built from the model that its trainer made."""

from importlib import import_module
from typing import Protocol

from edge.evidence import Evidence
from edge.recipe import Model
from edge.scene import Scene

# In running order: the cheapest first, so that it can reject early.
NAMES = ("projection", "cues", "ffn", "gabor", "rbf", "fmmis", "frangi")


class Detector(Protocol):
    @property
    def border_px(self) -> int:
        """The strip along the scene's edge in which a defect can go unseen."""

    def look(self, scene: Scene) -> Evidence: ...


def load_detector(name: str, model: Model) -> Detector:
    if name not in NAMES:
        raise ValueError(f"there is no detector called {name!r}")
    detector: Detector = import_module(f"edge.detectors.{name}").Detector(model)
    return detector
