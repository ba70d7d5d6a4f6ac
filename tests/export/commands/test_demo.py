import re

import onnxruntime

from edge.cli import main
from edge.config.reader import load_config
from edge.images import read_frame


def test_the_demo_teaches_exports_runs_and_keeps_what_was_there(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PICKGLASS_MODELS", str(tmp_path))  # which is empty: the demo must need no weights
    (tmp_path / "pickglass-demo").mkdir()
    (tmp_path / "pickglass-demo/unit.toml").write_text("mine")

    assert main(["demo", "--seconds", "3"]) == 0

    said, folder = capsys.readouterr().out, tmp_path / "pickglass-demo-2"
    assert [path.read_text() for path in (tmp_path / "pickglass-demo").iterdir()] == ["mine"]
    caught, planted = map(int, re.search(r"Caught +(\d+) of (\d+)", said).groups())
    assert planted >= 5
    assert caught == planted or "Rejected unseen" in said  # a busy machine may run late, and must then say so
    assert all(label in said for label in ("Falsely rejected", "Latency", "run --config pickglass-demo-2/unit.toml"))
    assert read_frame(folder / "defects.png").ndim == 3
    assert [onnxruntime.InferenceSession(graph) for graph in folder.glob("onnx/*.onnx")]
    taught, new = (read_frame(folder / name / "good/000.png") for name in ("frames", "test-frames"))
    assert (taught != new).any() and (folder / "test-frames/hole/000.png").exists()
    config = load_config(folder / "unit.toml")
    assert config.panel and config.recipe.exists()
    assert "frames" not in config.camera.scene
