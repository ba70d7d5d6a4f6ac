"""Runs one ONNX graph on one thread."""

import onnxruntime

from edge.images import Array

# How a tensor names an outside file in the serialised graph: the key of its `external_data` entry.
_OUTSIDE_FILE = b"\x0a\x08location\x12"


class Graph:
    """Call it with the graph's inputs in order; it returns the outputs in order."""

    def __init__(self, content: bytes) -> None:
        if _OUTSIDE_FILE in content:
            raise ValueError("a graph points at outside files")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False  # less memory, and no slower
        options.log_severity_level = 4
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._outputs = [port.name for port in self._session.get_outputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        outputs: list[Array] = self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))
        return outputs
