"""Runs one ONNX graph on one thread."""

import os
import re
from collections.abc import Mapping

import onnxruntime

from edge.images import Array

# A tensor names its outside file under the key "location". Protobuf stores a string in one piece behind its length,
# and that length, 8, ends in 0x08 or, padded with more bytes than it needs, in 0x00.
_OUTSIDE_FILE = re.compile(rb"location(?<=[\x00\x08]location)")
_CONFIG = {
    "session.set_denormal_as_zero": "1",
    "session.use_env_allocators": "1",
    "session.load_model_format": "ONNX",  # never the runtime's own format, to which the search above is blind
    "session.model_external_initializers_file_folder_path": os.devnull,  # a second lock: no file lies in there
}

# All graphs share one arena, which grows by just what is asked. One each costs memory, and none costs page faults.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({"arena_extend_strategy": 1}),
)


class Graph:
    """Call it with the graph's inputs in order; it returns the outputs in order."""

    def __init__(self, content: bytes) -> None:
        if _OUTSIDE_FILE.search(content):
            raise ValueError("a graph points at outside files")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # less memory, and no slower
        options.log_severity_level = 4
        for key, value in _CONFIG.items():
            options.add_session_config_entry(key, value)
        # With its fallback on, onnxruntime prints some errors on standard output and tries again.
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"], enable_fallback=0)
        self._inputs = [port.name for port in self._session.get_inputs()]
        self._outputs = [port.name for port in self._session.get_outputs()]

    def __call__(self, *inputs: Array) -> list[Array]:
        return self.named(dict(zip(self._inputs, inputs, strict=True)))

    def named(self, inputs: Mapping[str, Array]) -> list[Array]:
        """The graph takes the inputs that it has names for."""
        outputs: list[Array] = self._session.run(self._outputs, {name: inputs[name] for name in self._inputs})
        return outputs
