"""Carries parts with planted defects past a sensor, a streaming camera and a pass gate."""

from collections import Counter
from dataclasses import dataclass
from functools import cache, partial

import cv2
import numpy as np

from edge.inspection.inspector import Inspector
from edge.recipe.archive import Recipe
from tests.system.plant import Plant, PlantScore, photograph

FPS, SPEED_MM_S, GATE_MM, MM_PER_COUNT = 10, 1000.0, 1500, 20.0
PART_MM = 150  # a part is in the picture while it is this near to the sensor
PARTS_FAILURES = ("lamp", "lens", "trigger", "trigger", "recipe", "camera", "workers")


@dataclass(frozen=True, eq=False)
class PartsProduct:
    recipe: Recipe
    pictures: list[np.ndarray]
    ground: object


def run_parts(product, seed, seconds, sensor, kinds=PARTS_FAILURES):
    """`sensor` is "encoder" or "running". With no `kinds`, nothing fails."""
    has_encoder = sensor == "encoder"
    settings = {
        "camera": {"kind": "simulated", "fps": FPS},
        "line": {"speed_mm_s": SPEED_MM_S},
        "trigger": {"source": "pin", "pin": 4},
        "gate": [{"pin": 17, "action": "pass", "delay_mm": GATE_MM, "pulse_ms": 150}],
    }
    settings |= (
        {"encoder": {"pin_a": 5, "pin_b": 6, "mm_per_count": MM_PER_COUNT}}
        if has_encoder
        else {"inputs": {"running": 6}}
    )
    plant = Plant(settings, product.recipe, seed, seconds, kinds and (*kinds, sensor))
    plant.drive(SPEED_MM_S, ramps=has_encoder)
    plant.wire_encoder(MM_PER_COUNT) if has_encoder else plant.wire_running()
    random, unit = plant.random, plant.unit
    places = 500 + np.cumsum(random.uniform(480, 600, int(plant.places[-1] / 480)))
    places = places[places < plant.place(seconds - 1) - GATE_MM - 100]
    looks, is_bad = random.integers(len(product.pictures), size=len(places)), random.random(len(places)) < 0.08
    for moment in plant.moment(places).tolist():
        for at, level in ((moment, True), (moment + 0.02, False)) if not plant.active("trigger", moment) else ():
            unit.at(at, unit.machine.input, "trigger", level, at)

    seen = np.zeros(len(places), bool)
    for number, moment in enumerate(np.arange(0.01, seconds - 0.1, 1 / FPS).tolist()):
        place = plant.place(moment)
        part = min(np.searchsorted(places, place - PART_MM), len(places) - 1)
        past_mm = place - places[part]
        is_shown = abs(past_mm) < PART_MM
        # Parts are drawn in a few places, so that each picture is inspected only once.
        key = (
            (product, looks[part], is_bad[part], int(past_mm // 50), number % 2)
            if is_shown
            else (product, None, False, 0, number % 2)
        )
        frame, judge, clear = _frame(*key), partial(_verdict, *key), np.ones(1, bool)
        if plant.active("lamp", moment) or plant.active("lens", moment):
            picture, clear = plant.spoil(frame.astype(np.float32), moment, product.ground)
            frame = photograph(picture, random)
            judge, key = partial(plant.inspector.inspect, frame), None
        is_in_time = plant.expose(moment, frame, judge, key)
        rows = len(clear)
        seen[part] |= is_in_time and is_shown and past_mm >= 0 and clear[rows // 3 : rows - rows // 3].all()
    unit.run(seconds)

    # The gate is there for a part from 60 ms after its leading edge arrives, which is well inside a good part's pulse.
    passed = np.array([unit.level("gate 1", moment + 0.06) for moment in plant.moment(places + GATE_MM)])
    escaped = [
        ("defect" if is_bad[part] else "unseen", seed, int(part)) for part in np.flatnonzero(passed & (is_bad | ~seen))
    ]
    failures = Counter(failure.kind for failure in plant.failures)
    return PlantScore(len(places), is_bad.sum(), (~is_bad).sum(), (passed & ~is_bad).sum(), failures, escaped)


def carried(picture, shift, ground):
    """Moved down the picture by the belt."""
    matrix, size = np.float32([[1, 0, 0], [0, 1, shift]]), picture.shape[1::-1]
    return cv2.warpAffine(picture.astype(np.float32), matrix, size, borderValue=np.broadcast_to(ground, 3).tolist())


@cache
def _frame(product, look, is_bad, step, exposure):
    picture = product.pictures[look or 0].astype(np.float32)
    height, width = picture.shape[:2]
    if is_bad:
        cv2.circle(picture, (width // 2 - width // 6, height // 2 - height // 6), height // 16, (0, 0, 0), -1)
    shift = height if look is None else 3 * step if step >= 0 else step * height // 4
    picture = carried(picture, shift, product.ground)
    return photograph(picture, np.random.default_rng([look or 0, step + 9, exposure]))


@cache
def _inspector(product):
    return Inspector(product.recipe)


@cache
def _verdict(product, *key):
    return _inspector(product).inspect(_frame(product, *key))
