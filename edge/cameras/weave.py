"""A generated plain-weave web, endless and seeded, as a camera above it would see it.

Web coordinates are pixels: x across the web, y along it. The costly drawing is done once, as a loop of warp,
a bank of weft picks and a loop of distortion. Their lengths differ, so they keep meeting in new ways.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.cameras.flaws import KINDS, PICK_PX, PlantedFlaw, draw_flaw, outline
from edge.images import Array

_END_PX = 6.6  # from one warp yarn to the next
_WARP_LOOP_PX, _DRIFT_LOOP_PX = 2 * 131 * PICK_PX, 1201
_BANK_PICKS, _ORDER_PICKS = 192, 10_007
_DRIFT_PX = 3
_GAP_LEVEL, _NOISE_LEVELS = 46, 2.0


class Weave:
    """Every seed is another roll of the same cloth under the same lamp.

    With `flaw_every_px`, each stretch of that length holds one flaw; the kinds take turns.
    """

    def __init__(self, size: tuple[int, int] = (640, 480), seed: int = 0, flaw_every_px: int | None = None) -> None:
        self.size, self._seed, self._flaw_every_px = size, seed, flaw_every_px
        width, height = size
        # Rolls share their yarn. With a loop of its own, a roll would show its one worst slub over and over.
        random, roll = np.random.default_rng(0), np.random.default_rng([seed])
        across = np.cumsum(1 + 0.04 * _noise(random, (1, width), (1, 12))[0]) / _END_PX
        self._warp = _yarns(random, across, np.arange(0.5, _WARP_LOOP_PX) / PICK_PX, 205).T.copy()
        self._weft = _yarns(random, np.arange(0.5, _BANK_PICKS * PICK_PX) / PICK_PX, across + 1, 190)
        self._order = 2 * roll.integers(_BANK_PICKS // 2, size=_ORDER_PICKS)
        self._start = 2 * PICK_PX * int(roll.integers(10**6))
        sideways, onward = (_drift(random, width) for _ in range(2))
        columns = np.arange(width, dtype=np.float32)
        sideways *= np.minimum(np.minimum(columns, columns[::-1]) / 48, 1)  # there is no cloth beyond the edges
        self._columns, self._rows = sideways + columns, onward + _DRIFT_PX
        x, y = np.linspace(-1.15, 0.85, width), np.linspace(-0.9, 1.1, height)[:, None]
        self._light = (255 * (1 - 0.13 * x**2 - 0.07 * y**2)).astype(np.uint8)
        self._grain = (_NOISE_LEVELS * random.standard_normal(2 * width * height, np.float32)).round().astype(np.int8)

    def flaws(self, start: int, end: int) -> list[PlantedFlaw]:
        """The planted flaws that reach into the stretch from y = `start` to `end`."""
        every = self._flaw_every_px
        if not every:
            return []
        planted = (self._planted(number, every) for number in range(start // every - 1, end // every + 1))
        return [flaw for flaw in planted if flaw.y < end and flaw.y + flaw.height > start]

    def frame(self, y: int, flaws: Sequence[PlantedFlaw] | None = None, exposure: int = 0) -> Array:
        """The grey frame whose top row is the web's row `y`.

        `flaws` stands in for the planted ones. Each `exposure` of one place has its own sensor noise.
        """
        width, height = self.size
        top = y - _DRIFT_PX
        rows = self._start + np.arange(top, y + height + _DRIFT_PX)
        picks = rows // PICK_PX
        warp = self._warp[rows % _WARP_LOOP_PX]
        weft = self._weft[(self._order[picks % _ORDER_PICKS] + picks % 2) * PICK_PX + rows % PICK_PX]
        cloth = cv2.max(warp, weft)
        for flaw in self.flaws(top, top + len(rows)) if flaws is None else flaws:
            draw_flaw(flaw, cloth, warp, top)
        lit = cv2.multiply(cv2.GaussianBlur(self._drifted(cloth, y), (3, 3), 0.6), self._light, scale=1 / 255)
        start = hash((self._seed, y, exposure)) % lit.size
        return cv2.add(lit, self._grain[start : start + lit.size].reshape(height, width), dtype=cv2.CV_8U)

    def mask(self, y: int, flaws: Sequence[PlantedFlaw] | None = None) -> Array:
        """255 where `frame` shows a flaw."""
        width, height = self.size
        mask = np.zeros((height + 2 * _DRIFT_PX, width), np.uint8)
        for flaw in self.flaws(y, y + height) if flaws is None else flaws:
            window, cover = outline(flaw, mask, y - _DRIFT_PX)
            mask[window][cover > 0.3] = 255
        return cv2.threshold(self._drifted(mask, y), 127, 255, cv2.THRESH_BINARY)[1]

    def _planted(self, number: int, every: int) -> PlantedFlaw:
        random = np.random.default_rng([self._seed, number % 2**32])
        return PlantedFlaw.within(
            KINDS[number % len(KINDS)], random, self.size[0], number * every, (number + 1) * every
        )

    def _drifted(self, cloth: Array, y: int) -> Array:
        """Yarns are never quite straight."""
        down = np.arange(self.size[1])
        loop = (self._start + y + down) % _DRIFT_LOOP_PX
        rows = self._rows[loop]
        rows += down.astype(np.float32)[:, None]
        return cv2.remap(cloth, self._columns[loop], rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def _yarns(random: np.random.Generator, across: Array, along: Array, level: float) -> Array:
    """Side by side and running rightwards. `across` counts these yarns, `along` the ones that they cross."""
    yarn = across.astype(int)
    each = (yarn[-1] + 1, len(along))
    slubs = np.clip(_noise(random, each, (1, 28)) - 1.7, 0, 1)
    radius = 0.42 + 0.025 * _noise(random, each, (1, 40)) + 0.14 * slubs
    shade = 1 + 0.03 * _noise(random, each, (1, 90)) + 0.07 * slubs
    off_centre = (across % 1 - 0.5).astype(np.float32)[:, None] - 0.03 * _noise(random, each, (1, 16))[yarn]
    roundness = np.sqrt(np.maximum(1 - (off_centre / radius[yarn]) ** 2, 0))
    over = np.outer(1 - 2 * (yarn % 2), np.sin(np.pi * along)).astype(np.float32)
    fibres = 1 + 0.045 * _noise(random, roundness.shape, (1, 3))
    height = roundness * (0.7 + 0.3 * over) * shade[yarn] * fibres
    levels: Array = cv2.convertScaleAbs(height, alpha=level - _GAP_LEVEL, beta=_GAP_LEVEL)
    return levels


def _drift(random: np.random.Generator, width: int) -> Array:
    broad, fine = (_noise(random, (_DRIFT_LOOP_PX, width), (cell, cell)) for cell in (150, 24))
    drift: Array = np.clip(broad + 0.25 * fine, -_DRIFT_PX, _DRIFT_PX)
    return drift


def _noise(random: np.random.Generator, shape: tuple[int, int], cell: tuple[int, int]) -> Array:
    """Smooth, of about unit spread, and seamless from each edge to the opposite one."""
    knots = random.standard_normal([-(-side // step) for side, step in zip(shape, cell, strict=True)], np.float32)
    steps = np.diag([knots.shape[1] / shape[1], knots.shape[0] / shape[0], 0])[:2]
    return cv2.warpAffine(
        knots, steps, shape[::-1], flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_WRAP
    )
