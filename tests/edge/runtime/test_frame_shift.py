import cv2
import numpy as np
import pytest

from edge.cameras.weave import Weave
from edge.recipe.manifest import Box
from edge.runtime.frame_shift import ShiftMeter
from edge.runtime.ipc import WebView

WIDTH, HEIGHT = 320, 240
WEAVE = Weave((WIDTH, HEIGHT))
TURNS = {"up": 0, "left": 1, "down": 2, "right": 3}


def measure(pictures, travel="up"):
    """Of pictures that travel up, through a camera that is turned to suit, and has noise."""
    random = np.random.default_rng(0)
    frames = [np.rot90(each + random.normal(0, 2, each.shape), TURNS[travel]).clip(0, 255) for each in pictures]
    meter = ShiftMeter(WebView(Box(0, 0, *frames[0].shape[1::-1]), travel))
    return [meter.measure(np.ascontiguousarray(frame, np.uint8)) for frame in frames][1:]


def is_ruled_out(shifts, pixels):
    is_possible = any(abs(shift - pixels) < 0.15 * pixels for shift in shifts.possible)
    return not is_possible and any(start < pixels < end for start, end in shifts.detailed)


@pytest.mark.parametrize("travel", TURNS)
@pytest.mark.parametrize("step", [-90, 67, 200])
def test_a_weave_is_followed_past_its_period(travel, step):
    for shifts in measure([WEAVE.frame(1000 + number * step) for number in range(3)], travel):
        assert shifts.found == pytest.approx([step], abs=0.7) and shifts.is_reference


def test_a_camera_that_is_aslant_under_an_uneven_lamp_follows_it_too():
    turn, light = cv2.getRotationMatrix2D((160, 120), 2, 1.05), np.linspace(0.6, 1, HEIGHT)[:, None]
    (shifts,) = measure([cv2.warpAffine(WEAVE.frame(top), turn, (WIDTH, HEIGHT)) * light for top in (0, 160)])
    assert shifts.found[0] == pytest.approx(168, abs=1.5)


def test_a_creep_adds_up():
    seen = measure([WEAVE.frame(7 * number) for number in range(11)])
    assert [round(shifts.found[0] / 7) for shifts in seen] == [*range(1, 10), 1]


def test_a_weave_at_twice_the_speed_does_not_match_by_its_period():
    seen = measure([WEAVE.frame(number * 340) for number in range(20)])
    assert sum(is_ruled_out(shifts, 170) for shifts in seen) > len(seen) / 2
    # The generated cloth draws its picks from a bank, so now and then two places really are alike.
    assert sum(abs(shift - 170) < 0.15 * 170 for shifts in seen for shift in shifts.found) < len(seen) / 10


ROWS, COLUMNS = np.ogrid[:HEIGHT, :WIDTH]
FIXTURE = WEAVE.frame(0)


@pytest.mark.parametrize(
    "picture",
    [
        lambda random: random.normal(120, 7, (HEIGHT, WIDTH)),
        lambda random: cv2.GaussianBlur(random.normal(120, 8, (HEIGHT, WIDTH)), (0, 0), 0.8),
        lambda random: 120 + 15 * np.sin(ROWS / 5 + random.uniform(0, 7)) + 0 * COLUMNS,
        lambda random: 80 + 100 * (np.sin(ROWS / 2.1 + random.uniform(0, 7)) * np.sin(COLUMNS / 2.7) > 0.3),
        lambda random: FIXTURE * random.uniform(0.9, 1.1),
    ],
    ids=["noise", "smoothed noise", "flicker", "a perfect mesh", "a fixture behind clear film"],
)
def test_what_cannot_show_a_shift_rules_none_out(picture):
    random = np.random.default_rng(1)
    assert not any(is_ruled_out(shifts, 170) for shifts in measure([picture(random) for _ in range(10)]))
