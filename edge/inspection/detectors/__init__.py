"""One file per method. Each defines a class `Detector`, built from the model that its trainer made."""

from importlib import import_module
from typing import Protocol

from edge.inspection.anomaly_map import Evidence
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model

# In running order: the cheapest first, so that it can reject early.
NAMES = ("projection", "cues", "ffn", "gabor", "rbf", "fmmis", "frangi")


class Detector(Protocol):
    @property
    def border_px(self) -> int:
        """The strip along the frame's edge in which a defect can go unseen."""

    def detect(self, prepared: PreparedFrame) -> Evidence: ...


def load_detector(name: str, model: Model) -> Detector:
    if name not in NAMES:
        raise ValueError(f"there is no detector called {name!r}")
    detector: Detector = getattr(import_module(f"{__name__}.{name}"), f"{name.title()}Detector")(model)
    return detector
