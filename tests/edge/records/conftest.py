import pytest

from edge.records import database_thread
from edge.runtime import warning_reporter


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    """Shorter waits. Tests that start a process of their own have the real ones."""
    monkeypatch.setattr(database_thread, "COMMIT_S", 0.02)
    monkeypatch.setattr(warning_reporter, "EVERY_S", 0.02)
