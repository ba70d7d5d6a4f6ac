"""Opens the file of a model that was trained elsewhere."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from edge.errors import PickglassError
from export.onnx.arrays import from_arrays
from export.onnx.estimators import is_estimator
from export.onnx.foreign import LinearPredictor, Network, first_line
from export.onnx.onnx_file import read_onnx
from export.onnx.pixel_estimators import from_estimator

_PICKLES = (".joblib", ".pkl", ".pickle", ".sav", ".jbl", ".gz", ".z")
# skops does not list these. An MLP keeps its optimizer, which only holds arrays.
_HARMLESS = {
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.metrics.pairwise.rbf_kernel",
}
_TRUST = "if you trust whoever made it, give --trust-model"


def read_model(source: Any, *, trusted: bool, activation: str | None) -> Sequence[Network] | LinearPredictor:
    """`source` is a file, a fitted scikit-learn estimator, or arrays by name."""
    if isinstance(source, str | Path):
        source = _open(Path(source), trusted)
    if is_estimator(source):
        source = from_estimator(source)
    if isinstance(source, Mapping) and not any(map(is_estimator, source.values())):
        return from_arrays({str(name): array for name, array in source.items()}, activation)
    if isinstance(source, Network | LinearPredictor):
        return [source] if isinstance(source, Network) else source
    cure = "save one fitted estimator; a scaler and a model go together in a Pipeline"
    raise PickglassError(f"the model is a {type(source).__name__}, not a scikit-learn estimator", cure)


def _open(path: Path, trusted: bool) -> Any:
    suffix = path.suffix.lower()
    if not path.is_file():
        state = "is a folder" if path.is_dir() else "does not exist"
        raise PickglassError(f"the model {path} {state}", "give an .onnx, .skops, .joblib or .npz file")
    if suffix == ".onnx":
        return read_onnx(path)
    readers: dict[str, Callable[[Path, bool], Any]] = {".npz": _npz, ".skops": _skops}
    readers |= dict.fromkeys(_PICKLES, _joblib)
    if suffix not in readers:
        cure = "give an .onnx, .skops, .joblib or .npz file. PyTorch and Keras can export to ONNX"
        raise PickglassError(f"cannot read a model from {path}", cure)
    try:
        with warnings.catch_warnings(action="ignore"):  # about the version of scikit-learn that saved it
            return readers[suffix](path, trusted)
    except (PickglassError, MemoryError):
        raise
    except Exception as error:  # a pickle can raise anything
        if isinstance(error, ModuleNotFoundError) and error.name in ("skops", "joblib"):
            raise
        cure = "copy it again, or save it with the scikit-learn that is installed here and with no class of your own"
        raise PickglassError(f"cannot read {path} ({first_line(error)})", cure) from error


def _npz(path: Path, trusted: bool) -> dict[str, Any]:
    """A list of layers that was saved under one name is a pickle, and becomes numbered arrays."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=trusted) as saved:
        try:
            arrays = dict(saved)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            cause = f"{path} holds Python objects, and loading those can run any code"
            raise PickglassError(cause, f"save each array under its own name, or {_TRUST}") from error
    for name in [name for name, array in arrays.items() if array.dtype == object and name.rstrip("_") != "classes"]:
        arrays |= {f"{name}_{number}": each for number, each in enumerate(np.atleast_1d(arrays.pop(name)))}
    return arrays


def _skops(path: Path, trusted: bool) -> Any:
    from skops import io

    unknown = io.get_untrusted_types(file=path)
    if (doubtful := sorted({*unknown} - _HARMLESS)) and not trusted:
        raise PickglassError(f"{path} holds a {doubtful[0]}, which may run code when it is loaded", _TRUST)
    return io.load(path, trusted=unknown)


def _joblib(path: Path, trusted: bool) -> Any:
    import joblib

    if not trusted:
        raise PickglassError(
            f"loading {path} with joblib runs any code that is in it", f"save it with skops, or {_TRUST}"
        )
    return joblib.load(path)
