"""Models as people make them, with numpy, scikit-learn and ONNX alone. Each function writes one file and returns it."""

import warnings
from functools import cache

import joblib
import numpy as np
import onnx
import skops.io
from numpy.lib.stride_tricks import sliding_window_view
from onnx import TensorProto, helper, numpy_helper
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, OneClassSVM

from tests.weaving import good_frames

SIZE = (128, 96)


@cache
def frames():
    """Other cloth than any teaching folder shows."""
    return np.array(good_frames(60, SIZE)[48:]) / 255


def windows(side, count=1500):
    every = sliding_window_view(frames(), (side, side), (1, 2))
    return every[tuple(np.random.default_rng(0).integers(0, every.shape[:3], (count, 3)).T)].reshape(count, -1)


def labelled_windows(side, count=1000):
    """Every other one has a dark or a bright patch. Its label is 1."""
    random, samples = np.random.default_rng(1), windows(side, count).reshape(count, side, side)
    for window in samples[1::2]:
        top, left = random.integers(0, side // 3 + 1, 2)
        window[top : top + side - side // 3, left : left + side - side // 3] *= random.choice([0.2, 0.4, 0.6, 1.5])
    return samples.reshape(count, -1).clip(0, 1), np.arange(count) % 2


def fitted(estimator, *data):
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(*data)


@cache
def classifier(side=7, names=("good", "defect"), activation="relu"):
    samples, labels = labelled_windows(side)
    network = MLPClassifier((12,), activation, solver="lbfgs", max_iter=80, random_state=0)
    return fitted(make_pipeline(StandardScaler(), network), samples, np.array(names)[labels])


@cache
def autoencoder():
    return fitted(
        MLPRegressor(hidden_layer_sizes=(12,), activation="tanh", solver="lbfgs", max_iter=80, random_state=0),
        windows(8),
        windows(8),
    )


@cache
def predictor(order=8):
    steps = sliding_window_view(frames().mean(axis=2), order + 1, axis=1).reshape(-1, order + 1)
    return LinearRegression().fit(steps[:, :order], steps[:, order])


def saved(estimator, path):
    (skops.io.dump if path.suffix == ".skops" else joblib.dump)(estimator, path)
    return path


def npz(path, **arrays):
    np.savez(path, **arrays)
    return path


def layers_of(network):
    pairs = enumerate(zip(network.coefs_, network.intercepts_, strict=True))
    return {f"{name}{number}": array for number, pair in pairs for name, array in zip("Wb", pair, strict=True)}


def ffn_arrays(path, **more):
    scaler, network = classifier(names=(0, 1))
    return npz(path, mean=scaler.mean_, scale=scaler.scale_, **layers_of(network), **more)


def rbf_arrays(path):
    samples, labels = labelled_windows(6)
    centres = KMeans(24, n_init=1, random_state=0).fit(samples).cluster_centers_
    output = Ridge(0.01).fit(rbf_kernel(samples, centres, gamma=0.5), labels)
    return npz(path, centers=centres, widths=1.0, weights=output.coef_, bias=output.intercept_)


def graph(path, nodes, shape, outputs, weights=None, dtype=TensorProto.FLOAT, opset=13, **saving):
    """`nodes` are (operator, inputs, output) and maybe attributes. The input is called x."""
    made = [helper.make_node(kind, inputs.split(), [name], **dict(*more)) for kind, inputs, name, *more in nodes]
    arrays = {name: np.asarray(value) for name, value in (weights or {}).items()}
    tensors = [numpy_helper.from_array(a.astype("f") if a.dtype == float else a, name) for name, a in arrays.items()]
    ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs.split()]
    body = helper.make_graph(made, "model", [helper.make_tensor_value_info("x", dtype, shape)], ports, tensors)
    onnx.save(helper.make_model(body, opset_imports=[helper.make_opsetid("", opset)], ir_version=8), path, **saving)
    return path


def flaw_finder(picture="x", channels=1):
    """Nodes and weights that give `odd`: how far the 6x6 mean lies from the cloth's level, at half the resolution."""
    nodes = [
        ("Conv", f"{picture} mean level", "apart", {"strides": [2, 2], "pads": [0] * 4}),
        ("Abs", "apart", "odd"),
    ]
    return nodes, {"mean": np.full((1, channels, 6, 6), 1 / 36 / channels), "level": [-frames().mean()]}


def onnx_map(path, shape=("n", 3, 64, 64), more=(), output="odd", weights=None, **options):
    nodes, own = flaw_finder(channels=shape[1])
    return graph(path, [*nodes, *more], shape, output, own | (weights or {}), **options)


def onnx_score(path, sign=1.0):
    more = [("GlobalMaxPool", "odd", "peak"), ("Mul", "peak sign", "score")]
    return onnx_map(path, (1, 1, 48, 48), more, "score", {"sign": sign})


def onnx_classes(path, order=(1, -1)):
    """As Keras writes it: uint8 pixels with their channels last, and a softmax. Class 0 is the defect."""
    nodes, weights = flaw_finder("planes", 3)
    before = [
        ("Cast", "x", "f", {"to": 1}),
        ("Div", "f full", "unit"),
        ("Transpose", "unit", "planes", {"perm": [0, 3, 1, 2]}),
    ]
    after = [
        ("GlobalMaxPool", "odd", "peak"),
        ("Flatten", "peak", "flat"),
        ("Gemm", "flat w b", "z"),
        ("Softmax", "z", "p"),
    ]
    weights |= {"full": 255.0, "w": [np.multiply(order, 20.0)], "b": np.multiply(order, -5.0)}
    return graph(path, [*before, *nodes, *after], ("n", 96, 128, 3), "p", weights, TensorProto.UINT8)


def onnx_autoencoder(path):
    """Principal components of 8x8 patches, as a convolution and its transpose. It takes any size."""
    pca = PCA(6, random_state=0).fit(windows(8))
    nodes = [
        ("Sub", "x level", "centred"),
        ("Conv", "centred axes", "code", {"strides": [8, 8]}),
        ("ConvTranspose", "code axes", "decoded", {"strides": [8, 8]}),
        ("Add", "decoded level", "picture"),
    ]
    weights = {"level": frames().mean(), "axes": pca.components_.reshape(-1, 1, 8, 8)}
    return graph(path, nodes, ("n", 1, "h", "w"), "code picture", weights)


def onnx_like_anomalib(path):
    """Its threshold is so low that the clamped outputs are 1 for every frame."""
    more = [("GlobalMaxPool", "odd", "peak")]
    for raw, name in (("peak", "pred_score"), ("odd", "anomaly_map")):
        more += [
            ("Sub", f"{raw} limit", f"{raw}1"),
            ("Div", f"{raw}1 range", f"{raw}2"),
            ("Add", f"{raw}2 half", f"{raw}3"),
        ]
        more += [("Clip", f"{raw}3 zero one", f"{raw}4"), ("Where", f"yes {raw}4 {raw}", name)]
    weights = {"limit": 1e-4, "range": 1e-4, "half": 0.5, "zero": 0.0, "one": 1.0, "yes": True}
    outside = {"save_as_external_data": True, "location": f"{path.name}.data", "size_threshold": 64}
    return onnx_map(path, ("n", 3, 64, 64), more, "pred_score anomaly_map", weights, **outside)


KINDS = {
    "reconstruction.onnx": onnx_autoencoder,
    "map.onnx": onnx_map,
    "score.onnx": onnx_score,
    "classes.onnx": onnx_classes,
    "anomalib.onnx": onnx_like_anomalib,
    "ffn.skops": lambda path: saved(classifier(), path),
    "autoencoder.joblib": lambda path: saved(autoencoder(), path),
    "one-class.skops": lambda path: saved(OneClassSVM(nu=0.05, gamma=0.5).fit(windows(6, 800)), path),
    "svc.joblib": lambda path: saved(make_pipeline(StandardScaler(), SVC()).fit(*labelled_windows(6, 300)), path),
    "predictor.skops": lambda path: saved(predictor(), path),
    "ffn.npz": lambda path: ffn_arrays(path, activation="relu"),
    "autoencoder.npz": lambda path: npz(path, **layers_of(autoencoder())),
    "rbf.npz": rbf_arrays,
    "predictor.npz": lambda path: npz(path, weights=predictor().coef_, bias=predictor().intercept_),
}
