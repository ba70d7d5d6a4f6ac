import cv2
import numpy as np
import pytest

from edge.cameras import EndOfInput, open_camera
from edge.cameras.flaws import KINDS
from edge.cameras.weave import Weave
from edge.config.schema import CameraConfig
from edge.errors import PickglassError

SIZE = (320, 240)


def simulated(**scene):
    return open_camera(CameraConfig("simulated", size=SIZE, fps=10, scene=scene))


def likeness(first, second):
    """Of the cloth alone, without the lamp."""
    first, second = (image / cv2.blur(image, (41, 41)) for image in (first, second))
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


def test_a_seed_gives_one_web_that_does_not_repeat():
    weave = Weave(SIZE, seed=3)
    first = weave.frame(0)
    assert np.array_equal(first, Weave(SIZE, seed=3).frame(0))
    assert likeness(first, Weave(SIZE, seed=4).frame(0)) < 0.98
    assert (
        max(likeness(first, weave.frame(y)) for y in (1834, 1201, 1834 * 1201, 70_049, -(10**12)))
        < 0.98
        < likeness(first, weave.frame(0, exposure=1))
    )


@pytest.mark.parametrize("size", [(64, 64), SIZE, (1456, 200)])
def test_flaws_are_drawn_where_they_are_said_to_be(size):
    weave = Weave(size, flaw_every_px=500)
    flaws = weave.flaws(-1500, 1500)
    assert [flaw.kind for flaw in flaws] == [*KINDS, *KINDS]
    for flaw in flaws:
        for y in (flaw.y - 20, flaw.y + flaw.height // 2):  # whole, and cut by the frame's edge
            change = cv2.absdiff(weave.frame(y), weave.frame(y, flaws=[]))
            assert change[weave.mask(y) > 0].mean() > 15
            left, top, width, height = cv2.boundingRect(change)
            assert flaw.x - 5 <= left < left + width <= flaw.x + flaw.width + 5
            assert flaw.y - 5 <= y + top < y + top + height <= flaw.y + flaw.height + 5


@pytest.mark.parametrize(("travel", "shift"), [("down", 60), ("up", -60)])
def test_cloth_and_flaws_move_as_set(clock, travel, shift):
    camera = simulated(travel=travel, step_px=60, flaw_every_px=100)
    first, second = (camera.read(1).pixels for _ in range(2))
    assert likeness(np.roll(first, shift, axis=0)[60:-60], second[60:-60]) > 0.97
    before, after = camera.flaws(0), camera.flaws(1)
    assert {after[flaw].y - before[flaw].y for flaw in before.keys() & after.keys()} == {shift}


def test_a_stopped_web_still_has_noise(clock):
    camera = simulated(step_px=0)
    first, second = (camera.read(1).pixels for _ in range(2))
    assert 1 < cv2.absdiff(first, second).mean() < 4


def test_the_web_does_not_wait_for_a_stalled_reader(clock):
    camera = simulated(frames=17)
    camera.read(1)
    assert camera.read(0.05) is None
    clock.sleep(2)
    frames = [camera.read(1) for _ in range(2)]
    assert [(frame.source, frame.dropped) for frame in frames] == [("15", 14), ("16", 0)]
    assert [frame.exposed_at for frame in frames] == pytest.approx([101.5, 101.6])
    with pytest.raises(EndOfInput):
        camera.read(1)


def test_a_wrong_scene_names_the_keys():
    with pytest.raises(PickglassError, match=r"flaws_every.*it takes .*flaw_every_px"):
        simulated(flaws_every=500)
