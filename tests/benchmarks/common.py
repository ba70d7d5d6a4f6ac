"""Shared by the benchmarks. Run each as `python -m tests.benchmarks.NAME`."""

import os
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import edge  # noqa: F401  (one thread for every numeric library)


@dataclass(frozen=True)
class Row:
    """One line of the table that sets our figures beside a paper's."""

    method: str
    measure: str
    published: str
    ours: str
    data_differ: str = ""


def data_folder():
    folder = Path(os.environ.get("PICKGLASS_DATA", "unset"))
    if not folder.is_dir():
        sys.exit("Set PICKGLASS_DATA to the folder of public inspection sets (see docs/performance.md).")
    return folder


def peer_model(path):
    """Runs the peer's ONNX model once, on one thread. It takes one input of shape (1, 3, 256, 256)."""
    import numpy as np
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    peer = onnxruntime.InferenceSession(path, options)
    feed = {peer.get_inputs()[0].name: np.random.default_rng(0).random((1, 3, 256, 256), np.float32)}
    return lambda: peer.run(None, feed)


def race(contenders, rounds=7, seconds=0.1):
    """Median ms per call of each named function. They take turns, so that a slow spell hits all alike."""
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            call()
            until = time.perf_counter() + seconds
            while True:
                started = time.perf_counter()
                call()
                times[name].append((time.perf_counter() - started) * 1e3)
                if time.perf_counter() > until:
                    break
    return {name: statistics.median(values) for name, values in times.items()}
