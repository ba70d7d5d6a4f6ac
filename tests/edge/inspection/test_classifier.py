import cv2
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from edge.errors import PickglassError
from edge.inspection.classifier import NETWORK, DefectClassifier
from edge.inspection.detectors.evidence import Spot
from edge.inspection.graph import Graph
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from edge.vision.defect_features import FEATURES
from export.data.training_set import Example, TrainingSet
from export.teaching.teach import Options, teach
from export.trainers import classifier
from tests.planting import planted
from tests.surfaces import flawed_strip, strip, write_strips

KINDS = ("inclusion", "patch", "scratch")


def lesson_of(kinds, accept=(), masks=True):
    flawed = [(kind, *flawed_strip(seed, kind)) for kind in kinds for seed in range(10)]
    examples = [Example(PreparedFrame.whole(frame), kind, mask if masks else None) for kind, frame, mask in flawed]
    return TrainingSet([PreparedFrame.whole(strip(seed)) for seed in range(50, 58)], examples, accept)


def names(model, kind):
    """What the grader calls ten new defects of one kind."""
    flawed, named = [flawed_strip(seed, kind) for seed in range(100, 110)], DefectClassifier(model).name
    return [named(PreparedFrame.whole(frame), [Spot(*cv2.boundingRect(mask), 0)])[0] for frame, mask in flawed]


@pytest.fixture(scope="module")
def training_set():
    return lesson_of(KINDS)


@pytest.mark.parametrize("masks", [True, False])
def test_kinds_are_named(masks):
    model = classifier.train(lesson_of(KINDS, masks=masks))
    for kind in KINDS:
        assert names(model, kind) == [kind] * 10


@pytest.mark.parametrize("accepted", KINDS)
@pytest.mark.parametrize("others", [(), ("blister",)])
def test_an_untaught_kind_is_never_given_an_accepted_name(accepted, others):
    model = classifier.train(lesson_of((accepted, *others), (accepted,)))
    assert names(model, accepted).count(accepted) >= 9
    for stranger in {*KINDS, "blister"} - {accepted}:
        assert accepted not in names(model, stranger)


def test_a_defect_that_fits_two_kinds_is_not_accepted():
    taught = lesson_of(("inclusion",), ("inclusion",))
    twins = [Example(example.prepared, "crack", example.mask) for example in taught.faulty]
    model = classifier.train(TrainingSet(taught.good, [*taught.faulty, *twins], taught.accept))
    assert names(model, "inclusion") == ["crack"] * 10


@pytest.fixture(scope="module")
def inspector(tmp_path_factory):
    folder = write_strips(tmp_path_factory.mktemp("steel"), ("inclusion", "scratch"), 12)
    return Inspector(teach(folder, Options(["rbf"], accept=("scratch",))))


@pytest.mark.parametrize("kind", ["hole", "line"])
@pytest.mark.parametrize("apart", [0, 12, 50])
def test_an_accepted_defect_excuses_no_mark_on_it_or_beside_it(inspector, kind, apart):
    for seed in range(100, 106):
        frame, mask = flawed_strip(seed, "scratch")
        x, y, _, height = cv2.boundingRect(mask)
        centre = (x + (apart if x < 80 else -apart), y + height / 2)
        spoiled, _ = planted(frame, kind, 12 if kind == "hole" else 50, np.random.default_rng(seed), centre)
        assert not inspector.inspect(spoiled).passed


def test_a_bright_disc_is_no_scratch(inspector):
    assert not inspector.inspect(cv2.circle(strip(100), (80, 80), 12, 200, -1)).passed


def test_an_accepted_defect_passes_but_hides_no_other(inspector):
    for seed in range(100, 106):
        frame, mask = flawed_strip(seed, "scratch")
        verdict = inspector.inspect(frame)
        assert verdict.passed and verdict.defects[0].accepted
        x = 130 if cv2.boundingRect(mask)[0] < 80 else 25
        frame[60:95, x : x + 7] = frame[60:95, x : x + 7] * 0.75
        assert not inspector.inspect(frame).passed


@pytest.mark.parametrize("width_shape", [(), (12,), (12, len(FEATURES))])
def test_the_graph_is_the_textbook_network(training_set, width_shape):
    random = np.random.default_rng(0)
    features, _ = classifier.examples(training_set)
    centres, widths = features[::9][:12], random.uniform(2, 4, width_shape)
    weights, bias = random.normal(size=(12, 3)), random.normal(size=3) / 10
    kinds, scores = Graph(classifier.from_arrays(centres, widths, weights, bias, KINDS, training_set).files[NETWORK])(
        features
    )
    each = widths if width_shape else [widths] * 12
    hidden = [[np.exp(-np.sum(((x - c) / w) ** 2) / 2) for c, w in zip(centres, each, strict=True)] for x in features]
    assert scores == pytest.approx(hidden @ weights + bias, abs=1e-4)
    assert kinds.tolist() == [KINDS[best] for best in scores.argmax(axis=1)]


@pytest.mark.parametrize("kinds", [KINDS, KINDS[:2]])
def test_an_estimator_answers_as_it_did_in_scikit_learn(kinds):
    training_set = lesson_of(kinds, kinds[:1])
    features, labels = classifier.examples(training_set)
    estimator = make_pipeline(StandardScaler(), SVC(kernel="rbf")).fit(features, labels)
    model = classifier.from_estimator(estimator, training_set)
    asked = features + np.random.default_rng(0).standard_normal(features.shape, np.float32)
    assert Graph(model.files[NETWORK])(asked)[0].tolist() == estimator.predict(asked).tolist()
    assert names(model, "patch") == ["patch"] * 10
    assert "inclusion" not in names(model, "blister")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"centres": np.zeros((2, 3))}, "do not fit together"),
        ({"weights": np.zeros((2, 2))}, "do not fit together"),
        ({"widths": 0}, "not above 0"),
        ({"bias": [0, np.nan, 0]}, "NaN"),
        ({"kinds": ["inclusion", "patch", "dent"]}, "'dent', which has no folder"),
    ],
)
def test_arrays_that_make_no_network_are_refused(training_set, change, message):
    arrays = {"centres": np.zeros((2, len(FEATURES))), "widths": 1, "weights": np.zeros((2, 3)), "bias": np.zeros(3)}
    with pytest.raises(PickglassError, match=message):
        classifier.from_arrays(**{**arrays, "kinds": KINDS, **change}, training_set=training_set)


def test_an_unfitted_estimator_is_refused(training_set):
    with pytest.raises(PickglassError, match="classifier fitted on"):
        classifier.from_estimator(SVC(), training_set)
