import cv2
import numpy as np
import pytest

from edge.images import list_images, read_frame, resize, size_of
from edge.inspection.registration import Registration
from edge.inspection.verdict import CannotJudge, Reason
from edge.vision.pose import ANY_ANGLE
from export.trainers.registration import fit_registration
from tests.parts import BELT, SHAPES, draw, photograph, placing, random_placing, ribbed_part


@pytest.fixture
def random():
    return np.random.default_rng(0)


def shots(part, random, count=12, shift_px=8, degrees=4):
    return [photograph(part, random_placing(part, random, shift_px, degrees), random) for _ in range(count)]


def vignetted(frame):
    y, x = np.ogrid[-1 : 1 : frame.shape[0] * 1j, -1 : 1 : frame.shape[1] * 1j]
    return (frame / (1 + 0.35 * (x**2 + y**2)) ** 2).astype(np.uint8)


def landing_error(register, part, matrices, random):
    """How far apart, in pixels, the same three points of the part land in the registered images."""
    width, height = size_of(part)
    points = np.array([[0.3 * width, 0.7 * width, 0.5 * width], [0.3 * height, 0.4 * height, 0.7 * height], [1, 1, 1]])
    landed = []
    for matrix in matrices:
        _, to_image = register(photograph(part, matrix, random, light=0.2))
        in_image = np.vstack([matrix @ points + 0.5, (1, 1, 1)])
        landed.append(cv2.invertAffineTransform(to_image) @ in_image)
    return np.abs(landed - np.median(landed, axis=0)).max()


@pytest.mark.parametrize("size", [(256, 256), (640, 480), (301, 203)])
@pytest.mark.parametrize("shape", ["bracket", "screw", "circuit"])
def test_poses_beyond_those_taught_register_to_a_fraction_of_a_pixel(shape, size, random):
    part = draw(shape, size)
    register = Registration(fit_registration(shots(part, random)))
    assert landing_error(register, part, [random_placing(part, random, 16, 12) for _ in range(10)], random) < 0.4


@pytest.mark.parametrize("shape", ["bracket", "screw", "pill"])
def test_parts_taught_at_any_angle_register_at_any_angle_and_cost_more(shape, random):
    part = draw(shape)
    model = fit_registration(shots(part, random, degrees=180))
    assert model.settings["turn"] == ANY_ANGLE
    assert model.settings["cost_ms"] > fit_registration(shots(part, random)).settings["cost_ms"]
    matrices = [placing(part, 5, -7, degrees) for degrees in range(0, 360, 25)]
    assert landing_error(Registration(model), part, matrices, random) < 0.6


def test_a_nut_registers_whichever_way_it_lies(random):
    nut = draw("nut")
    register = Registration(fit_registration(shots(nut, random, degrees=180)))
    registered = [register(photograph(nut, placing(nut, 3, 3, turn), random, 0, 0))[0] for turn in range(0, 360, 13)]
    assert np.abs(registered - np.median(registered, axis=0)).max() < 40


def test_a_round_part_is_never_turned(random):
    washer = draw("washer")
    register = Registration(fit_registration(shots(washer, random, degrees=180)))
    for frame in shots(washer, random, degrees=180):
        assert np.array_equal(register(frame)[1][:, :2], np.eye(2))


def test_the_matrix_leads_from_the_registered_image_back_to_the_frame(random):
    part = cv2.cvtColor(draw("bracket"), cv2.COLOR_GRAY2BGR)
    frame = photograph(part, placing(part, 11, -6, 13), random)
    frame[99:104, 89:94] = 255
    registered, to_image = Registration(fit_registration(shots(part, random)))(frame)
    assert registered.shape == frame.shape
    y, x = np.argwhere(registered.min(axis=2) > 225).mean(axis=0) + 0.5
    assert to_image @ (x, y, 1) == pytest.approx((91.5, 101.5), abs=0.3)


def test_a_part_that_has_lost_a_leg_lands_where_a_whole_one_does(random):
    part = draw("bracket")
    register = Registration(fit_registration(shots(part, random)))
    broken = part.copy()
    broken[125:] = BELT
    whole, damaged = (register(photograph(each, placing(part, 6, 9, 7), random))[1] for each in (part, broken))
    assert np.abs((whole - damaged) @ (128, 128, 1)).max() < 0.5


def test_what_is_not_the_part_is_refused_with_its_reason(random):
    part = draw("bracket")
    register = Registration(fit_registration(shots(part, random)))
    cases = [
        (vignetted(photograph(np.full_like(part, BELT), placing(part), random, noise=10)), Reason.ABSENT),
        (draw("washer"), Reason.UNREGISTERED),
        (draw("circuit"), Reason.UNREGISTERED),
        (photograph(part, placing(part, degrees=135), random), Reason.UNREGISTERED),
    ]
    for frame, reason in cases:
        with pytest.raises(CannotJudge) as raised:
            register(frame)
        assert raised.value.reason is reason


@pytest.mark.parametrize("shape", [*SHAPES, "ribbed"])
@pytest.mark.parametrize("odd", [0, 1, 3])
def test_four_frames_show_a_part_despite_vignetting_and_an_odd_one(shape, odd, random):
    ribbed = shape == "ribbed"
    frames = [ribbed_part(random, (256, 256))[0] for _ in range(4)] if ribbed else shots(draw(shape), random, 4)
    frames[odd] = random.integers(0, 255, (256, 256), np.uint8)
    assert fit_registration([vignetted(frame) for frame in frames]) is not None


def web(kind, random):
    y, x = np.indices((200, 256)) + random.uniform(0, 200, (2, 1, 1))
    board = np.abs(np.arange(256) - 128 - random.uniform(-5, 5)) < 100
    pattern = {
        "plain": np.zeros_like(x),
        "weave": np.sin(x) * np.sin(y),
        "stripes": np.sign(np.sin(x / 9)),
        "wide stripes": np.sign(np.sin((x + y) / 25)),
        "checks": np.sign(np.sin(x / 11)) / 2 + np.sign(np.sin(y / 11)) / 2,
        "dots": 1.0 * (np.hypot(x % 70 - 35, y % 70 - 35) < 12),
        "boards": np.where(board, 0.2 * np.sin(x / 3), -2),
    }[kind]
    return vignetted((130 + 50 * pattern + random.normal(0, 4, x.shape)).clip(0, 255))


@pytest.mark.parametrize("kind", ["plain", "weave", "stripes", "wide stripes", "checks", "dots", "boards"])
@pytest.mark.parametrize("count", [4, 12])
def test_a_web_is_not_a_part_even_with_a_part_among_its_frames(kind, count, random):
    frames = [web(kind, random) for _ in range(count)]
    assert fit_registration(frames) is None
    assert fit_registration([draw("nut", (256, 200)), *frames[1:]]) is None


@pytest.mark.parametrize("size", [(256, 200), (16, 16), (2048, 8)])
@pytest.mark.parametrize("noise", [0, 20])
def test_a_forced_model_with_nothing_to_hold_on_to_refuses_no_frame(size, noise, random):
    frames = [random.normal(120, noise, size[::-1]).astype(np.uint8) for _ in range(13)]
    assert fit_registration(frames) is None
    registered, _ = Registration(fit_registration(frames[1:], force=True))(frames[0])
    assert registered.shape == frames[0].shape


def test_real_webs_are_never_parts_and_every_good_rigid_part_registers(data):
    parts, families = [], ("aitex", "bottle", "cloth", "figurine", "steel", "wood")
    for train in sorted(train for family in families for train in (data / family).glob("**/train")):
        frames = [read_frame(path) for path in list_images(train / "good")[:16] or list_images(train, deep=True)[:16]]
        if model := fit_registration([resize(frame, size_of(frames[0])) for frame in frames]):
            parts.append(train.parent.name)
            register = Registration(model)
            for path in list_images(train.parent / "test" / "good"):
                register(read_frame(path))
    assert parts == ["bottle", "figurine"]
