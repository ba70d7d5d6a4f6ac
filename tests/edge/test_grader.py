import cv2
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from edge.errors import PickglassError
from edge.evidence import Spot
from edge.grader import NETWORK, Grader
from edge.graph import Graph
from edge.inspector import Inspector
from edge.scene import Scene
from edge.vision.defect_features import FEATURES
from export.lesson import Example, Lesson
from export.teaching import Options, teach
from export.trainers import grader
from tests.surfaces import flawed_strip, strip, write_strips

KINDS = ("inclusion", "patch", "scratch")


def lesson_of(kinds, accept=(), masks=True):
    flawed = [(kind, *flawed_strip(seed, kind)) for kind in kinds for seed in range(10)]
    examples = [Example(Scene.whole(frame), kind, mask if masks else None) for kind, frame, mask in flawed]
    return Lesson([Scene.whole(strip(seed)) for seed in range(50, 58)], examples, accept)


def names(model, kind):
    """What the grader calls ten new defects of one kind."""
    flawed, named = [flawed_strip(seed, kind) for seed in range(100, 110)], Grader(model).name
    return [named(Scene.whole(frame), [Spot(*cv2.boundingRect(mask), 0)])[0] for frame, mask in flawed]


@pytest.fixture(scope="module")
def lesson():
    return lesson_of(KINDS)


@pytest.mark.parametrize("masks", [True, False])
def test_kinds_are_named(masks):
    model = grader.train(lesson_of(KINDS, masks=masks))
    for kind in KINDS:
        assert names(model, kind) == [kind] * 10


@pytest.mark.parametrize("accepted", KINDS)
@pytest.mark.parametrize("others", [(), ("blister",)])
def test_an_untaught_kind_is_never_given_an_accepted_name(accepted, others):
    model = grader.train(lesson_of((accepted, *others), (accepted,)))
    assert names(model, accepted).count(accepted) >= 9
    for stranger in {*KINDS, "blister"} - {accepted}:
        assert accepted not in names(model, stranger)


def test_a_defect_that_fits_two_kinds_is_not_accepted():
    taught = lesson_of(("inclusion",), ("inclusion",))
    twins = [Example(example.scene, "crack", example.mask) for example in taught.faulty]
    model = grader.train(Lesson(taught.good, [*taught.faulty, *twins], taught.accept))
    assert names(model, "inclusion") == ["crack"] * 10


def test_an_accepted_defect_passes_but_hides_no_other(tmp_path):
    folder = write_strips(tmp_path, ("inclusion", "scratch"), 12)
    inspector = Inspector(teach(folder, Options(["rbf"], accept=("scratch",))))
    for seed in range(100, 106):
        frame, mask = flawed_strip(seed, "scratch")
        verdict = inspector.inspect(frame)
        assert verdict.passed and verdict.defects[0].accepted
        x = 130 if cv2.boundingRect(mask)[0] < 80 else 25
        frame[60:95, x : x + 7] = frame[60:95, x : x + 7] * 0.75
        assert not inspector.inspect(frame).passed


@pytest.mark.parametrize("width_shape", [(), (12,), (12, len(FEATURES))])
def test_the_graph_is_the_textbook_network(lesson, width_shape):
    random = np.random.default_rng(0)
    features, _ = grader.examples(lesson)
    centres, widths = features[::9][:12], random.uniform(2, 4, width_shape)
    weights, bias = random.normal(size=(12, 3)), random.normal(size=3) / 10
    kinds, scores = Graph(grader.from_arrays(centres, widths, weights, bias, KINDS, lesson).files[NETWORK])(features)
    each = widths if width_shape else [widths] * 12
    hidden = [[np.exp(-np.sum(((x - c) / w) ** 2) / 2) for c, w in zip(centres, each, strict=True)] for x in features]
    assert scores == pytest.approx(hidden @ weights + bias, abs=1e-4)
    assert kinds.tolist() == [KINDS[best] for best in scores.argmax(axis=1)]


@pytest.mark.parametrize("kinds", [KINDS, KINDS[:2]])
def test_an_estimator_answers_as_it_did_in_scikit_learn(kinds):
    lesson = lesson_of(kinds, kinds[:1])
    features, labels = grader.examples(lesson)
    estimator = make_pipeline(StandardScaler(), SVC(kernel="rbf")).fit(features, labels)
    model = grader.from_estimator(estimator, lesson)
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
def test_arrays_that_make_no_network_are_refused(lesson, change, message):
    arrays = {"centres": np.zeros((2, len(FEATURES))), "widths": 1, "weights": np.zeros((2, 3)), "bias": np.zeros(3)}
    with pytest.raises(PickglassError, match=message):
        grader.from_arrays(**{**arrays, "kinds": KINDS, **change}, lesson=lesson)


def test_an_unfitted_estimator_is_refused(lesson):
    with pytest.raises(PickglassError, match="classifier fitted on"):
        grader.from_estimator(SVC(), lesson)
