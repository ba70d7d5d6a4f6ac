import cv2
import numpy as np
import pytest

from edge.images import list_images, read_frame, resize, size_of, to_grey
from edge.inspection.material import MaterialFinder, MaterialSettings
from edge.inspection.verdict import CannotJudge, Reason
from export.trainers.material import fit_material
from tests.surfaces import BOARD_DAMAGE, BOARD_SIZE, DARK_BELT, board, damaged_board, smooth_noise, strip

LINES = {
    "dark belt": (DARK_BELT, lambda image: image),
    "bright belt": ((245, 245, 245), lambda image: image),
    "grey frames": (DARK_BELT, to_grey),
    "grey frames, bright belt": ((245, 245, 245), to_grey),
    "blue belt, sideways": ((210, 150, 90), cv2.transpose),
}


@pytest.fixture(scope="module", params=LINES)
def line(request):
    """The belt's colour, and a function from a generated board to its mask."""
    belt, camera = LINES[request.param]
    material = MaterialFinder(fit_material([camera(board(i, belt, 36 + i, 566 + i)) for i in range(8)], pieces=True))

    def judged(image):
        mask = material(camera(image))
        return (mask.T if camera is cv2.transpose else mask) > 0

    return belt, judged


def test_the_belt_and_its_chips_are_left_out(line):
    belt, judged = line
    image = board(20, belt)
    image[50:62, 8:20] = image[50:62, 300:312]
    mask = judged(image)
    assert mask[:, 50:560].all()
    assert not mask[:, :42].any() and not mask[:, 568:].any()


@pytest.mark.parametrize("name", BOARD_DAMAGE)
def test_damage_that_looks_like_belt_is_judged(line, name):
    belt, judged = line
    image, damage = damaged_board(21, name, belt)
    assert judged(image)[damage].mean() > 0.65


def test_ends_and_the_gap_between_boards_are_left_out(line):
    belt, judged = line
    mask = judged(board(22, belt, rows=((0, 80), (130, 224))))
    assert not mask[78:132].any()
    assert mask[:70, 50:560].all() and mask[140:, 50:560].all()


def test_a_charred_length_as_dark_as_the_belt_is_no_gap():
    finder, charred = MaterialFinder(fit_material([board(seed) for seed in range(8)], pieces=True)), board(22)
    charred[100:, 40:570] = charred[100:, 40:570] * (np.mean(DARK_BELT) / charred[100:, 40:570].mean())
    with pytest.raises(CannotJudge, match=Reason.OBSCURED):
        finder(charred)


def test_a_broken_corner_at_the_end_is_judged(line):
    belt, judged = line
    image = board(23, belt, rows=((60, 224),))
    image[60:100, 40:90] = belt
    assert judged(image)[70:100, 50:90].all()


@pytest.mark.parametrize("light", [0.9, 1, 1.2])
def test_an_empty_belt_is_no_material(line, light):
    belt, judged = line
    with pytest.raises(CannotJudge) as problem:
        judged(cv2.convertScaleAbs(board(24, belt, rows=()), alpha=light))
    assert problem.value.reason is Reason.NO_MATERIAL


@pytest.mark.parametrize("rows", [(0, 4), (216, 224), (100, 107)])
def test_a_sliver_is_judged(line, rows):
    belt, judged = line
    mask = judged(board(25, belt, rows=(rows,)))
    assert mask[slice(*rows)].sum() > 500


@pytest.mark.parametrize("light", [0.8, 1.2])
def test_light_does_not_move_the_mask(line, light):
    belt, judged = line
    image = board(26, belt, rows=((50, 224),))
    assert (judged(cv2.convertScaleAbs(image, alpha=light)) != judged(image)).mean() < 0.005


@pytest.mark.parametrize("fill", [cv2.BORDER_REFLECT, cv2.BORDER_REPLICATE, cv2.BORDER_CONSTANT])
@pytest.mark.parametrize("rows", [(0, 224), (70, 224)])
def test_the_mask_follows_a_turned_board(line, fill, rows):
    belt, judged = line
    turn = cv2.getRotationMatrix2D((306, 112), 2, 1)
    truth = np.zeros(BOARD_SIZE[::-1], np.uint8)
    truth[slice(*rows), 40:570] = 255
    truth = cv2.warpAffine(truth, turn, BOARD_SIZE, borderMode=fill) > 127
    mask = judged(cv2.warpAffine(board(27, belt, rows=(rows,)), turn, BOARD_SIZE, borderMode=fill))
    assert (mask & ~truth).sum() < 20
    assert mask[truth].mean() > 0.92


def continuous():
    return MaterialFinder(fit_material([board(seed) for seed in range(8)]))


def test_material_comes_in_pieces_only_if_teaching_saw_an_end_or_was_told():
    whole, end, torn = (
        [board(seed) for seed in range(8)],
        board(8, rows=((0, 150),)),
        board(9, rows=((0, 99), (107, 224))),
    )

    def pieces(frames, told=None):
        return fit_material(frames, told).read(MaterialSettings).pieces

    assert not pieces(whole) and not pieces([*whole, torn]) and not pieces([*whole, board(10, rows=())])
    assert pieces([*whole, end]) and pieces(whole, True) and not pieces([*whole, end], False)


@pytest.mark.parametrize("rows", [((0, 100), (112, 224)), ((30, 224),), ((0, 200),)])
def test_a_tear_across_continuous_material_is_judged(rows):
    mask, (gap,) = continuous().find(board(20, rows=rows))
    assert mask[:, 50:560].all() and not mask[:, :30].any()
    assert abs(gap.height - (224 - sum(end - start for start, end in rows))) <= 2


def test_continuous_material_that_is_mostly_missing_cannot_be_judged():
    with pytest.raises(CannotJudge, match="obscured"):
        continuous()(board(20, rows=((150, 224),)))


@pytest.mark.parametrize("where", [np.s_[:], np.s_[:120], np.s_[:, :200]])
def test_what_is_left_out_must_look_like_the_taught_belt(where):
    material = MaterialFinder(fit_material([board(seed, right=612) for seed in range(8)], pieces=True))
    image = board(20, right=612)
    image[where] = 55  # a dim lamp, or a cover
    with pytest.raises(CannotJudge, match="obscured"):
        material(image)


def test_a_cover_of_the_belts_colour_cannot_hide_one_side():
    material = MaterialFinder(fit_material([board(seed, right=612) for seed in range(8)]))
    with pytest.raises(CannotJudge, match="obscured"):
        material(board(20, left=300, right=612))


def test_some_frames_may_show_no_belt_or_no_board():
    frames = [board(i, left=0, right=612) for i in range(6)] + [board(i, right=612) for i in range(4)]
    material = MaterialFinder(fit_material([*frames, board(10, rows=())]))
    assert not material(frames[-1])[:, :40].any()
    assert material(frames[0]) is None


def cloth(seed, period, checked, drift):
    random = np.random.default_rng(seed)
    y, x = np.indices((160, 160)) + drift * random.integers(period, size=(2, 1, 1))
    light = (x % period < period / 2) ^ (checked & (y % period < period / 2))
    return (60 + 120 * light + random.normal(0, 5, light.shape)).astype(np.uint8)


@pytest.mark.parametrize("period", [8, 30, 70, 110, 150])
@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize("drift", [0, 1])
def test_stripes_and_checks_are_not_a_belt(period, checked, drift):
    assert fit_material([cloth(seed, period, checked, drift) for seed in range(8)]) is None


def test_shading_and_one_faulty_frame_are_not_a_belt():
    vignette = 1 - 0.8 * np.linspace(-1, 1, 160) ** 4
    assert fit_material([(strip(seed) * vignette).astype(np.uint8) for seed in range(8)]) is None
    frames = [strip(seed) for seed in range(4)]
    frames[0][:, :30] = 10 + smooth_noise(np.random.default_rng(0), (160, 30), (4, 4))
    assert fit_material(frames) is None


def test_of_the_public_sets_only_wood_lies_on_a_belt(data):
    for folder in data.glob("**/train"):
        frames = [read_frame(path) for path in list_images(folder, deep=True)[-24:]]
        found = fit_material([resize(frame, size_of(frames[0])) for frame in frames])
        assert (found is not None) == (folder.parent.name == "wood"), folder
