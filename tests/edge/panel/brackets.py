"""A taught part that lies anywhere within 14 px of the middle, with or without a dark dot."""

import cv2
import numpy as np

from edge.images import write_image
from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from tests import parts


class Brackets:
    SIZE = (128, 128)
    DOT = (72, 44)  # on the part as it lies in the middle

    def __init__(self, folder):
        self._random = np.random.default_rng(0)
        self.folder = self.write(folder / "good", np.linspace(-14, 14, 15)).parent
        self.recipe = teach(self.folder, Options(subject="part", detectors=["cues"])).revised("margin", sensitivity=0.6)
        self.inspector = Inspector(self.recipe)

    def part(self, shift=0.0, dot=None):
        image = parts.draw("bracket", self.SIZE)
        if dot:
            cv2.circle(image, dot, 3, 20, -1)
        return parts.photograph(image, parts.placing(image, shift, 0), self._random, 0.02)

    def write(self, folder, shifts):
        for number, shift in enumerate(shifts):
            write_image(folder / f"frame-{number}.png", self.part(shift))
        return folder
