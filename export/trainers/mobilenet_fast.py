"""MobileNetV3-Large features on a smaller picture, for about 30 frames a second on a Pi 5."""

from export.onnx.backbones import MOBILENET_LARGE
from export.trainers.features import FeatureTrainer
from export.trainers.memory import Tuning

TRAINER = FeatureTrainer(196, ((MOBILENET_LARGE, Tuning(size=512, steadying=2.0, place_weight=0.3, blur=0.8)),))
METHOD = TRAINER.method("colours and details that good frames do not have", cost_ms=3.2)
