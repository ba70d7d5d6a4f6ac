"""The board's install has no workstation libraries, so nothing in `edge` may import one, however late."""

import ast
from pathlib import Path

import edge

WORKSTATION = {"export", "matplotlib", "onnx", "scipy", "skimage", "skl2onnx", "sklearn", "tests"}


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module


def test_edge_imports_nothing_of_the_workstation():
    imports = {
        (path, name.split(".")[0]) for path in Path(edge.__file__).parent.rglob("*.py") for name in imported_by(path)
    }
    assert "onnxruntime" in {name for _, name in imports}
    assert [(path, name) for path, name in imports if name in WORKSTATION] == []
