"""What the steel and wood benchmarks share."""

import cv2
import numpy as np

from edge.images import read_frame
from edge.inspection.detectors import load_detector
from export.data.dataset import read_dataset
from export.data.training_set import TrainingSet
from export.trainers import method_named
from tests.benchmarks.common import Row, race


def read_split(folder, split):
    """(frame, kind, mask) for each frame. A good one has no kind and no mask."""
    data = read_dataset(folder, split)
    frames = [(read_frame(sample.path), sample) for sample in data.good + data.faulty]
    return [(frame, sample.kind, sample.read_mask(frame.shape[1::-1])) for frame, sample in frames]


def is_located(defect, mask):
    """The box touches the mask, and at least half of it lies within 12 px of the mask."""
    box = np.s_[defect.y : defect.y + defect.height, defect.x : defect.x + defect.width]
    return bool(mask[box].any() and (cv2.dilate(mask, np.ones((25, 25), np.uint8))[box] > 0).mean() >= 0.5)


def speed_row(name, detector, prepared_frames, published):
    gabor = load_detector("gabor", method_named("gabor").train(TrainingSet(prepared_frames)))
    times = race(
        {
            key: lambda d=d: [d.detect(s).peak for s in prepared_frames]
            for key, d in (("ours", detector), ("gabor", gabor))
        }
    )
    height, width = prepared_frames[0].image.shape[:2]
    ours = f"{times['ours'] / len(prepared_frames):.2f} ms, {times['ours'] / times['gabor']:.2f} of gabor's time"
    return Row(name, f"time per frame, {width}x{height}", published, ours)
