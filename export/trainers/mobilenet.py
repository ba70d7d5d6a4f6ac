"""MobileNetV3-Large features. They see colour, print and small faults of outline."""

from export.onnx.backbones import MOBILENET_LARGE
from export.trainers.features import FeatureTrainer
from export.trainers.memory import Tuning

TRAINER = FeatureTrainer(400, ((MOBILENET_LARGE, Tuning(size=1024, steadying=2.0, place_weight=0.25, blur=0.7)),))
METHOD = TRAINER.method("colours and details that good frames do not have", cost_ms=7.5, on_webs=0.42)
