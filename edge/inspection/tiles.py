"""Cuts a large frame into overlapping tiles of one size, so that time and memory grow only in proportion."""

import math
from dataclasses import replace

import numpy as np

from edge.inspection.prepare import PreparedFrame

OVERLAP_PX = 96  # any defect up to this size lies whole in some tile
MOST_PIXELS = 920_000
_LEAST_SIDE = 4 * OVERLAP_PX
_ALIGNMENT = 8  # tiles start on the grids of the detectors and of the map

Size = tuple[int, int]


def tile_size_for(size: Size, cores: int = 1) -> Size:
    """The size at which `cores` finish a frame soonest."""

    def sides(length: int) -> list[int]:
        counts = range(1, max(length // (_LEAST_SIDE - OVERLAP_PX), 1) + 1)
        return [length - (length - OVERLAP_PX) * (count - 1) // count // _ALIGNMENT * _ALIGNMENT for count in counts]

    def work(tile: Size) -> int:
        return math.ceil(len(corners(size, tile)) / cores) * math.prod(tile)

    options = [(width, height) for width in sides(size[0]) for height in sides(size[1])]
    return min((tile for tile in options if math.prod(tile) <= MOST_PIXELS), key=work)


def corners(size: Size, tile_size: Size) -> list[tuple[int, int]]:
    """Each tile's top-left corner, row by row."""
    lefts, tops = (_starts(length, side) for length, side in zip(size, tile_size, strict=True))
    return [(left, top) for top in tops for left in lefts]


def longest_share(count: int, cores: int) -> float:
    """The share of a frame's tiles that falls to the busiest core."""
    return math.ceil(count / cores) / count


def _starts(length: int, side: int) -> list[int]:
    if side >= length:
        return [0]
    steps = math.ceil((length - side) / (side - OVERLAP_PX))
    return [(length - side) * step // steps // _ALIGNMENT * _ALIGNMENT for step in range(steps)] + [length - side]


def window(corner: tuple[int, int], tile_size: Size) -> tuple[slice, slice]:
    return slice(corner[1], corner[1] + tile_size[1]), slice(corner[0], corner[0] + tile_size[0])


def cut(prepared: PreparedFrame, tile_size: Size) -> list[PreparedFrame]:
    """The tiles share the frame's pixels. A frame of the tile's size is its own only tile."""
    if prepared.size == tile_size:
        return [prepared]
    tiles = []
    for number, corner in enumerate(corners(prepared.size, tile_size)):
        pixels = window(corner, tile_size)
        valid = None if prepared.valid is None or prepared.valid[pixels].all() else prepared.valid[pixels]
        to_frame = np.column_stack([prepared.to_frame[:, :2], prepared.to_frame @ (*corner, 1)])
        tile = PreparedFrame(prepared.image[pixels], valid, to_frame, filled=prepared.filled)
        across, down = map(_own, corner, tile_size, prepared.size)
        tiles.append(replace(tile, tile=number, frame_shade=prepared.shade, own=(down, across)))
    return tiles


def _own(start: int, side: int, length: int) -> slice:
    """A defect that a tile's edge cuts through looks different. So next to a seam, the neighbour's view counts."""
    margin = (OVERLAP_PX - _ALIGNMENT) // 2
    return slice(margin if start else 0, side - margin if start + side < length else side)
