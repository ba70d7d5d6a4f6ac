"""One file per method. Each defines a `Detector`, built from the model that its trainer made."""

from abc import ABC, abstractmethod
from importlib import import_module

from edge.inspection.detectors.evidence import Evidence
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model

# In running order. Each is imported only when a recipe has it, and its trainer has the same name.
_CLASSES = {
    "projection": "ProjectionDetector",
    "cues": "CuesDetector",
    "ffn": "FfnDetector",
    "gabor": "GaborDetector",
    "rbf": "RbfDetector",
    "fmmis": "FmmisDetector",
    "frangi": "FrangiDetector",
}
NAMES = tuple(_CLASSES)


class Detector(ABC):
    """`detect` may run on several threads at once."""

    border_px = 0
    """The strip along the frame's edge in which a defect can go unseen."""
    takes_tiles = True
    """Otherwise it is given the whole frame."""
    echo_px: int | None = None
    """None if it can look again with the defects found so far masked. Otherwise, how far a defect raises its map."""

    @abstractmethod
    def __init__(self, model: Model) -> None: ...

    @abstractmethod
    def detect(self, prepared: PreparedFrame) -> Evidence: ...


def detector_class(name: str) -> type[Detector]:
    if name not in _CLASSES:
        raise ValueError(f"there is no detector called {name!r}")
    found: type[Detector] = getattr(import_module(f"{__name__}.{name}"), _CLASSES[name])
    return found


def load_detector(name: str, model: Model) -> Detector:
    return detector_class(name)(model)
