"""Seeded properties of the whole pipeline, on cloth that takes two tiles."""

import cv2
import numpy as np
import pytest

from edge.images import write_image
from edge.inspection import tiles
from edge.inspection.inspector import Inspector
from export.teaching.teach import Options, teach
from tests.benchmarks.boxes import trials
from tests.planting import KINDS, is_measured, planted
from tests.weaving import good_frames

WIDTH, HEIGHT = 720, 256
SEEDS = range(9)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cloth")
    for number, frame in enumerate(good_frames(12, (WIDTH, HEIGHT))):
        write_image(folder / f"{number}.bmp", frame)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "MOST_PIXELS", 110_000)
        return teach(folder, Options(["projection", "cues"]))


@pytest.fixture(scope="module")
def inspector(recipe):
    inspector = Inspector(recipe)
    assert inspector.tile_count == 2
    return inspector


def cloth(seed, width=WIDTH):
    return good_frames(1, (width, HEIGHT), seed=100 + seed)[0]


def faded(frame, spoiled, share):
    return cv2.addWeighted(frame, 1 - share, spoiled, share, 0)


def overlaps(one, other):
    return all(
        start < other_start + other_side and other_start < start + side
        for start, side, other_start, other_side in [
            (one.x, one.width, other.x, other.width),
            (one.y, one.height, other.y, other.height),
        ]
    )


def test_a_frame_is_rejected_exactly_when_it_has_a_box_and_the_map_agrees(inspector):
    passed = []
    for seed in range(40):
        random, frame = np.random.default_rng(seed), cloth(seed)
        spoiled, _ = planted(frame, KINDS[seed % 3], random.uniform(6, 80), random)
        frame = faded(frame, spoiled, random.uniform(0, 0.7) ** 2)
        verdict, heat = inspector.inspect(frame), inspector.heat_map(frame)
        assert verdict.passed == (not verdict.defects) == (verdict.score <= 1) == (heat.max() <= 1)
        assert heat.max() == pytest.approx(verdict.score, rel=1e-5)
        assert all(heat[box.y : box.y + box.height, box.x : box.x + box.width].max() > 1 for box in verdict.defects)
        passed.append(verdict.passed)
    assert 5 < sum(passed) < 35


@pytest.mark.parametrize("seed", SEEDS)
def test_adding_a_defect_never_removes_a_box(inspector, seed):
    random, frame = np.random.default_rng(seed), cloth(seed)
    places = [(x, HEIGHT / 2) for x in (90, 270, 450, 630)]
    first, *others = random.permutation(places) + random.uniform(-15, 15, (4, 2))
    spoiled, _ = planted(frame, KINDS[seed % 3], random.uniform(10, 40), random, first)
    faint = (faded(frame, spoiled, share) for share in np.geomspace(0.05, 1, 20))
    frame = next(each for each in faint if inspector.inspect(each).score > 1.05)
    before = inspector.inspect(frame).defects
    for centre in others:
        frame, _ = planted(frame, random.choice(KINDS), random.uniform(10, 100), random, centre)
        after = inspector.inspect(frame).defects
        assert all(any(overlaps(old, new) for new in after) for old in before)
        before = after


@pytest.mark.parametrize("seed", SEEDS)
def test_a_defect_on_a_seam_scores_as_in_the_middle_and_has_one_box(recipe, inspector, seed):
    random, side = np.random.default_rng(seed), recipe.manifest.view.tile[0]
    web, _ = planted(cloth(seed, 2 * WIDTH), KINDS[seed % 3], random.uniform(10, 90), random, (WIDTH, HEIGHT / 2))

    def with_defect_at(x):
        return inspector.inspect(np.ascontiguousarray(web[:, WIDTH - x : 2 * WIDTH - x]))

    # Windows step by up to 16 px, so a score varies a little from place to place anywhere.
    middle = [with_defect_at(side // 2 + shift) for shift in (0, 4, 8, 12)]
    for x in (WIDTH - side, WIDTH // 2, side):
        seam = with_defect_at(x)
        assert seam.score == pytest.approx(np.mean([verdict.score for verdict in middle]), rel=0.1)
        (defect,) = [each for each in seam.defects if abs(each.x + each.width / 2 - x) < 100]
        assert is_measured(defect, (0, 0, middle[0].defects[0].width, middle[0].defects[0].height))


@pytest.mark.parametrize("band", [np.s_[:120], np.s_[:, :360], np.s_[:, 480:]])
@pytest.mark.parametrize("light", [0.88, 0.6])
def test_all_of_a_wide_band_lies_in_a_box(inspector, band, light):
    frame, outside = cloth(1), np.zeros((HEIGHT, WIDTH), bool)
    frame[band], outside[band] = frame[band] * light, True
    for box in inspector.inspect(frame).defects:
        outside[box.y : box.y + box.height, box.x : box.x + box.width] = False
    assert outside.mean() < 0.01


def test_spots_of_many_depths_get_a_box_each(inspector):
    frame = cloth(2)
    for number, light in enumerate(np.linspace(0.05, 0.6, 8)):
        spot = np.s_[50 + number % 2 * 120 :, 40 + number // 2 * 90 :]
        frame[spot][:14, :14] = frame[spot][:14, :14] * light
    assert [max(box.width, box.height) < 30 for box in inspector.inspect(frame).defects] == [True] * 8


def test_several_cores_give_the_verdict_of_one(recipe, inspector):
    frame, _ = planted(cloth(0), "line", 200, np.random.default_rng(0), (WIDTH / 2, HEIGHT / 2))
    shared = Inspector(recipe, cores=2)
    assert shared.threads == 2 and shared.inspect(frame).defects == inspector.inspect(frame).defects


@pytest.mark.parametrize("size", [(4056, 3040), (9000, 512), (1456, 1088), (97, 20001)])
def test_tiles_cover_every_pixel_and_overlap(size):
    tile = tiles.tile_size_for(size, cores=3)
    for axis, starts in enumerate(zip(*tiles.corners(size, tile), strict=True)):
        starts = np.unique(starts)
        assert starts[0] == 0 and starts[-1] + tile[axis] == size[axis]
        assert (tile[axis] - np.diff(starts) >= tiles.OVERLAP_PX - 8).all()


def test_planted_defects_on_real_cloth_get_one_true_box(data):
    results = [(box, verdict.defects) for _, box, verdict in trials(data / "aitex/01", 60)]
    assert sum(len(defects) == 1 and is_measured(defects[0], box) for box, defects in results) >= 57
