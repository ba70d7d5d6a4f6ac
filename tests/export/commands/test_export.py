from dataclasses import replace

import onnxruntime
import pytest

from edge.cli import main
from export.teaching.teach import Options, teach
from tests.weaving import write_frames


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return teach(write_frames(tmp_path_factory.mktemp("frames"), 8, size=(128, 96)), Options(["projection", "gabor"]))


def export(recipe, tmp_path):
    recipe.save(tmp_path / "cloth.recipe")
    return main(["export", str(tmp_path / "cloth.recipe"), "--onnx", str(tmp_path / "new/graphs")])


def test_writes_every_graph_and_describes_every_port(recipe, tmp_path, capsys):
    assert export(recipe, tmp_path) == 0
    guide = (tmp_path / "new/graphs/graphs.txt").read_text()
    assert guide in capsys.readouterr().out
    assert "input  contrast, float32 [1, 1, height, width]: Grey levels" in guide
    graphs = list((tmp_path / "new/graphs").glob("*.onnx"))
    assert sorted(path.read_bytes() for path in graphs) == sorted(recipe.files.values())
    for path in graphs:
        session, section = onnxruntime.InferenceSession(path), guide.split(path.name)[1].split("\n\n")[0]
        assert all(f" {port.name}, " in section for port in session.get_inputs() + session.get_outputs())


def test_a_member_cannot_name_a_place_outside_the_folder(recipe, tmp_path):
    assert export(replace(recipe, files={"../../out.onnx": recipe.files["projection/rows.onnx"]}), tmp_path) == 0
    assert [path.parent for path in tmp_path.rglob("*.onnx")] == [tmp_path / "new/graphs"]


@pytest.mark.parametrize(("files", "message"), [({}, "no ONNX graph"), ({"ffn/network.onnx": b"\xff"}, "damaged")])
def test_a_recipe_without_sound_graphs_writes_nothing(recipe, tmp_path, capsys, files, message):
    assert export(replace(recipe, files=files), tmp_path) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "new").exists()


def test_a_file_in_place_of_the_folder_is_one_clear_line(recipe, tmp_path, capsys):
    (tmp_path / "new").write_text("mine")
    assert export(recipe, tmp_path) == 2
    assert "cannot write" in capsys.readouterr().err
    assert (tmp_path / "new").read_text() == "mine"
