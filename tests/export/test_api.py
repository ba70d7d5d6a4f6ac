import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from edge.cli import main
from edge.errors import PickglassError
from edge.inspection.detectors.ffn import equalise
from edge.inspection.graph import Graph
from edge.inspection.inspector import Inspector
from edge.inspection.prepare import PreparedFrame
from edge.recipe.archive import load_recipe
from export import api
from export.data.training_set import TrainingSet
from export.trainers.ffn import STAR
from tests.own_models import onnx_autoencoder
from tests.weaving import flawed_frames, good_frames, write_frames

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

SIZE = (192, 160)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("api") / "frames", 16, ("hole", "stain"), 4, SIZE)


@pytest.fixture(scope="module")
def training_set():
    return TrainingSet([PreparedFrame.whole(frame) for frame in good_frames(2, SIZE)])


def noise(*shape):
    return np.random.default_rng(len(shape)).normal(size=shape).astype(np.float32)


def assert_judges(recipe, kind, tmp_path):
    inspector = Inspector(load_recipe(tmp_path / "own.recipe"))
    assert inspector.inspect(flawed_frames(kind, 6, SIZE)[-1][0]).score > 1
    assert np.median([inspector.inspect(frame).score for frame in good_frames(21, SIZE)[16:]]) < 1
    for name, content in recipe.files.items():
        if name.endswith(".onnx") and not name.startswith("grader"):
            onnx.checker.check_model(content, full_check=True)
            assert {node.domain for node in onnx.load_from_string(content).graph.node} == {""}


def test_a_linear_pipeline_makes_a_recipe(folder, tmp_path):
    fitted = {
        direction: make_pipeline(StandardScaler(), Ridge()).fit(*features)
        for direction, features in api.predictor_features(str(folder)).items()
    }
    assert_judges(api.write_recipe(folder, tmp_path / "own.recipe", api.predictor(**fitted)), "mispick", tmp_path)


def test_a_linear_estimator_and_its_weights_give_the_same_errors(training_set):
    estimator = LinearRegression().fit(noise(50, 5), noise(50))
    arrays = (estimator.coef_.tolist(), estimator.intercept_)
    inputs = noise(6, 40), np.ones((6, 1), np.float32)
    first, second = (
        Graph(api.predictor(p, p).train(training_set).files["rows.onnx"])(*inputs) for p in (estimator, arrays)
    )
    np.testing.assert_allclose(first, second, atol=1e-3)


def test_a_network_makes_a_recipe_beside_a_built_in_detector(folder, tmp_path):
    network = MLPRegressor(hidden_layer_sizes=(5,), activation="tanh", solver="lbfgs", max_iter=60, random_state=0)
    model = api.ffn(make_pipeline(StandardScaler(), PCA(0.98), network).fit(*api.ffn_features(folder)))
    recipe = api.write_recipe(folder, tmp_path / "own.recipe", model, options=api.Options(detectors=["projection"]))
    assert [limit.detector for limit in recipe.manifest.detectors] == ["projection", "ffn"]
    assert_judges(recipe, "hole", tmp_path)


@pytest.mark.parametrize("form", ["regressor", "classifier", "arrays"])
def test_a_converted_network_answers_as_scikit_learn_does(training_set, form):
    estimator = (MLPClassifier if form == "classifier" else MLPRegressor)(
        hidden_layer_sizes=(6, 3), max_iter=20, random_state=1
    )
    estimator.fit(noise(200, 25), np.sign(noise(200)))
    given = list(zip(estimator.coefs_, estimator.intercepts_, strict=True)) if form == "arrays" else estimator
    image = equalise(training_set.good[0])[:20, :30].copy()
    outputs = Graph(api.ffn(given, "relu").train(training_set).files["network.onnx"])(image[None, None])[0]
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 3), (7, 7))[:, :, STAR].reshape(-1, 25)
    expected = (
        2 * estimator.predict_proba(windows)[:, 1] - 1 if form == "classifier" else np.tanh(estimator.predict(windows))
    )
    assert expected.std() > 0.01
    np.testing.assert_allclose(outputs.ravel(), expected, atol=1e-4)


def test_a_transformer_makes_a_recipe(folder, tmp_path):
    encoder = make_pipeline(StandardScaler(), PCA(90, whiten=True)).fit(api.autoencoder_features(folder))
    assert_judges(api.write_recipe(folder, tmp_path / "own.recipe", api.autoencoder(encoder)), "hole", tmp_path)


@pytest.mark.parametrize("form", ["estimator", "arrays"])
def test_an_autoencoder_is_cut_at_its_code(training_set, form):
    features = noise(60, 180)
    estimator = MLPRegressor(hidden_layer_sizes=(40, 12, 40), activation="tanh", max_iter=3, random_state=0).fit(
        features, features
    )
    layers = list(zip(estimator.coefs_, estimator.intercepts_, strict=True))
    model = api.autoencoder(estimator if form == "estimator" else layers[:2]).train(training_set)
    expected = np.tanh(features @ layers[0][0] + layers[0][1]) @ layers[1][0] + layers[1][1]
    np.testing.assert_allclose(Graph(model.files["encoder.onnx"])(features)[0], expected, atol=1e-4)
    assert len(estimator.coefs_) == 4


@pytest.mark.parametrize("form", ["estimator", "arrays"])
def test_an_rbf_network_names_defects(folder, tmp_path, form):
    features, kinds = api.rbf_features(folder)
    if form == "estimator":
        model = api.rbf(make_pipeline(StandardScaler(), SVC(C=100)).fit(features, kinds))
    else:
        names, widths = sorted(set(kinds)), np.tile(3 * features.std(axis=0) + 1e-3, (len(features), 1))
        model = api.rbf((features, widths, np.equal.outer(kinds, names), np.zeros(len(names))), names)
    inspector = Inspector(
        api.write_recipe(folder, tmp_path / "own.recipe", model, options=api.Options(detectors=["ffn"]))
    )
    assert inspector.inspect(flawed_frames("hole", 1, SIZE)[0][0]).defects[0].kind == "hole"


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: api.predictor(([1, 2, 3], [0, 0]), ([0] * 5, 0)), r"columns has .* biases \(2,\).*needs \(3, 1\)"),
        (lambda: api.predictor(([0] * 5, 0), ([np.nan] * 5, 0)), "rows holds NaN"),
        (lambda: api.predictor(LinearRegression(), None), "is not fitted"),
        (
            lambda: api.predictor(MLPRegressor(max_iter=2, random_state=0).fit(noise(9, 5), noise(9)), None),
            "not linear",
        ),
        (lambda: api.ffn(LinearRegression().fit(noise(60, 50), noise(60))), "fitted on 50 features; .* 25"),
        (lambda: api.ffn(MLPClassifier(max_iter=2).fit(noise(9, 25), [0, 1, 2] * 3)), "3 outputs or classes"),
        (lambda: api.ffn(DecisionTreeRegressor().fit(noise(9, 25), noise(9))), "not a standard ONNX operator"),
        (lambda: api.ffn([(noise(5, 25), noise(5)), (noise(5), 0)]), r"layer 1 .* needs \(25, 5\)"),
        (lambda: api.ffn([(noise(25, 5), noise(5))]), r"needs \(25, 1\)"),
        (lambda: api.ffn([(noise(25), 0)], "swish"), "no activation called 'swish'"),
        (lambda: api.ffn("network.pkl"), "cannot read the network"),
        (lambda: api.autoencoder([(noise(90, 180), noise(180))]), r"needs \(180, 180\)"),
        (lambda: api.autoencoder(MLPRegressor()), "is not fitted"),
        (lambda: api.model("model.onnx", pixels="0..2"), "pixels cannot be '0..2'"),
        (lambda: api.rbf(noise(4, 4)), "cannot read the RBF network"),
        (lambda: api.write_recipe("frames", "own.recipe", LinearRegression()), "make them with predictor"),
        (lambda: api.write_recipe("frames", "own.recipe", *[api.ffn([(noise(25), 0)])] * 2), "two models of one kind"),
    ],
)
def test_a_wrong_model_is_refused_in_one_line(attempt, message):
    with pytest.raises(PickglassError, match=message) as refusal:
        attempt()
    assert "\n" not in str(refusal.value)


@pytest.fixture(scope="module")
def windows(folder):
    return tuple(each[:3000] for each in api.ffn_features(folder))


def test_a_classifier_whose_second_class_is_good_is_refused(folder, windows, tmp_path):
    network = MLPClassifier((5,), solver="lbfgs", max_iter=40, random_state=0)
    network.fit(windows[0], np.where(windows[1] > 0, "defect", "good"))
    with pytest.raises(PickglassError, match="inverted"):
        api.write_recipe(folder, tmp_path / "own.recipe", api.ffn(network))
    assert not (tmp_path / "own.recipe").exists()


def test_relu_arrays_need_their_activation(folder, windows, tmp_path):
    network = MLPRegressor(hidden_layer_sizes=(8,), solver="lbfgs", max_iter=60, random_state=0).fit(*windows)
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    with pytest.raises(PickglassError, match='activation="relu"'):
        api.write_recipe(folder, tmp_path / "own.recipe", api.ffn(layers))


def test_a_blind_model_is_refused_beside_a_detector_that_sees(folder, tmp_path):
    blind, options = api.ffn([(np.zeros(25), -1)]), api.Options(detectors=["projection"])
    with pytest.raises(PickglassError, match="your model for `ffn` is blind"):
        api.write_recipe(folder, tmp_path / "own.recipe", blind, options=options)


def test_a_normalizer_answers_on_a_window_of_zeros(training_set):
    network = make_pipeline(Normalizer(), Ridge()).fit(noise(99, 25), noise(99))
    graph = Graph(api.ffn(network).train(training_set).files["network.onnx"])
    outputs = graph(np.zeros((1, 1, 9, 9), np.float32))[0]
    np.testing.assert_allclose(outputs, np.tanh(network.predict(np.zeros((1, 25)))[0]), atol=1e-6)


def test_models_that_take_windows_of_pixels_are_not_refused_for_their_size():
    network = MLPRegressor(hidden_layer_sizes=(3,), max_iter=2).fit(noise(9, 49), noise(9))
    assert api.ffn(network) == api.autoencoder(network) == api.rbf(network) == api.model(network)
    arrays = api.ffn(list(zip(network.coefs_, network.intercepts_, strict=True)), "relu")
    assert (list(arrays.source), arrays.activation) == (["w0", "b0", "w1", "b1"], "relu")


def test_the_manual_runs_as_written(folder, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/own-models.md").read_text()
    (tmp_path / "frames").symlink_to(folder)
    monkeypatch.chdir(tmp_path)
    onnx_autoencoder(tmp_path / "model.onnx")
    names = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, names)
        for command in code.splitlines() if language == "sh" else ():
            assert main(command.split()[1:]) == 0, command
    recipe = load_recipe(tmp_path / "own.recipe")
    assert {"projection", "ffn", "gabor", "grader"} <= set(recipe.manifest.models)
    differences = re.findall(r"by at most (\S+)\.", " ".join(recipe.manifest.teaching))
    assert len(differences) == 3 and max(map(float, differences)) < 1e-4
    assert (tmp_path / "graphs/grader-network.onnx").exists()
