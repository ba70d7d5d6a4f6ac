"""Each kind of model, from its file to the pins of one running unit."""

import re
import time

from edge.images import write_image
from edge.line.messages import LoadRecipe, Trigger
from edge.recipe.store import RecipeStore
from tests.edge.runtime.live import DELAY_S, PULSE_S, LiveUnit, settings_for
from tests.own_models import KINDS, SIZE
from tests.weaving import good_frames


def test_each_kind_opens_the_gate_for_a_good_part_and_rejects_a_bad_one(teach, tmp_path):
    recipes = {}
    for name, make in KINDS.items():
        recipes[name], said = teach(make(tmp_path / name), *["--trust-model"] * name.endswith(".joblib"))
        assert recipes[name], said
        assert float(re.search(r"by at most (\S+)\.", said)[1]) < 1e-4, name
    good, bad = good_frames(14, SIZE)[12:]
    bad[40:54, 30:90] //= 5
    for number, frame in enumerate((good, bad)):
        write_image(tmp_path / "frames" / f"{number}.png", frame)
    recipes["map.onnx"].save(tmp_path / "cloth.recipe")
    unit = LiveUnit(tmp_path, settings_for(tmp_path, trigger={"source": "software"}))
    try:
        parts = 0
        for name, recipe in recipes.items():
            unit.until_state("ready")
            RecipeStore(unit.config.data).add(name.replace(".", " "), recipe)
            assert unit.send(LoadRecipe(name=name.replace(".", " "))).ok, name
            assert unit.until_state("ready").recipe.digest == recipe.digest
            for _ in (good, bad):
                parts = unit.send(Trigger()).part
                unit.until(lambda status, parts=parts: status.counts.outcomes == parts)
                time.sleep(2 * PULSE_S)
        time.sleep(DELAY_S)
        entries = unit.stop()
    finally:
        unit.close()
    assert [entry.reason for entry in entries] == [None, "defect"] * len(KINDS)
    for entry in entries:
        moment = entry.at + DELAY_S + 0.8 * PULSE_S
        assert (unit.level("gate 1", moment), unit.level("gate 2", moment)) == (not entry.reason, bool(entry.reason))
