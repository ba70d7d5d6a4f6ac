"""DINOv2 features, which see shape and structure best and cost most, with MobileNet's for colour and print."""

from export.onnx.backbones import DINOV2, MOBILENET_LARGE
from export.trainers.features import FeatureTrainer
from export.trainers.memory import Tuning

TRAINER = FeatureTrainer(
    324,
    (
        (DINOV2, Tuning(size=1024, steadying=1.0, place_weight=0.05, blur=0.8)),
        (MOBILENET_LARGE, Tuning(size=768, steadying=2.0, place_weight=0.25, blur=0.7, say=0.35)),
    ),
)
METHOD = TRAINER.method("shapes, structures and colours that good frames do not have", cost_ms=35.0, int8=True)
