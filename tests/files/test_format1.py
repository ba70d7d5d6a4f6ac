"""Recipes of format 1 must give the same verdicts in every later release.

format1/ holds three that were taught on generated frames, and between them have every kind of model. Never teach them
again: if this fails, the change needs a new format and a migration.
"""

import json
from pathlib import Path

import pytest

from edge.images import read_frame
from edge.inspection.inspector import Inspector
from edge.recipe.archive import load_recipe

FOLDER = Path(__file__).with_name("format1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_stored_recipe_judges_as_it_did(name):
    inspector = Inspector(load_recipe(FOLDER / f"{name}.recipe"))
    for state, expected in EXPECTED[name].items():
        frame = read_frame(FOLDER / f"{name}-{state}.png")
        verdict, prepared = inspector.inspect(frame), inspector.prepare(frame)
        assert verdict.passed == (state == "good")
        assert (verdict.defects[0].kind if verdict.defects else None) == expected["kind"]
        peaks = {limit.detector: detector.detect(prepared).peak for limit, detector in inspector.scanner.detectors}
        assert peaks == pytest.approx(expected["peaks"], rel=0.05)


def test_a_stored_recipe_keeps_the_name_that_history_knows_it_by(tmp_path):
    for name, digest in {"board": "2e37ec3dff92", "cloth": "55d83d37c6e2", "part": "f922e2775ee2"}.items():
        load_recipe(FOLDER / f"{name}.recipe").save(tmp_path / "copy.recipe")
        assert load_recipe(tmp_path / "copy.recipe").digest == digest
