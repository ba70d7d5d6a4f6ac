from tests.edge.records.conftest import brisk  # noqa: F401
