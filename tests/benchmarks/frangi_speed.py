"""Shows how much faster our Frangi filter is than scikit-image's: both polarities at 640x480, on one thread.

Also times the whole detector, and registration with its warp.
"""

import numpy as np
from skimage import filters

from edge.images import to_colour
from edge.inspection.detectors import load_detector
from edge.inspection.prepare import PreparedFrame
from edge.inspection.registration import Registration
from edge.vision.ridges import frangi
from export.data.training_set import TrainingSet
from export.trainers.frangi import train
from export.trainers.registration import fit_registration
from tests.benchmarks.common import race
from tests.parts import draw, photograph, random_placing, ribbed_part


def filter_times():
    """Median ms at the paper's parameters, in single precision, which is scikit-image's faster one."""
    grey = ribbed_part(np.random.default_rng(0), (640, 480))[0].astype(np.float32)

    def theirs():
        return [filters.frangi(grey, sigmas=[3], beta=1.5, gamma=5, black_ridges=dark) for dark in (True, False)]

    return race({"scikit-image": theirs, "ours": lambda: frangi(grey, 3, 1.5, 5)})


def detector_ms(size):
    random = np.random.default_rng(0)
    prepared_frames = [PreparedFrame.whole(ribbed_part(random, size, shift_px=0, degrees=0)[0]) for _ in range(16)]
    detector = load_detector("frangi", train(TrainingSet(prepared_frames[1:])))
    return race({"look": lambda: detector.detect(prepared_frames[0])})["look"]


def registration_ms(size, degrees):
    random, part = np.random.default_rng(0), to_colour(draw("bracket", size))
    frames = [photograph(part, random_placing(part, random, 10, degrees), random) for _ in range(16)]
    model = fit_registration(frames[4:])
    register = Registration(model)
    return race({"four": lambda: [register(frame) for frame in frames[:4]]})["four"] / 4, model.settings["cost_ms"]


def main():
    times = filter_times()
    print(f"filter: scikit-image {times['scikit-image']:.1f} ms, ours {times['ours']:.2f} ms", end=", ")
    print(f"{times['scikit-image'] / times['ours']:.0f} times faster")
    for size in (256, 256), (640, 480):
        print(f"{size[0]}x{size[1]} detector: {detector_ms(size):.2f} ms")
        for degrees in 5, 180:
            ms, listed = registration_ms(size, degrees)
            print(f"{size[0]}x{size[1]} colour registration within {degrees} degrees: {ms:.2f} ms (listed as {listed})")


if __name__ == "__main__":
    main()
