import pytest

from edge.cli import main
from edge.recipe.archive import load_recipe
from tests.own_models import SIZE
from tests.weaving import write_frames


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("own") / "frames", 12, size=SIZE)


@pytest.fixture
def teach(folder, tmp_path, capsys):
    """Runs the command. Returns the recipe, or None with the one line of its refusal; and what it said."""

    def teach(model, *options, frames=folder):
        file = tmp_path / "own.recipe"
        file.unlink(missing_ok=True)
        status = main(["teach", str(frames), "--model", str(model), "-o", str(file), *options])
        said = capsys.readouterr()
        if status:
            assert status == 2 and said.err.count("\n") == 1 and not file.exists()
        return (None, said.err) if status else (load_recipe(file), said.out)

    return teach
