"""What the steel and wood benchmarks share."""

import cv2
import numpy as np

from edge.detectors import load_detector
from edge.images import read_frame
from export.dataset import read_dataset
from export.lesson import Lesson
from export.trainers import trainer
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


def speed_row(name, detector, scenes, published):
    gabor = load_detector("gabor", trainer("gabor").train(Lesson(scenes)))
    times = race(
        {key: lambda d=d: [d.look(s).peak for s in scenes] for key, d in (("ours", detector), ("gabor", gabor))}
    )
    height, width = scenes[0].image.shape[:2]
    ours = f"{times['ours'] / len(scenes):.2f} ms, {times['ours'] / times['gabor']:.2f} of gabor's time"
    return Row(name, f"time per frame, {width}x{height}", published, ours)
