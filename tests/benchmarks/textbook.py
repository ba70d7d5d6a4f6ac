"""Races projection, ffn and the Gabor filters against their textbook versions, on one thread, on generated cloth.

The ffn and projection times are for the whole detector, from a grey scene to its peak. Needs no data.
"""

from tests.benchmarks.common import race  # isort: skip  (sets the libraries to one thread before they load)

from edge.images import to_grey
from edge.inspection.detectors import ffn, gabor, projection
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from export.data.training_set import TrainingSet
from export.trainers import ffn as ffn_trainer
from export.trainers import projection as projection_trainer
from export.trainers.gabor_bank import filter_graph
from tests import textbook_cloth as textbook
from tests.weaving import good_frames


def show(name, slow, fast, rounds=7):
    ms = race({"textbook": slow, "ours": fast}, rounds)
    print(f"{name:40}{ms['textbook']:12.3f}{ms['ours']:10.3f}{ms['textbook'] / ms['ours']:9.1f}x", flush=True)


def main():
    prepared, *taught = (PreparedFrame.whole(to_grey(frame)) for frame in good_frames(4, (640, 480)))
    training_set = TrainingSet(taught)
    print(f"{'':40}{'textbook ms':>12}{'ours ms':>10}{'ratio':>10}")

    predictor = projection.ProjectionDetector(projection_trainer.train(training_set))
    show(
        "projection / NumPy's two sums, 640x480",
        lambda: textbook.two_sums(prepared.grey),
        lambda: predictor.detect(prepared).peak,
    )

    fitted = ffn_trainer.fit(training_set, *ffn_trainer.samples(training_set))
    network, parts = ffn.FfnDetector(fitted.model()), vars(fitted).values()
    show(
        "ffn, 640x480",
        lambda: textbook.ffn_segmentation(prepared.grey, *parts),
        lambda: network.detect(prepared).peak,
        5,
    )

    square = PreparedFrame.whole(to_grey(good_frames(1, (512, 512))[0]))
    kernels, filters = textbook.gabor_kernels(), Graph(filter_graph())
    show(
        "90 Gabor filters and pooling, 512x512",
        lambda: textbook.gabor_features(square.grey, kernels),
        lambda: gabor.describe(square, filters),
        3,
    )


if __name__ == "__main__":
    main()
