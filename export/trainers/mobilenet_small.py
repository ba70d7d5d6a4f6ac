"""MobileNetV3-Small features, for the fastest lines and for a Pi 4."""

from export.onnx.backbones import MOBILENET_SMALL
from export.trainers.features import FeatureTrainer
from export.trainers.memory import Tuning

TRAINER = FeatureTrainer(256, ((MOBILENET_SMALL, Tuning(size=512, steadying=2.0, place_weight=0.3, blur=0.8)),))
METHOD = TRAINER.method("colours and details that good frames do not have", cost_ms=1.3)
