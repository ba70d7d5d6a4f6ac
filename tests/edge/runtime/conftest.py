from contextlib import closing

import pytest

from tests.edge.runtime.live import LiveUnit, make_product, settings_for
from tests.edge.runtime.wheel import Wheel


@pytest.fixture(scope="session")
def product(tmp_path_factory):
    return make_product(tmp_path_factory.mktemp("product"))


@pytest.fixture
def start(product, tmp_path):
    """Starts a unit with changes to the usual settings, and waits for `state`."""
    units = []

    def start(state="ready", wrapper=(), environment=None, options=(), **changes):
        units.append(LiveUnit(tmp_path, settings_for(product, **changes), wrapper, environment, options))
        units[-1].until_state(state)
        return units[-1]

    yield start
    for unit in units:
        unit.close()


@pytest.fixture
def wheel(tmp_path):
    with closing(Wheel(tmp_path / "encoder")) as wheel:
        yield wheel
