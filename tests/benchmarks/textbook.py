"""Races projection, ffn and the Gabor filters against their textbook versions, on one thread, on generated cloth.

The ffn and projection times are for the whole detector, from a grey scene to its peak. Needs no data.
"""

from tests.benchmarks.common import race  # isort: skip  (sets the libraries to one thread before they load)

from edge.detectors import ffn, gabor, projection
from edge.graph import Graph
from edge.images import to_grey
from edge.scene import Scene
from export.lesson import Lesson
from export.trainers import ffn as ffn_trainer
from export.trainers import projection as projection_trainer
from export.trainers.gabor_bank import filter_graph
from tests import textbook_cloth as textbook
from tests.weaving import good_frames


def show(name, slow, fast, rounds=7):
    ms = race({"textbook": slow, "ours": fast}, rounds)
    print(f"{name:40}{ms['textbook']:12.3f}{ms['ours']:10.3f}{ms['textbook'] / ms['ours']:9.1f}x", flush=True)


def main():
    scene, *taught = (Scene.whole(to_grey(frame)) for frame in good_frames(4, (640, 480)))
    lesson = Lesson(taught)
    print(f"{'':40}{'textbook ms':>12}{'ours ms':>10}{'ratio':>10}")

    predictor = projection.Detector(projection_trainer.train(lesson))
    show(
        "projection / NumPy's two sums, 640x480",
        lambda: textbook.two_sums(scene.grey),
        lambda: predictor.look(scene).peak,
    )

    fitted = ffn_trainer.fit(lesson, *ffn_trainer.samples(lesson))
    network, parts = ffn.Detector(fitted.model()), vars(fitted).values()
    show("ffn, 640x480", lambda: textbook.ffn_segmentation(scene.grey, *parts), lambda: network.look(scene).peak, 5)

    square = Scene.whole(to_grey(good_frames(1, (512, 512))[0]))
    kernels, filters = textbook.gabor_kernels(), Graph(filter_graph())
    show(
        "90 Gabor filters and pooling, 512x512",
        lambda: textbook.gabor_features(square.grey, kernels),
        lambda: gabor.describe(square, filters),
        3,
    )


if __name__ == "__main__":
    main()
