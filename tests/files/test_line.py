"""The user states the line, and the recipe and the unit follow it."""

import pytest

from edge.config.reader import demands, parse_config
from edge.errors import PickglassError
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import LineSpeed
from edge.runtime.budget import prove
from tests.files.commands import QUICK


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"camera": {"fps": 12}}, (12, None)),
        ({"budget_ms": 250, "trigger": {"source": "software"}}, (None, 250)),
        (
            {"camera": {"fps": 10}, "trigger": {"source": "software"}, "gate": [{"pin": 17, "delay_ms": 400}]},
            (None, 300),
        ),
    ],
)
def test_what_a_unit_asks_of_a_recipe(settings, expected, tmp_path):
    assert demands(parse_config(settings, tmp_path)) == expected


def test_the_line_comes_from_unit_toml_and_teaching_again_keeps_it(call, frames, tmp_path):
    (tmp_path / "unit.toml").write_text("budget_ms = 40\nworkers = 2\n[camera]\nfps = 20\n")
    first, second = tmp_path / "first.recipe", tmp_path / "second.recipe"
    said = call("teach", frames / "good", "-o", first, *QUICK, "--config", tmp_path / "unit.toml").output
    assert "needs a budget of" in said and "frames a second" in said and "Result: " in said
    assert call("teach", frames / "good", "-o", second, *QUICK, "--like", first).status == 0
    for manifest in (load_recipe(path).manifest for path in (first, second)):
        assert (manifest.taught_for, manifest.budget_ms) == (LineSpeed(20, 40, 2), 40)


def test_a_recipes_own_budget_must_leave_time_to_reach_the_gate(recipe, tmp_path):
    slow, gates = load_recipe(recipe).revised("slow", budget_ms=700), [{"pin": 17, "delay_ms": 600}]
    with pytest.raises(PickglassError, match="gate 1 is 600 ms from the camera, but a verdict may take 700 ms"):
        prove(slow, parse_config({"gate": gates, "camera": {"fps": 1}}, tmp_path))
    assert prove(slow, parse_config({"gate": gates, "camera": {"fps": 1}, "budget_ms": 500}, tmp_path))
