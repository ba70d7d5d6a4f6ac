"""DINOv2 features. They see shape and structure best, and cost most."""

from export.onnx.backbones import DINOV2
from export.trainers.features import FeatureTrainer
from export.trainers.memory import Tuning

TRAINER = FeatureTrainer(DINOV2, 324, Tuning(size=1024, steadying=1.0, place_weight=0.05, blur=0.8))
METHOD = TRAINER.method("shapes and structures that good frames do not have", cost_ms=28.0, int8=True)
