"""Compares each frame with those before it: is the camera frozen, and does the picture move?"""

from typing import NamedTuple

import numpy as np

from edge.images import Array, to_grey

_BLOCKS = 48
_LEAST_CHANGE, _MOST_CHANGE = 6.0, 16.0  # grey levels
_CHANGED_SHARE, _DETAILED_SHARE = 0.02, 0.06


class Movement(NamedTuple):
    """As `CapturedFrame` describes them."""

    moved: bool = False
    still: bool = False
    jumped: bool = False


class FrameChanges:
    def __init__(self) -> None:
        self._previous: Array = np.empty(0)
        self._at_rest: Array | None = None

    def is_frozen(self, frame: Array) -> bool:
        """A live sensor has noise, so it never gives the same bytes twice, however still the frame."""
        previous, self._previous = self._previous, frame.copy()
        return np.array_equal(previous[::32], frame[::32]) and np.array_equal(previous, frame)

    def movement(self, frame: Array) -> Movement:
        """Against the last frame that moved, so that a slow creep adds up. Noise and flicker do not count."""
        sample = _sample(frame)
        if self._at_rest is None:
            self._at_rest = sample
            return Movement()
        # In this frame's grey levels: in those of a dark earlier one, nothing would ever seem to move again.
        change = sample - self._at_rest * ((sample.mean() + 1) / (self._at_rest.mean() + 1))
        a, b, c, d = change[::2, ::2], change[::2, 1::2], change[1::2, ::2], change[1::2, 1::2]
        # Noise moves a block's chequer pattern as much as its mean. A picture, being blurred, moves mostly the mean.
        least = min(max(3.5 * float((a - b - c + d).std()) / 4, _LEAST_CHANGE), _MOST_CHANGE)
        blocks = (sample[::2, ::2] + sample[::2, 1::2] + sample[1::2, ::2] + sample[1::2, 1::2]) / 4
        # What a shift by one block would have changed, along whichever axis shows it less.
        shifts = [np.abs(np.diff(blocks, axis=axis)) for axis in (0, 1)]
        has_detail = all((shift > least).mean() > _DETAILED_SHARE for shift in shifts)
        change = np.abs(a + b + c + d) / 4
        if (change > least).mean() <= _CHANGED_SHARE:
            return Movement(still=has_detail)
        self._at_rest = sample
        return Movement(True, False, has_detail and bool(change.mean() > 0.8 * min(map(np.mean, shifts))))


def _sample(frame: Array) -> Array:
    """An even grid of 2x2 blocks, side by side."""
    steps = np.arange(2 * _BLOCKS)
    rows, columns = (steps // 2 * side // _BLOCKS + steps % 2 for side in frame.shape[:2])
    return to_grey(frame.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")).astype(np.float32)
