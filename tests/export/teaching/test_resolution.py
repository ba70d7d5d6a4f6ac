import math
import re

import cv2
import numpy as np
import pytest

from edge.errors import PickglassError
from edge.images import write_image
from edge.inspection.inspector import Inspector
from edge.recipe.manifest import Box, View
from export.teaching.costs import cost_of, within_budget
from export.teaching.teach import Options, teach
from tests.surfaces import film

NAMES = ("projection", "cues")
SIZE = (1000, 700)


def fitted(width, height, **options):
    whole = View((width, height), False, Box(0, 0, width, height), (width, height))
    return within_budget(whole, NAMES, Options(**options))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("film")
    for seed in range(6):
        write_image(folder / f"{seed}.bmp", film(seed, SIZE))
    return folder


def test_nothing_but_the_budget_shrinks_a_frame():
    assert fitted(640, 480).working_size == (640, 480)
    assert fitted(8000, 6000, budget_ms=1e5).working_size == (8000, 6000)
    for options in {}, {"board": "pi4"}, {"budget_ms": 30}:
        cost = cost_of(fitted(1456, 1088, **options), NAMES, Options(**options))
        spent, allowed = (cost.budget_ms, 30) if "budget_ms" in options else (cost.latency_ms, 55)
        assert spent == pytest.approx(allowed, rel=0.08)
    with pytest.raises(PickglassError, match="give --budget-ms"):
        fitted(640, 480, budget_ms=1)


def test_a_frame_is_shared_among_cores_only_where_that_meets_the_budget():
    assert fitted(1000, 800, budget_ms=1000).tile == (1000, 800)
    shared = fitted(1000, 800, budget_ms=190)
    assert shared.working_size == (1000, 800) and cost_of(shared, NAMES, Options()).cores == 3


def test_a_stated_rate_is_held():
    view = fitted(4000, 3000, budget_ms=1e4, frames_per_second=10)
    assert 10 <= cost_of(view, NAMES, Options()).frames_per_second < 11.5


def test_the_smallest_defect_that_teaching_states_is_found(folder):
    recipe = teach(folder, Options(budget_ms=18, mm_per_pixel=0.5))
    (stated,) = re.findall(
        r"Works at \d+x\d+: one pixel for.* is [\d.]+ mm \(([\d.]+) px\)", " ".join(recipe.manifest.teaching)
    )
    inspector, random = Inspector(recipe), np.random.default_rng(0)

    def found(diameter):
        places = random.integers(50, 650, (10, 2)).tolist()
        spots = [cv2.circle(film(99, SIZE), place, math.ceil(diameter / 2), 70, -1) for place in places]
        return sum(not inspector.inspect(frame).passed for frame in spots)

    assert found(float(stated)) >= 9 and found(float(stated) / 4) <= 5


@pytest.mark.parametrize(("short", "names", "cause"), [(18, (), r"not 3 mm \(6 px\)"), (2, NAMES, "fast enough")])
def test_a_size_that_the_budget_cannot_meet_names_a_budget_that_does(folder, short, names, cause):
    with pytest.raises(PickglassError, match=cause) as refusal:
        teach(folder, Options(names, budget_ms=short, mm_per_pixel=0.5, smallest_defect=3))
    budget = int(re.search(r"--budget-ms (\d+)", refusal.value.cure)[1])
    recipe = teach(folder, Options(names, budget_ms=budget, mm_per_pixel=0.5, smallest_defect=3))
    assert not Inspector(recipe).inspect(cv2.circle(film(99, SIZE), (500, 300), 3, 70, -1)).passed


def test_a_size_that_the_camera_cannot_show_says_so(folder):
    with pytest.raises(PickglassError, match=r"no budget is enough; ask for .* more pixels"):
        teach(folder, Options(NAMES, budget_ms=1000, smallest_defect=0.3))
