import os
from pathlib import Path

import pytest

import edge  # noqa: F401  (sets the numeric libraries up as the product does)


@pytest.fixture(scope="session")
def data():
    """The folder of public inspection sets that docs/performance.md describes."""
    folder = Path(os.environ.get("PICKGLASS_DATA", "unset"))
    if not folder.is_dir():
        pytest.skip("needs the public inspection sets: set PICKGLASS_DATA")
    return folder
