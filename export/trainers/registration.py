"""Learns a part's template and its range of poses, or finds that the frames show a web."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import msgspec
import numpy as np

from edge.images import Array, size_of
from edge.inspection.prepare import PreparedFrame
from edge.inspection.registration import TEMPLATE, RegistrationSettings, contrast_of, pull_back
from edge.inspection.surround import judge_surround
from edge.recipe.archive import Model
from edge.vision.pose import ANY_ANGLE, Locator, Pose, details, radius_of, search_angles, shrink, slopes
from export.trainers.layout import agreements, shows_one_object

MAX_FRAMES = 120
TEMPLATE_PIXELS = 200**2
MIN_RADIUS_PX = 12
SLIGHT_TURN = math.radians(24)
_TRIAL_FRAMES = 16
_LEAST_FIT = 0.5


@dataclass(frozen=True)
class _Fit:
    """Grey frames located against one template."""

    greys: Sequence[Array]
    template: Array
    turn: float

    @cached_property
    def pivot(self) -> tuple[float, float]:
        return _pivot(details(self.template)[0])

    @cached_property
    def poses(self) -> list[Pose]:
        locate = Locator(self.template, self.pivot, math.inf, self.turn)
        return [locate(details(grey)) for grey in self.greys]

    @cached_property
    def matches(self) -> Array:
        return np.array([pose.match for pose in self.poses])

    @cached_property
    def usual(self) -> list[int]:
        """The frames that are not odd ones out."""
        typical = np.median(self.matches)
        return np.flatnonzero(self.matches >= typical - 0.3 * abs(typical)).tolist()

    def misfits(self, share: float) -> Array:
        """How unlike the others each aligned frame is, in a disc that a `share` of 1 makes as large as the part."""
        radius = 2 * radius_of(details(self.template)[1], (self.pivot[0] / 2, self.pivot[1] / 2))
        y, x = np.indices(self.template.shape)
        disc = np.hypot(x - self.pivot[0], y - self.pivot[1]) <= share * radius
        aligned = [pull_back(grey, pose.matrix(self.pivot)) for grey, pose in zip(self.greys, self.poses, strict=True)]
        return 1 - agreements([details(grey)[0][disc] for grey in aligned])

    def mean(self) -> Array:
        """The usual frames averaged, in their median pose."""
        x, y, angle, _ = np.median([self.poses[index] for index in self.usual], axis=0)
        # Angles from all round the circle have no middle, and the template's own is known to fit in the frame.
        middle = Pose(x, y, angle if self.turn < ANY_ANGLE else 0).matrix(self.pivot)
        from_middle = np.vstack([cv2.invertAffineTransform(middle), (0, 0, 1)])
        moved = [pull_back(self.greys[i], self.poses[i].matrix(self.pivot) @ from_middle) for i in self.usual]
        mean: Array = np.mean(moved, axis=0).round().astype(np.uint8)
        return mean


def fit_registration(images: Sequence[Array], *, force: bool = False, judges_misfits: bool = False) -> Model | None:
    """A model for images of this size; None when they share no layout, as on a web, unless `force` is set."""
    halvings = max(math.ceil(math.log(math.prod(size_of(images[0])) / TEMPLATE_PIXELS, 4)), 0)
    fit = _fit(_greys(images, halvings, _TRIAL_FRAMES))
    usual = [fit.greys[index] for index in fit.usual], [fit.poses[index].matrix(fit.pivot) for index in fit.usual]
    is_part = len(fit.usual) > 0.65 * len(fit.greys) and shows_one_object(*usual)
    if not is_part and not force:
        return None
    for _ in range(min(halvings, 2)):  # a small part in a large frame needs a finer template
        if radius_of(details(fit.template)[0], fit.pivot) < MIN_RADIUS_PX:
            halvings -= 1
            fit = _fit(_greys(images, halvings, _TRIAL_FRAMES))
    fit = _Fit(_greys(images, halvings, MAX_FRAMES), fit.template, fit.turn)
    fit = _Fit(fit.greys, fit.mean(), fit.turn)
    settings = msgspec.structs.replace(_settings(fit, halvings, images[0]), judges_misfits=judges_misfits)
    # A template that fits few frames well would move them at random, and make them less alike than they were.
    is_loose = np.quantile(fit.matches, 0.25) < _LEAST_FIT
    if (is_loose and (judges_misfits or not is_part)) or not settings.contrast:
        settings = msgspec.structs.replace(settings, reach=0, cost_ms=0)
    return Model.of(settings, {TEMPLATE: cv2.imencode(".png", fit.template)[1].tobytes()})


def with_surround(model: Model, good: Sequence[PreparedFrame]) -> Model:
    """Allows for what good frames show outside the taught view, such as a rail beside the belt."""
    settings = model.read(RegistrationSettings)
    seen = max(judge_surround(prepared).peak for prepared in good)
    return Model.of(msgspec.structs.replace(settings, surround=max(settings.surround, 1.5 * seen)), model.files)


def _greys(images: Sequence[Array], halvings: int, most: int) -> list[Array]:
    chosen = np.linspace(0, len(images) - 1, min(most, len(images))).round().astype(int)
    return [shrink(images[index], halvings) for index in chosen]


def _fit(greys: list[Array]) -> _Fit:
    """With the least freedom to turn that explains the frames."""
    seeds = greys[:: max(len(greys) // 3, 1)][:3]  # any one of them may be the odd frame
    seeded = max((_Fit(greys, seed, ANY_ANGLE) for seed in seeds), key=lambda fit: float(np.median(fit.matches)))
    free = _Fit(greys, seeded.mean(), ANY_ANGLE)
    slight, still = (_Fit(greys, _Fit(greys, seeded.template, turn).mean(), turn) for turn in (SLIGHT_TURN, 0))
    if _explains_more(free, slight):
        return free
    return still if _is_round(still.template) and not _explains_more(slight, still) else slight


def _explains_more(freer: _Fit, stiffer: _Fit) -> bool:
    """Whether turning further makes several frames much more alike, in their outline or in a print within it."""
    gains = [stiffer.misfits(share) > 1.6 * freer.misfits(share) + 0.005 for share in (0.7, 1.3)]
    return bool(np.any(gains, axis=0)[freer.usual].sum() >= min(2, len(freer.usual) / 5))


def _pivot(detail: Array) -> tuple[float, float]:
    """The point about which a turn changes the picture least: the centre of a round part."""
    along_x, along_y, turning = slopes(detail, (0, 0)).reshape(3, -1)
    weights = (along_x**2 + along_y**2 + 1e-9).reshape(detail.shape)
    centroid = np.array([np.average(axis, weights=weights) for axis in np.indices(detail.shape)[::-1]])
    terms = np.stack([along_y, -along_x])
    pull = 1e-3 * weights.sum()  # settles the direction that stripes leave open
    x, y = np.linalg.solve(terms @ terms.T + pull * np.eye(2), terms @ turning + pull * centroid)
    return float(np.clip(x, 0, detail.shape[1] - 1)), float(np.clip(y, 0, detail.shape[0] - 1))


def _is_round(template: Array) -> bool:
    detail = details(template)[1]
    pivot = _pivot(detail)
    along_x, along_y, turning = np.square(slopes(detail, pivot)).sum(axis=(1, 2))
    return bool(turning < 0.035 * (along_x + along_y) * radius_of(detail, pivot) ** 2)


def _settings(fit: _Fit, halvings: int, image: Array) -> RegistrationSettings:
    poses = [fit.poses[index] for index in fit.usual]
    reach = 2 * max(math.dist(pose[:2], fit.pivot) for pose in poses) + 0.15 * math.sqrt(fit.template.size)
    turn = 2 * max(abs(pose.angle) for pose in poses) + math.radians(15) if fit.turn else 0
    turn = ANY_ANGLE if turn > ANY_ANGLE / 2 else turn
    # Low enough for a part that has lost half of itself, and for the less regular good ones.
    least_match = float(min(0.45 * np.median(fit.matches), 0.6 * np.quantile(fit.matches, 0.1, method="higher")))
    contrast = float(np.median([contrast_of(details(fit.greys[index])) for index in fit.usual]))
    cost_ms = 0.1 + 8e-7 * image.size + len(search_angles(turn)) * (0.006 + 7e-7 * fit.template.size)
    return RegistrationSettings(halvings, fit.pivot, reach, turn, least_match, contrast, round(cost_ms, 2))
