import pytest

from edge.cli import main
from tests.files.commands import SIZE, Result
from tests.weaving import write_frames


@pytest.fixture
def call(capfd):
    """Runs a command within this process, which saves the imports."""

    def call(*words):
        capfd.readouterr()
        return Result(main(list(map(str, words))), *capfd.readouterr())

    return call


@pytest.fixture(scope="session")
def frames(tmp_path_factory):
    """good/ with 8 frames, and hole/ with 3 that have masks. Do not change it."""
    return write_frames(tmp_path_factory.mktemp("frames"), good=8, kinds=["hole"], each=3, size=SIZE)


@pytest.fixture(scope="session")
def recipe(frames, tmp_path_factory):
    path = tmp_path_factory.mktemp("taught") / "cloth.recipe"
    assert main(["teach", str(frames / "good"), "-o", str(path)]) == 0
    return path
