"""Teaches the detectors that compare learned features with a memory of good patches."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise, starmap

import cv2
import numpy as np

from edge.images import Array
from edge.inspection.detectors.features import BACKBONE, MEMORY, Backbone, FeaturesDetector, FeaturesSettings, Window
from edge.inspection.prepare import PreparedFrame
from edge.progress import track_map
from edge.recipe.archive import Model
from export.data.part_outline import part_outline
from export.data.synthetic_defects import paint
from export.data.training_set import Example, TrainingSet
from export.onnx.backbones import PretrainedNetwork, backbone_graph, credit
from export.trainers.frames import no_material, spread
from export.trainers.memory import Memory, Tuning, fit_memory, memory_graph
from export.trainers.memory_head import fit_head
from export.trainers.method import Method, Subject

_MOST_GOOD, _MOST_FAULTY = 80, 120
_MARGIN = 0.15  # around a part, as a share of its size
_WORTH_CROPPING = 0.7  # of the frame's area
_MOST_ZOOM = 2.0
_MOST_CACHED = 400
_PAINTED_FRAMES, _PAINTED_MARKS = 6, ("spot", "scratch", "stain", "tear", "spot", "scratch") * 2
_SPREAD, _SPREAD_WORTH = 0.045, 20  # it differs less between products than between draws of a few dozen frames
_TAIL = 0.95  # the memory that ships has seen more frames than those that were measured, and is less often surprised


@dataclass(frozen=True)
class FeatureTrainer:
    """One size of detector: networks that describe up to `patches` patches of a frame, each with its own memory."""

    patches: int
    banks: tuple[tuple[PretrainedNetwork, Tuning], ...]

    def method(self, looks_for: str, cost_ms: float, *, on_webs: float = 0.6, int8: bool = False) -> Method:
        """`on_webs` is the trust in it there. A web's defects are mostly finer than a patch."""
        trust: dict[Subject, float] = {"web": on_webs, "boards": on_webs}
        return Method(
            self.train,
            0.3,
            looks_for,
            sees_wrong_product=True,
            usual_spread=_SPREAD,
            usual_worth=_SPREAD_WORTH,
            least_spread=_SPREAD,
            tail=_TAIL,
            trust=trust,
            cost_ms=cost_ms,
            int8=int8,
            load=self.load,
        )

    def train(self, training_set: TrainingSet) -> Model:
        backbone, frames = self._backbone(training_set), spread(training_set.good, _MOST_GOOD)
        settings = backbone.settings
        judged = [_cover(frame.valid, settings) > 0.5 for frame in frames]
        if np.sum(judged) < 16:
            raise no_material("learned features")
        good = list(track_map(backbone, frames, "Describing good frames"))
        faulty = spread([each for each in training_set.faulty if each.kind not in training_set.accept], _MOST_FAULTY)
        seen = [(each.prepared, marked) for each in faulty if (marked := _marked(each, settings)).any()]
        defective = list(track_map(backbone, [prepared for prepared, _ in seen], "Describing faulty frames"))

        def fit(bank: tuple[Tuning, slice]) -> Memory:
            tuning, own = bank
            sound, unsound = ([patches[:, own] for patches in each] for each in (good, defective))
            memory = fit_memory(sound, judged, backbone.changes[..., own], settings.grid, tuning)
            marks = np.array([marked for _, marked in seen])
            return replace(memory, head=fit_head(memory, sound, unsound, marks)) if seen else memory

        stretches = starmap(slice, pairwise(accumulate((network.features for network, _ in self.banks), initial=0)))
        banks = [(tuning, own) for (_, tuning), own in zip(self.banks, stretches, strict=True)]
        memories = list(track_map(fit, banks, "Choosing patches to remember"))
        return Model.of(settings, {BACKBONE: backbone.content, MEMORY: memory_graph(memories)})

    def load(self, model: Model, training_set: TrainingSet) -> FeaturesDetector:
        return FeaturesDetector(model, self._backbone(training_set))

    def _backbone(self, training_set: TrainingSet) -> "_CachedBackbone":
        if self not in training_set.cache:
            networks, window = [network for network, _ in self.banks], _window(training_set)
            patch_px = max(network.patch_px for network in networks)
            per_pixel = min(math.sqrt(self.patches / math.prod(window.size)), _MOST_ZOOM / patch_px)
            short = max(round(min(window.size) * per_pixel), 3)
            long = max(min(round(max(window.size) * per_pixel), self.patches // short), 3)
            grid = (long, short) if window.size[0] > window.size[1] else (short, long)
            settings = FeaturesSettings(window, grid, patch_px, credit(networks))
            content = backbone_graph(networks, grid, patch_px, training_set.models)
            training_set.cache[self] = _CachedBackbone(settings, content, spread(training_set.good, _PAINTED_FRAMES))
        backbone: _CachedBackbone = training_set.cache[self]
        return backbone


class _CachedBackbone(Backbone):
    """Teaching looks at each frame many times, and the network is by far the slowest part.

    `changes` says what marks, painted on the frames `to_paint`, do to each patch.
    """

    def __init__(self, settings: FeaturesSettings, content: bytes, to_paint: Sequence[PreparedFrame]) -> None:
        super().__init__(settings, content)
        self.settings, self.content = settings, content
        self._described: dict[bytes, Array] = {}
        views = [self.view_of(to_paint[seed % len(to_paint)]) for seed in range(_PAINTED_FRAMES)]
        self.changes = np.array(list(track_map(self._change, list(enumerate(views)), "Describing painted marks")))

    def _change(self, seeded: tuple[int, Array]) -> Array:
        seed, view = seeded
        painted, random = PreparedFrame(view, None, np.eye(2, 3)), np.random.default_rng(2 * seed)
        for kind in _PAINTED_MARKS:
            painted = paint(painted, kind, random.uniform(0.25, 0.7), random).prepared
        return np.asarray(self.describe(painted.image) - self.describe(view))

    def describe(self, view: Array) -> Array:
        key = hashlib.sha256(view.data).digest()
        patches = self._described[key] if key in self._described else super().describe(view)
        if len(self._described) < _MOST_CACHED:
            self._described[key] = patches
        return patches


def _marked(example: Example, settings: FeaturesSettings) -> Array:
    """The patches in which the defect may lie."""
    if example.mask is None:
        return _cover(example.prepared.valid, settings) > 0.5
    return _cover(example.mask, settings) > 0


def _cover(mask: Array | None, settings: FeaturesSettings) -> Array:
    """The share of each patch that a mask of the frame covers."""
    grid = settings.grid
    if mask is None:
        return np.ones(math.prod(grid))
    fine = (8 * grid[0], 8 * grid[1])
    step = math.ceil(settings.window.size[0] / fine[0])
    thick = cv2.dilate(mask, np.ones((step, step), np.uint8))  # so that sampling cannot miss a hairline
    seen = cv2.warpAffine(thick, settings.window.matrix(fine), fine, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    return cv2.resize(seen / np.float32(255), grid, interpolation=cv2.INTER_AREA).ravel()


def _window(training_set: TrainingSet) -> Window:
    """The network's few patches are spent on the part. The other detectors judge the belt around it."""
    width, height = training_set.good[0].size
    if training_set.registered:
        centre, size, degrees = cv2.minAreaRect(part_outline(spread(training_set.good, 24)))
        margin = max(_MARGIN * math.sqrt(math.prod(size)), 16)
        if (size[0] + margin) * (size[1] + margin) < _WORTH_CROPPING * width * height:
            across, down = size[::-1] if round(degrees / 90) % 2 else size
            return Window((centre[0], centre[1]), (across + margin, down + margin), math.remainder(degrees, 90))
    return Window((width / 2, height / 2), (width, height))
