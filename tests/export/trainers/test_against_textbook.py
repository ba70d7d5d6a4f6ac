"""The graphs of projection, ffn and gabor against independent versions. Each assertion states its tolerance."""

import cv2
import numpy as np
import pytest
from scipy.optimize import least_squares

from edge.images import to_grey
from edge.inspection.detectors import ffn, gabor, projection
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from export.data.training_set import Example, TrainingSet
from export.trainers import ffn as ffn_trainer
from export.trainers import ffn_fit
from export.trainers import gabor as gabor_trainer
from export.trainers import projection as projection_trainer
from export.trainers.gabor_bank import filter_graph
from tests import textbook_cloth as textbook
from tests.weaving import flawed_frames, good_frames


@pytest.fixture(scope="module")
def training_set():
    return TrainingSet([PreparedFrame.whole(to_grey(frame)) for frame in good_frames(3)])


@pytest.fixture(scope="module")
def flawed():
    return PreparedFrame.whole(to_grey(flawed_frames("hole", 1)[0][0]))


@pytest.mark.parametrize("axis", [0, 1])
def test_projection(training_set, flawed, axis):
    past, following = projection_trainer.runs(training_set, axis)
    *weights, bias = np.linalg.lstsq(np.column_stack([past, np.ones(len(past))]), following, rcond=None)[0]

    def expected(prepared):
        return textbook.projection_errors(prepared.grey.T if axis else prepared.grey, weights, bias)

    taught = np.array([expected(prepared) for prepared in training_set.good])
    typical = [np.median(taught[:, :5].max(axis=(1, 2)))] * 5 + [np.median(taught[:, 5].max(axis=1))]
    errors = projection.ProjectionDetector(projection_trainer.train(training_set)).detect(flawed)
    np.testing.assert_allclose((errors.columns, errors.rows)[axis], expected(flawed) / np.c_[typical], atol=0.01)


def test_projection_with_a_full_mask_is_projection_without_one(training_set, flawed):
    detector = projection.ProjectionDetector(projection_trainer.train(training_set))
    masked = PreparedFrame(flawed.image, np.full_like(flawed.grey, 255), flawed.to_frame)
    np.testing.assert_allclose(detector.detect(masked).rows, detector.detect(flawed).rows, atol=1e-3)


def test_ffn(training_set, flawed):
    fitted = ffn_trainer.fit(training_set, *ffn_trainer.samples(training_set))
    assert flawed.grey.size > ffn.BAND_PIXELS
    outputs, _ = ffn.FfnDetector(fitted.model()).classify(flawed)
    np.testing.assert_allclose(outputs, textbook.ffn_outputs(flawed.grey, *vars(fitted).values()), atol=1e-4)
    expected = textbook.ffn_segmentation(flawed.grey, *vars(fitted).values())
    assert expected.sum() > 20
    assert np.count_nonzero((ffn.segment(outputs) > 0) != expected) <= 2


def test_ffn_keeps_the_fewest_components_that_hold_98_percent(training_set):
    windows, targets = ffn_trainer.samples(training_set)
    variances = np.linalg.eigvalsh(np.corrcoef(windows.T))[::-1]
    kept = ffn_trainer.fit(training_set, windows, targets).components.shape[1]
    assert variances[: kept - 1].sum() < 0.98 * 25 <= variances[:kept].sum()


def test_ffn_learns_a_real_defect_that_paint_does_not_show(training_set):
    def scrambled(prepared):
        image, mask = prepared.grey.copy(), np.zeros_like(prepared.grey)
        cv2.circle(mask, (150, 100), 20, 255, cv2.FILLED)
        image[mask > 0] = np.random.default_rng(0).permutation(image[mask > 0])
        return Example(PreparedFrame.whole(image), "felted", mask)

    taught, unseen = scrambled(training_set.good[0]), scrambled(training_set.good[2])

    def segmented(faulty):
        detector = ffn.FfnDetector(ffn_trainer.train(TrainingSet(training_set.good[:2], faulty)))
        return np.mean(ffn.segment(detector.classify(unseen.prepared)[0])[unseen.mask > 0] > 0)

    assert segmented([taught]) > max(0.7, segmented([]) + 0.1)


def test_levenberg_marquardt_descends_as_far_as_scipys():
    random = np.random.default_rng(0)
    inputs = random.normal(size=(400, 3)).astype(np.float32)
    targets = np.sign(inputs[:, 0] ** 2 + inputs[:, 1] - 1)

    def residuals(weights):
        first = weights[:20].reshape(5, 4)
        outputs = np.tanh(np.tanh(inputs @ first[:, :3].T + first[:, 3]) @ weights[20:25] + weights[25])
        return np.concatenate([(outputs - targets) / 20, weights * ffn_fit.DECAY**0.5])

    ours = ffn_fit.descend(ffn_fit.best_start(inputs, targets), inputs, targets)
    assert np.square(residuals(ours)).sum() / 2 < 1.05 * least_squares(residuals, ours, method="lm").cost


def test_gabor_features(flawed):
    """Strided sampling is not exact. Errors are shares of each feature's mean."""
    expected = textbook.gabor_features(flawed.grey, textbook.gabor_kernels()).reshape(-1, 180)
    errors = np.abs(gabor.describe(flawed, Graph(filter_graph()))[0] - expected) / expected.mean(axis=0)
    assert errors[:, :90].mean() < 0.025
    assert errors[:, 90:].mean() < 0.06
    assert errors.mean(axis=0).max() < 0.2


def test_gabor_code_and_neighbours(training_set, flawed):
    taught, queries = gabor_trainer.patches(training_set), gabor.describe(flawed, Graph(filter_graph()))[0]
    codes, queried = textbook.whitened_components(taught.astype(float), queries, 160, 0.01)
    ratios = gabor.GaborDetector(gabor_trainer.train(training_set)).ratios(queries)
    # A near tie for the fourth neighbour may fall either way.
    assert np.quantile(np.abs(ratios / textbook.neighbour_ratios(codes[:2048], queried, 4) - 1), 0.99) < 1e-3
