from tests.edge.runtime.conftest import product  # noqa: F401
