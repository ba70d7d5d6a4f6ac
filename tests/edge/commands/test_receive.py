import hashlib
import io
import os

import pytest

from edge.board import switching
from edge.cli import main
from edge.config.reader import load_config
from edge.errors import PickglassError
from edge.recipe.store import RecipeStore
from tests.boards import SIZE, running, small_recipe, wait_for, write_unit
from tests.weaving import write_frames


@pytest.fixture
def store(tmp_path):
    return RecipeStore(tmp_path / "pickglass-data")


@pytest.fixture
def start(tmp_path):
    """What the service does before each start."""
    (tmp_path / "boot").mkdir()
    return lambda: main(["receive", "--config", str(write_unit(tmp_path)), "--folder", str(tmp_path / "boot")])


def test_the_newest_recipe_on_the_card_goes_live_once(start, store, tmp_path):
    for version, name in enumerate(("z older.recipe", "A NEWER.RECIPE")):
        small_recipe(version).save(tmp_path / "boot" / name)
        os.utime(tmp_path / "boot" / name, (0, 1000 * version))
    (tmp_path / "boot/._A NEWER.RECIPE").write_bytes(b"from a Mac")
    assert (start(), store.active().name) == (0, "A NEWER")
    store.activate(store.find("z older"))
    assert (start(), store.active().name) == (0, "z older")


def test_a_file_that_is_copied_over_is_taken_again(start, store, tmp_path):
    for version in (0, 1, 0):
        small_recipe(version).save(tmp_path / "boot/cloth.recipe")
        assert (start(), store.active().digest) == (0, small_recipe(version).digest)


def test_a_damaged_file_does_not_hold_up_the_others(start, store, tmp_path, capsys):
    (tmp_path / "boot/cut.recipe").write_bytes(small_recipe().to_bytes()[:-50])
    small_recipe().save(tmp_path / "boot/whole.recipe")
    assert (start(), store.active().name) == (2, "whole")
    assert "cut.recipe is damaged" in capsys.readouterr().err


def test_input_that_ends_early_is_refused(store, tmp_path, monkeypatch, capsys):
    content = small_recipe().to_bytes()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content[:-1])))
    monkeypatch.setattr("os.nice", lambda _: 0)
    checksum = hashlib.sha256(content).hexdigest()
    assert main(["receive", "--config", str(write_unit(tmp_path)), "--name", "a", "--sha256", checksum]) == 2
    assert "did not arrive whole" in capsys.readouterr().err
    assert store.all() == []


def test_a_recipe_that_the_camera_cannot_serve_is_rolled_back(store, tmp_path, monkeypatch):
    write_frames(tmp_path, good=3, size=SIZE)
    path = write_unit(tmp_path, camera='{ kind = "folder", path = "good", loop = true, fps = 10 }')
    store.activate(store.add("old", small_recipe()))
    monkeypatch.setattr("edge.board.probation._RECOVERY_S", 2)
    with running(path, "ready") as status:
        with pytest.raises(PickglassError, match=r"not of its size.* old .* is live"):
            switching.go_live("wide", small_recipe(0, (200, 120)), load_config(path))
        wait_for(lambda: status().state == "ready")
        assert status().recipe.name == store.active().name == "old"
