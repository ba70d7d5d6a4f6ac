"""Learns how to tell the material from the belt."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from msgspec.structs import replace

from edge.images import Array
from edge.inspection.material import MaterialFinder, MaterialSettings, boards, sides, to_grid
from edge.recipe.archive import Model
from export.trainers.frames import spread

MAX_FRAMES = 64
MIN_CONTRAST = 30
_LEAST_BELT_NOISE = 16.0
_LEAST_GAP = 0.06  # of the frame's length; a thinner band of belt is more likely a tear that was overlooked


def fit_material(images: Sequence[Array], pieces: bool | None = None) -> Model | None:
    """None unless the frames show plain belt beside material that has no belt-like pattern of its own.

    Unless the user says whether the material comes in `pieces`, it does if a frame shows the end of one.
    """
    grids = [to_grid(image) for image in spread(images, MAX_FRAMES)]
    for settings in _guesses(grids):
        material = MaterialFinder(Model.of(settings))
        views = [material.seen(grid) for grid in grids]
        if _shows_belt(settings, grids, views):
            widest = max(_gap_share(material, to_grid(image)) for image in images)
            noise = _belt_noise(material, grids, views)
            in_pieces = widest >= _LEAST_GAP if pieces is None else pieces
            settings = replace(settings, pieces=in_pieces, widest_gap=widest, belt_noise=noise)
            return Model.of(_with_edges(settings, views))
    return None


def _gap_share(material: MaterialFinder, grid: Array) -> float:
    """0 for an empty frame, which shows no end."""
    seen = material.seen(grid)
    inside = cv2.fillPoly(np.zeros_like(seen), outlines, (255,)) if (outlines := boards(seen)) else None
    return 0.0 if inside is None else float(np.mean(~inside.any(axis=1)))


def _belt_noise(material: MaterialFinder, grids: Sequence[Array], views: Sequence[Array]) -> float:
    """How far from its usual colour most of the belt stays, in nearly every frame."""
    distances = [
        np.percentile(material.distance_from_belt(grid, belt), 80)
        for grid, seen in zip(grids, views, strict=True)
        if (belt := cv2.dilate(seen, np.ones((7, 7), np.uint8)) == 0).mean() > 0.01
    ]
    return max(_LEAST_BELT_NOISE, 1.5 * float(np.percentile(distances or [0], 95)))


def _downwards(grid: Array, travel: str) -> Array:
    """(along, across, channel)."""
    return np.atleast_3d(grid).swapaxes(0, 1) if travel == "x" else np.atleast_3d(grid)


def _guesses(grids: Sequence[Array]) -> Iterator[MaterialSettings]:
    """For each side of the frame, the belt that would explain it."""
    for travel in ("y", "x"):
        profiles = np.array([np.median(_downwards(grid, travel)[::4], axis=0) for grid in grids])
        columns = profiles.shape[1]
        middles = np.median(profiles[:, columns // 3 : columns - columns // 3], axis=1)
        for side in (profiles[:, :2].mean(axis=1), profiles[:, -2:].mean(axis=1)):
            differs = np.abs(side - middles).max(axis=1) >= MIN_CONTRAST
            if differs.any():
                belt, material = np.median(side[differs], axis=0), np.median(middles[differs], axis=0)
                if np.abs(belt - material).max() >= MIN_CONTRAST:
                    yield MaterialSettings(travel, tuple(belt.tolist()), tuple(material.tolist()))


def _shows_belt(settings: MaterialSettings, grids: Sequence[Array], views: Sequence[Array]) -> bool:
    """Nearly all frames must show solid, square-cut boards, and a fair share a sharp step to plain belt."""
    solid, beside, occupied = 0, 0, 0
    for grid, seen in zip(grids, views, strict=True):
        outlines = boards(seen)
        if not outlines:
            continue
        occupied += 1
        inside = np.zeros_like(seen)
        cv2.fillPoly(inside, outlines, (255,))
        covers_middle = inside[:, inside.shape[1] // 2].any()
        square = sum(cv2.contourArea(outline) for outline in outlines) > 0.88 * sum(map(_box_area, outlines))
        if covers_middle and square and len(outlines) <= 2 and seen[inside > 0].mean() > 0.93 * 255:
            solid += 1
            beside += _has_edge(settings, _downwards(grid, settings.travel), inside)
    return occupied >= 0.6 * len(grids) and solid >= 0.85 * occupied and beside >= max(0.2 * occupied, 2)


def _box_area(outline: Array) -> float:
    return float(np.prod(cv2.minAreaRect(outline)[1]))


def _has_edge(settings: MaterialSettings, grid: Array, inside: Array) -> bool:
    """Shading fades, and a stripe of cloth is as busy as its neighbour; a belt does neither."""
    direction = np.subtract(settings.material, settings.belt)
    level = (grid - settings.belt) @ direction / (direction @ direction)
    near, far = np.ones((1, 3), np.uint8), np.ones((1, 7), np.uint8)
    outer = cv2.dilate(inside, far) > cv2.dilate(inside, near)
    inner = cv2.erode(inside, near) > cv2.erode(inside, far)
    if outer.any(axis=1).mean() < 0.8 or not inner.any():
        return False
    step = np.median(level[inner]) - np.median(level[outer])
    belt, material = (
        np.ptp(np.percentile(level[area], (15, 85)))
        for area in (cv2.dilate(inside, near) == 0, cv2.erode(inside, near) > 0)
    )
    # To leave most of the frame unjudged takes better proof: one broad stripe looks much like a narrow board.
    narrow = inside.any(axis=0).mean() < 0.55
    return bool(step > 0.5 and belt < 0.3 * step and (belt < 0.7 * material or not narrow))


def _with_edges(settings: MaterialSettings, views: Sequence[Array]) -> MaterialSettings:
    """Measures how rough, how crooked and how wide good boards are."""
    roughness, strays, widths, visible = [0.0], [0.0], [], []
    for seen in views:
        rows, columns = seen.shape
        for outline in boards(seen):
            if np.ptp(outline[:, 1]) < rows - 1:
                continue
            slope, left, right = sides(outline, columns)
            visible.append(float(np.ptp(outline[:, 0])))
            if left > 0 and right < columns - 1:
                widths.append(right - left)
            inside = cv2.fillConvexPoly(np.zeros_like(seen), outline, (255,))
            drift = slope * np.arange(rows)
            for flip, line in ((1, left + drift), (-1, columns - 1 - right - drift)):
                hull, edge = inside[:, ::flip].argmax(axis=1), (seen & inside)[:, ::flip].argmax(axis=1)
                roughness.append(np.percentile(edge - hull, 95))
                strays.append(np.percentile(hull - line, 95))
    # The caps keep a few faulty frames among the good from hiding such faults for ever.
    margin = int(min(np.percentile(roughness, 90) + 2, 5))
    settings = replace(settings, margin=margin, stray=margin + float(min(np.percentile(strays, 90) + 1, 5)))
    settings = replace(settings, least_seen=0.8 * min(visible, default=0.0))
    if len(widths) < 5:
        return settings
    least, usual, most = np.percentile(widths, (2, 50, 98)).tolist()
    return replace(settings, width=usual, narrowest=least - max(0.03 * usual, (most - least) / 2))
