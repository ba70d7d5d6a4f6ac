"""What is read from a model's file, without teaching a recipe."""

import numpy as np
import pytest
from onnx import TensorProto
from PIL import Image
from skl2onnx import to_onnx
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, Normalizer, StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

from edge.errors import PickglassError
from edge.inspection.detectors.own import Reading
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from export.onnx.model_file import read_model
from export.teaching.options import ForeignModel
from export.teaching.own_choice import showings
from tests import own_models as made
from tests.own_models import SIZE, graph, labelled_windows, onnx_map
from tests.weaving import good_frames

GOOD = [PreparedFrame.whole(frame) for frame in good_frames(3, SIZE)]
SAMPLES, LABELS = labelled_windows(4, 120)


def shown(source, frames=GOOD, **said):
    return showings(read_model(source, trusted=False, activation=None), frames, ForeignModel(source, **said))


def darkness(path, shape, dtype=TensorProto.FLOAT, **options):
    """A map that is high where the picture is dark. Its shape is the input's."""
    nodes = [("Cast", "x", "f", {"to": 1}), ("Neg", "f", "y")]
    return graph(path / "model.onnx", nodes, shape, "y", dtype=dtype, **options)


def peak_place(showing, frame, valid=None):
    found = showing.viewer.maps(PreparedFrame(frame, valid, np.eye(2, 3)), [showing.ways[0].reading])[0]
    cells = found.cells((frame.shape[0] // 4, frame.shape[1] // 4))
    return 4 * np.argwhere(cells >= cells.max() - 1e-6).mean(axis=0)[::-1] + 2


@pytest.mark.parametrize(
    ("shape", "dtype", "opset"),
    [
        ((1, 1, 48, 64), TensorProto.FLOAT, 7),
        (("n", 48, 64, 1), TensorProto.UINT8, 21),
        (("n", 48, 64), TensorProto.FLOAT16, 13),
        ((48, 64), TensorProto.DOUBLE, 13),
        ((4, 1, 40, 40), TensorProto.FLOAT, 13),
        (("n", 1, "h", "w"), TensorProto.FLOAT, 13),
        (("n", 64), TensorProto.FLOAT, 13),
        (("n", 25), TensorProto.FLOAT, 13),
        ((1, 16), TensorProto.FLOAT, 13),
    ],
)
def test_in_every_layout_a_spot_is_found_where_it_lies_even_in_a_corner(tmp_path, shape, dtype, opset):
    for showing in shown(darkness(tmp_path, shape, dtype, opset=opset)):
        for x, y in ((70, 34), (2, 2), (126, 94)):
            frame = np.full(SIZE[::-1], 200, np.uint8)
            frame[y - 2 : y + 2, x - 2 : x + 2] = 0
            assert np.abs(peak_place(showing, frame) - (x, y)).max() <= 4.5, showing.viewer.feed


def test_what_is_ignored_does_not_count_and_the_rest_does(tmp_path):
    frame, valid = np.full(SIZE[::-1], 200, np.uint8), np.full(SIZE[::-1], 255, np.uint8)
    frame[10:20, 10:20], valid[:30, :30], frame[60:68, 80:88] = 0, 0, 100
    for showing in [*shown(darkness(tmp_path, (1, 1, 48, 64))), *shown(darkness(tmp_path, ("n", 16)))]:
        assert np.abs(peak_place(showing, frame, valid) - (84, 64)).max() <= 4


@pytest.mark.parametrize(
    ("shape", "said", "expected"),
    [
        ((1, 3, 96, 128), {}, np.divide([30, 20, 10], 255)),
        ((1, 96, 128, 3), {"bgr": True, "pixels": "0-255"}, [10, 20, 30]),
        ((3, 96, 128), {"pixels": "signed"}, np.divide([30, 20, 10], 127.5) - 1),
        ((96, 128, 3), {"pixels": "imagenet"}, [-1.6042, -1.6856, -1.6302]),
    ],
)
def test_colours_and_ranges(tmp_path, shape, said, expected):
    frame = PreparedFrame.whole(np.full((96, 128, 3), (10, 20, 30), np.uint8))
    (showing,) = shown(darkness(tmp_path, shape), [frame], **said)
    assert showing.fed.shape == shape
    np.testing.assert_allclose(np.moveaxis(showing.fed, shape.index(3), -1).reshape(-1, 3)[0], expected, atol=1e-3)


def test_a_whole_frame_is_resized_as_pillow_does(tmp_path):
    (showing,) = shown(darkness(tmp_path, (1, 1, 40, 50)), view="whole")
    expected = np.asarray(Image.fromarray(GOOD[0].image).convert("F").resize((50, 40), Image.BILINEAR)) / 255
    np.testing.assert_allclose(showing.fed[0, 0], expected, atol=1e-5)


@pytest.mark.parametrize("last", ["Softmax", "Identity"])
@pytest.mark.parametrize("good", [0, 1])
def test_a_coarse_map_of_two_classes_is_read_by_its_logits(tmp_path, last, good):
    order = np.array([1.0, -1.0]) * (1 if good else -1)
    more = [("Conv", "odd w b", "z"), (last, "z", "p", {"axis": 1} if last == "Softmax" else {})]
    weights = {"w": 2000 * order.reshape(2, 1, 1, 1), "b": -200 * order}
    showing = shown(onnx_map(tmp_path / "model.onnx", more=more, output="p", weights=weights))[0]
    reading = showing.ways[-1].reading
    assert (reading.grid, reading.channels, reading.good, reading.probabilities) == ((30, 30), 2, good, False)
    dim, black = (showing.viewer.maps(PreparedFrame.whole(GOOD[0].image // by), [reading])[0].peak for by in (2, 99))
    assert 100 < dim < black, "probabilities would be 1 for both"


@pytest.mark.parametrize("last", [("Greater", "p half", "m"), ("Round", "p", "m"), ("ArgMax", "z", "m", {"axis": 1})])
def test_a_mask_of_0_and_1_is_read_before_the_decision(tmp_path, last):
    more = [("Neg", "odd", "even"), ("Concat", "even odd", "z", {"axis": 1}), ("Sigmoid", "odd", "p"), last]
    more.append(("Cast", "m", "mask", {"to": 1}))
    showing = shown(onnx_map(tmp_path / "model.onnx", more=more, output="mask", weights={"half": 0.5}))[0]
    reading = showing.ways[-1].reading
    dim, black = (showing.viewer.maps(PreparedFrame.whole(GOOD[0].image // by), [reading])[0].peak for by in (2, 99))
    assert abs(dim - black) > 0.1, "the mask is the same for both"


@pytest.mark.parametrize("scale", [1, 255])
def test_the_range_of_pixels_is_read_from_those_that_the_model_has_kept(scale):
    pixels = scale * SAMPLES
    estimators = [OneClassSVM(), PCA(3), make_pipeline(StandardScaler(), SVC()), make_pipeline(MinMaxScaler(), SVC())]
    layers = {"w0": W0, "w1": W1, "activation": "relu", "mean": pixels.mean(axis=0)}
    units = {"centres": pixels[:3], "gamma": 1 / scale**2, "weights": B0}
    for source in (*(each.fit(pixels, LABELS) for each in estimators), layers, units):
        assert shown(source)[0].viewer.feed.gain == pytest.approx([scale / 255]), source


def test_a_zipmap_names_the_classes(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(to_onnx(made.classifier(), np.zeros((1, 49), np.float32)).SerializeToString())
    (showing,) = shown(path)
    assert "'good' is good, by the classes' names" in showing.ways[0].words and showing.ways[0].reading.sign == -1


def test_anomalibs_score_is_taken_before_the_clamp(tmp_path):
    (showing,) = shown(made.onnx_like_anomalib(tmp_path / "model.onnx"))
    (raw,) = shown(onnx_map(tmp_path / "raw.onnx"), view="whole")
    assert showing.network.original(showing.fed)[0].item() == 1
    for frame in GOOD:
        ours, theirs = (each.viewer.maps(frame, [each.ways[0].reading])[0].peak for each in (showing, raw))
        assert ours == pytest.approx(theirs)


@pytest.mark.parametrize(
    ("estimator", "method"),
    [
        (SVC(C=1e4), "decision_function"),
        (make_pipeline(MinMaxScaler(), OneClassSVM()), "decision_function"),
        (make_pipeline(Normalizer(), PCA(5), SVR()), "predict"),
        (KernelRidge(1e-3, kernel="rbf"), "predict"),
        (make_pipeline(Nystroem(n_components=9), LogisticRegression()), "decision_function"),
        (make_pipeline(RBFSampler(), Ridge()), "predict"),
        (make_pipeline(FunctionTransformer(rbf_kernel, kw_args={"Y": SAMPLES[:9], "gamma": 2}), Ridge()), "predict"),
        (GridSearchCV(RandomForestClassifier(3, random_state=0), {"max_depth": [3]}, cv=2), "predict_proba"),
    ],
)
def test_an_estimator_answers_as_scikit_learn_does(estimator, method):
    (network,) = read_model(estimator.fit(SAMPLES, LABELS), trusted=False, activation=None)
    fresh = np.vstack([np.zeros(16), labelled_windows(4, 50)[0]]).astype(np.float32)
    expected = getattr(estimator, method)(fresh.astype(float))
    np.testing.assert_allclose(Graph(network.graph)(fresh)[0].ravel(), expected.ravel(), atol=1e-4)


@pytest.mark.parametrize("scaled", [False, True])
def test_an_autoencoder_behind_a_scaler_is_held_against_what_it_repeats(scaled):
    good = made.windows(4)
    network = make_pipeline(StandardScaler(), Ridge()).fit(
        good, StandardScaler().fit_transform(good) if scaled else good
    )
    assert shown(network)[0].ways[0].reading == Reading(0, (4, 4), is_reconstruction=True, target=1 if scaled else None)


def test_a_pca_decodes():
    pca = make_pipeline(StandardScaler(), PCA(4, whiten=True)).fit(made.windows(4))
    (showing,) = shown(pca)
    expected = pca.inverse_transform(pca.transform(showing.fed))
    np.testing.assert_allclose(showing.viewer.network(showing.fed)[0], expected, atol=1e-4)
    assert showing.ways[0].reading.is_reconstruction


W0, B0, W1, B1 = (np.random.default_rng(0).normal(size=shape) for shape in ((16, 3), 3, (3, 1), 1))


@pytest.mark.parametrize(
    "arrays",
    [
        {"W10": W1, "W9": W0, "b10": B1, "b9": B0},
        {"fc1.weight": W0.T, "fc1.bias": B0, "out.weight": W1.T, "out.bias": B1},
        {"arr_0": W0, "arr_1": B0, "arr_2": W1.ravel(), "arr_3": B1[0]},
        {"coefs_0": W0, "coefs_1": W1, "intercepts_0": B0[None], "intercepts_1": B1, "window": 4},
    ],
)
def test_layers_are_read_under_the_names_that_people_give_them(tmp_path, arrays):
    (network,) = read_model(made.npz(tmp_path / "a.npz", activation="ReLU", **arrays), trusted=False, activation=None)
    expected = np.maximum(SAMPLES @ W0 + B0, 0) @ W1 + B1
    np.testing.assert_allclose(Graph(network.graph)(SAMPLES.astype(np.float32))[0], expected, atol=1e-4)


def test_a_one_class_svm_as_arrays_is_low_on_a_defect():
    svm = OneClassSVM(gamma=2.0).fit(SAMPLES)
    arrays = {name: getattr(svm, name) for name in ("support_vectors_", "dual_coef_", "intercept_", "gamma")}
    (showing,) = shown(arrays)
    expected = svm.decision_function(showing.fed)
    np.testing.assert_allclose(showing.viewer.network(showing.fed)[0].ravel(), expected, atol=1e-4)
    assert showing.ways[0].reading.sign == -1


def test_a_one_class_svm_still_ranks_what_is_far_from_its_vectors():
    svm = OneClassSVM(gamma=2.0).fit(made.windows(4, 200))
    arrays = {name: getattr(svm, name) for name in ("support_vectors_", "dual_coef_", "intercept_", "gamma")}
    for (showing,) in map(shown, (svm, arrays)):
        frames = (PreparedFrame.whole(GOOD[0].image // by) for by in (1, 3, 99))
        good, dim, black = (showing.viewer.maps(frame, [showing.ways[0].reading])[0].peak for frame in frames)
        assert black - dim > 0.3 * (dim - good) > 0


def written(path, content):
    path.write_bytes(content)
    return path


def without_data(path):
    made.onnx_like_anomalib(path / "a.onnx")
    (path / "a.onnx.data").unlink()
    return path / "a.onnx"


def too_large(path):
    with (path / "a.onnx").open("wb") as sparse:
        sparse.truncate(2**30)
    return path / "a.onnx"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path / "a.onnx", "does not exist"),
        (lambda path: written(path / "a.pt", b"x"), "export to ONNX"),
        (lambda path: written(path / "a.onnx", b"\xff" * 99), "is damaged"),
        (lambda path: written(path / "a.onnx", b""), "holds no ONNX graph"),
        (lambda path: written(path / "a.npz", b"x"), "cannot read"),
        (lambda path: written(path / "a.skops", b"x"), "cannot read"),
        (lambda path: written(path / "a.joblib", b"x"), "runs any code.*--trust-model"),
        (lambda path: made.saved(FunctionTransformer(np.load), path / "a.skops"), "numpy.load.*--trust-model"),
        (lambda path: made.npz(path / "a.npz", w=np.array([W0, W1], object)), "Python objects.*--trust-model"),
        (without_data, "a.onnx.data, which is missing"),
        (too_large, "takes 1024 MB"),
        (lambda path: darkness(path, (1, 5, 9, 9)), "no grey or RGB picture"),
        (lambda path: darkness(path, (1, 50)), "--model-size"),
        (lambda path: darkness(path, (1, 16), TensorProto.INT64), "is int64"),
        (lambda path: graph(path / "a.onnx", [("Nonsense", "x", "y")], (1, 16), "y"), "cannot load"),
        (lambda path: graph(path / "a.onnx", [("Tile", "x n", "y")], (1, 16), "y", {"n": [1, 9]}), "no reconstruction"),
        (lambda path: graph(path / "a.onnx", [("Neg", "x", "n"), ("Log", "n", "y")], (1, 16), "y"), "NaN"),
        (lambda path: graph(path / "a.onnx", [("RandomUniformLike", "x", "y")], (1, 16), "y"), "differ"),
        (lambda path: {"w0": W0, "b0": B0, "w1": W0, "b1": B0}, "layer 2"),
        (lambda path: {"w": W0 * np.nan}, "finite"),
        (lambda path: {"w": W0, "momentum": B0}, "what the array 'momentum' is for"),
        (lambda path: {"centres": W0.T, "weights": B0}, "needs `widths` or `gamma`"),
        (lambda path: {"model": Ridge(), "scaler": StandardScaler()}, "Pipeline"),
        (lambda path: SVC(), "is not fitted"),
        (lambda path: KMeans(2, n_init=1).fit(SAMPLES), "does not say what is a defect"),
    ],
)
def test_what_cannot_be_read_is_refused_in_one_line(tmp_path, make, message):
    with pytest.raises(PickglassError, match=message) as refusal:
        shown(make(tmp_path))
    assert "\n" not in str(refusal.value)
