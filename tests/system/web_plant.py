"""Scrolls cloth, film or boards with planted defects past the unit, and holds its gates against the truth."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from edge.recipe.archive import Recipe
from tests.system.plant import Plant, PlantScore, photograph

MM_PER_PIXEL, MM_PER_COUNT, GATE_MM, FPS = 2.0, 4.0, 1500, 5
SLACK_PX = 5  # one count, and the blur of a defect's own edge
HOLE_PX, STAIN = 22, 0.35
WEB_FAILURES = ("lamp", "lens", "material", "stain", "speed", "speed", "recipe", "camera", "workers")


@dataclass(frozen=True)
class WebProduct:
    """`rows(y)` is the picture of good material whose first row is the web's row y. It travels up the picture."""

    recipe: Recipe
    rows: Callable[[int], np.ndarray]
    belt: object = 25
    in_pieces: bool = False
    is_plain: bool = False


def run_web(product, seed, seconds, sensor, kinds=WEB_FAILURES, defect_every_px=3000, excess=1.0):
    """`sensor` is "encoder" or "running". With no `kinds`, nothing fails. `excess` is as for `Plant.drive`."""
    kinds = [kind for kind in kinds if kind != "speed" or not product.is_plain]  # a plain picture shows no speed
    width, height = product.recipe.manifest.view.size
    speed = 0.7 * height * MM_PER_PIXEL * FPS
    settings = {
        "camera": {"kind": "simulated", "fps": FPS},
        "line": {"kind": "web", "travel": "up", "lanes": 2, "speed_mm_s": speed, "mm_per_pixel": MM_PER_PIXEL},
        "gate": [{"pin": 16 + lane, "action": "pass", "delay_mm": GATE_MM, "lanes": [lane]} for lane in (1, 2)],
    }
    has_encoder = sensor == "encoder"
    settings |= (
        {"encoder": {"pin_a": 5, "pin_b": 6, "mm_per_count": MM_PER_COUNT}}
        if has_encoder
        else {"inputs": {"running": 6}}
    )
    plant = Plant(settings, product.recipe, seed, seconds, kinds and (*kinds, sensor, sensor))
    plant.drive(speed, has_encoder, excess)
    plant.wire_encoder(MM_PER_COUNT) if has_encoder else plant.wire_running()

    def top_row(moment):
        """The web's row 0 is at the top of the first frame."""
        return np.round(plant.place(moment) / MM_PER_PIXEL).astype(int)

    length = top_row(seconds) + height
    missing, torn = _missing_rows(plant, product, length, lambda moment: top_row(moment) + height)
    holes = _holes(plant.random, missing, width, defect_every_px)
    stains = _stains(plant, length, height, lambda moment: top_row(moment) + height)
    seen = np.zeros(length, bool)
    for moment in np.arange(0.01, seconds - 0.1, 1 / FPS).tolist():
        top = top_row(moment)
        picture = product.rows(top).astype(np.float32)
        picture = (picture.T * (1 - stains[top : top + height])).T
        for x, y in holes:
            if -HOLE_PX < y - top < height:
                picture[max(y - top, 0) : y - top + HOLE_PX, x : x + HOLE_PX] *= 0.2
        picture[missing[top : top + height]] = product.belt
        picture, clear = plant.spoil(picture, moment, product.belt)
        frame = photograph(picture, plant.random)
        if plant.expose(moment, frame, partial(plant.inspector.inspect, frame)):
            seen[top : top + height] |= clear
    plant.unit.run(seconds - 0.1)

    score = PlantScore(plant.places[-1], len(holes), failures=Counter(failure.kind for failure in plant.failures))
    gate_px = round(GATE_MM / MM_PER_PIXEL) - height // 2
    judged = np.arange(length) < top_row(seconds - 0.1) - gate_px
    # A speed that begins to change shows in the next frame or the one after. Until then no gate can allow for it.
    too_soon = np.zeros(length, bool)
    for start in (failure.start for failure in plant.failures if failure.kind == "speed"):
        too_soon[max(top_row(start) - gate_px, 0) : max(top_row(start + 2 / FPS) - gate_px, 0)] = True
    for lane in (1, 2):
        passed, holed = np.zeros(length, bool), np.zeros(length, bool)
        for start, end in top_row(plant.open_times(f"gate {lane}")) - gate_px:
            passed[max(start, 0) : max(end, 0)] = True
            if start < -SLACK_PX < end:
                score.escaped.append(("unseen at the start", seed, lane))
        for x, y in holes:
            holed[y : y + HOLE_PX] |= (x + HOLE_PX // 2 > width // 2) == (lane == 2)
        truth = {
            "hole": holed,
            "tear or break": torn,
            "stain": (stains >= STAIN) & ~missing,
            "unseen": ~seen & ~missing,
        }
        for name, bad in truth.items():
            through = _without_rim(bad) & passed & ~too_soon
            score.escaped += [(name, seed, lane, int(y)) for y in np.flatnonzero(np.diff(through, prepend=False))[::2]]
        good = judged & ~holed & ~missing & (stains == 0)
        score.good += good.sum() * MM_PER_PIXEL / 2
        score.good_passed += (good & passed).sum() * MM_PER_PIXEL / 2
    return score


def _missing_rows(plant, product, length, entering):
    """Where belt shows from side to side, and where that is damage."""
    missing, row = np.zeros(length, bool), 600
    while product.in_pieces and row < length:
        missing[row : row + plant.random.integers(30, 330)] = True
        row += plant.random.integers(900, 1800)
    for failure in plant.failures:
        if failure.kind == "material":
            start = entering(failure.start)
            missing[start : start + 14 if failure.draw < 0.5 else max(entering(failure.end), start + 14)] = True
    return missing, missing & (not product.in_pieces)


def _stains(plant, length, view, entering):
    """How much darker each row is. A stain is several views long, and may take up to three more to set in."""
    depths, rows = np.zeros(length), np.arange(length)
    for failure in plant.failures:
        if failure.kind == "stain":
            start, ramp = entering(failure.start), 1 + 3 * view * max(2 * failure.draw - 1, 0)
            depths = np.maximum(depths, np.clip(np.minimum(rows - start, start + 8 * view - rows) / ramp, 0, 1))
    return STAIN * depths


def _holes(random, missing, width, every_px):
    """The top left corner of each. They keep clear of the ends, where a hole is no plain defect."""
    rows = np.cumsum(random.integers(every_px // 3, 5 * every_px // 3, 3 * len(missing) // every_px + 1))
    return [
        (int(random.uniform(0.2, 0.7) * width), int(y))
        for y in rows[rows < len(missing)]
        if not missing[max(y - 12, 0) : y + HOLE_PX + 12].any()
    ]


def _without_rim(rows):
    return np.convolve(rows, np.ones(2 * SLACK_PX + 1), "same") > 2 * SLACK_PX
