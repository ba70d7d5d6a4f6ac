"""One file per method. Each defines a `Detector`, built from the model that its trainer made."""

from abc import ABC, abstractmethod
from importlib import import_module

from edge.inspection.detectors.evidence import Evidence
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import Model

# In running order. Each is imported only when a recipe has it, and its trainer's file has the detector's name.
_CLASSES = {
    "projection": "ProjectionDetector",
    "shading": "ShadingDetector",
    "cues": "CuesDetector",
    "ffn": "FfnDetector",
    "gabor": "GaborDetector",
    "rbf": "RbfDetector",
    "fmmis": "FmmisDetector",
    "frangi": "FrangiDetector",
    "mobilenet_small": "features.FeaturesDetector",
    "mobilenet_fast": "features.FeaturesDetector",
    "mobilenet": "features.FeaturesDetector",
    "dinov2": "features.FeaturesDetector",
    "own": "OwnDetector",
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
    module, _, title = _CLASSES[name].rpartition(".")
    found: type[Detector] = getattr(import_module(f"{__name__}.{module or name}"), title)
    return found


def load_detector(name: str, model: Model) -> Detector:
    return detector_class(name)(model)
