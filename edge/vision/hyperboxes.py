"""The fuzzy min-max network of FMMIS: seeds in, one box around each defect out (Ruz, Estevez and Perez 2005)."""

import math
from collections.abc import Iterable

import cv2

from edge.images import Array
from edge.recipe.manifest import Record

Box = list[int]  # left, top, right and bottom, the last two just outside
Colour = tuple[float, float, float]


class Growth(Record, frozen=True):
    """Membership falls to 0 at `reach` pixels from a box, and likeness at a colour difference of `tolerance`.

    A side moves out while the next strip has `share` of the defect's contrast. Boxes within `gap` pixels may merge.
    The rectangle that is drawn lies `margin` pixels outside the box.
    """

    reach: float = 6.0
    tolerance: float = 0.5
    share: float = 0.4
    gap: int = 2
    margin: float = 0.0


class Surface:
    """A float32 picture of three-channel contrast against clear surface, with the mean of any box at constant cost."""

    def __init__(self, contrast: Array, darkness: Array) -> None:
        self.height, self.width = darkness.shape
        # Memory views give plain floats, several times faster than indexing an array.
        self._colours = cv2.integral(contrast).ravel().data
        self._darkness = cv2.integral(darkness).ravel().data

    def colour(self, left: int, top: int, right: int, bottom: int) -> Colour:
        sums, row, area = self._colours, self.width + 1, (right - left) * (bottom - top)
        a, b, c, d = (
            3 * (top * row + left),
            3 * (top * row + right),
            3 * (bottom * row + left),
            3 * (bottom * row + right),
        )
        return (
            (sums[a] - sums[b] - sums[c] + sums[d]) / area,
            (sums[a + 1] - sums[b + 1] - sums[c + 1] + sums[d + 1]) / area,
            (sums[a + 2] - sums[b + 2] - sums[c + 2] + sums[d + 2]) / area,
        )

    def darkness(self, left: int, top: int, right: int, bottom: int) -> float:
        """0 for a box that leaves the picture."""
        if left < 0 or top < 0 or right > self.width or bottom > self.height:
            return 0.0
        sums, above, below = self._darkness, top * (self.width + 1), bottom * (self.width + 1)
        total: float = sums[above + left] - sums[above + right] - sums[below + left] + sums[below + right]
        return total / ((right - left) * (bottom - top))


def segment(seeds: Iterable[tuple[int, int]], surface: Surface, growth: Growth) -> list[Box]:
    """Seeds are (column, row), strongest first; so are the boxes."""
    boxes: list[Box] = []
    for x, y in seeds:
        grown = _expand(boxes, x, y, surface, growth)
        if grown is None:
            boxes.append([x, y, x + 1, y + 1])
            continue
        for other in boxes:
            if other is not grown and _apart(grown, other) < 0:
                contract(grown, other)
    merged: list[Box] = []
    for box in boxes:
        if not any(a <= box[0] and b <= box[1] and box[2] <= c and box[3] <= d for a, b, c, d in merged):
            _merge(merged, fine_tune(box, surface, growth.share), surface, growth)
    return merged


def likeness(first: Colour, second: Colour, tolerance: float) -> float:
    """A Z-function of the distance between two colours, as a share of the stronger one's contrast."""
    apart = math.dist(first, second) / (tolerance * max(math.hypot(*first), math.hypot(*second)) + 1e-9)
    return 1 - 2 * apart**2 if apart < 0.5 else 2 * max(1 - apart, 0) ** 2


def _expand(boxes: list[Box], x: int, y: int, surface: Surface, growth: Growth) -> Box | None:
    """Of the boxes that keep their colour on taking the seed in, grows the one in which its membership is highest."""
    reach = growth.reach
    near = [box for box in boxes if box[0] - reach < x < box[2] - 1 + reach and box[1] - reach < y < box[3] - 1 + reach]
    for box in sorted(near, key=lambda box: _apart(box, [x, y, x + 1, y + 1])):
        wider = _around(box, [x, y, x + 1, y + 1])
        if likeness(surface.colour(*box), surface.colour(*wider), growth.tolerance) >= 0.5:
            box[:] = wider
            return box
    return None


def contract(first: Box, second: Box) -> None:
    """Parts two overlapping boxes along the axis where that costs least. A box inside another is left to merging."""
    cuts = [
        (low[axis + 2] - high[axis], axis, low, high)
        for axis in (0, 1)
        for low, high in ((first, second), (second, first))
        if low[axis] < high[axis] and low[axis + 2] < high[axis + 2]
    ]
    if cuts:
        _, axis, low, high = min(cuts)
        low[axis + 2] = high[axis] = (low[axis + 2] + high[axis]) // 2


def fine_tune(box: Box, surface: Surface, share: float) -> Box:
    """Pushes each side out while the next strip matches the defect."""
    left, top, right, bottom = box
    darkness = surface.darkness
    least = share * darkness(*box)
    if not least:
        return box
    most = 1.5 / share  # a much stronger strip belongs to another defect
    # For speed, strips thicken as the box grows. Their far edge must then match too, and single lines finish the job.
    for thickening in (0.25, 0):
        before = None
        while before != (left, top, right, bottom):
            before = (left, top, right, bottom)
            across, down = 1 + int((right - left) * thickening), 1 + int((bottom - top) * thickening)
            x, y = left - across, top - down
            if 1 < darkness(x, top, left, bottom) / least < most and darkness(x, top, x + 1, bottom) / least > 1:
                left = x
            if 1 < darkness(left, y, right, top) / least < most and darkness(left, y, right, y + 1) / least > 1:
                top = y
            x, y = right + across, bottom + down
            if 1 < darkness(right, top, x, bottom) / least < most and darkness(x - 1, top, x, bottom) / least > 1:
                right = x
            if 1 < darkness(left, bottom, right, y) / least < most and darkness(left, y - 1, right, y) / least > 1:
                bottom = y
    return [left, top, right, bottom]


def _merge(boxes: list[Box], new: Box, surface: Surface, growth: Growth) -> None:
    """Adds a box, or joins it to a close one of like colour."""
    gap, (left, top, right, bottom) = growth.gap, new
    for box in boxes:
        if box[0] - gap <= right and left <= box[2] + gap and box[1] - gap <= bottom and top <= box[3] + gap:
            both = _around(box, new)
            if likeness(surface.colour(*box), surface.colour(*both), growth.tolerance) >= 0.5:
                box[:] = both
                return
    boxes.append(new)


def _apart(first: Box, second: Box) -> int:
    """The gap between two boxes along the axis where it is widest; below 0 if they overlap."""
    return max(first[0] - second[2], second[0] - first[2], first[1] - second[3], second[1] - first[3])


def _around(first: Box, second: Box) -> Box:
    return [min(first[0], second[0]), min(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3])]
