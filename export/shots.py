"""Reads the teaching frames, and keeps of each only what the detectors will see."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.errors import PickglassError
from edge.images import Array, is_near_size, read_frame, size_of
from edge.manifest import Box, View
from edge.picture import brightness
from edge.progress import track
from edge.scene import Preparation
from export.costs import working_size
from export.dataset import Dataset, Sample
from export.options import Options
from export.trainers.frames import spread

_MEMORY_BYTES = 300 * 2**20  # for the good frames, and again for the faulty ones


@dataclass(frozen=True)
class Shot:
    """`image` is the region at working size."""

    sample: Sample
    image: Array
    brightness: float


def choose_view(data: Dataset, detectors: Sequence[str], options: Options) -> View:
    looks = [_look(read_frame(sample.path)) for sample in spread(data.good or data.faulty, 7)]
    (width, height), _ = Counter(size for size, _ in looks).most_common(1)[0]
    region = options.region or Box(0, 0, width, height)
    if region.x + region.width > width or region.y + region.height > height:
        raise PickglassError(
            f"the region reaches outside the {width}x{height} frames; give X,Y,WIDTH,HEIGHT within them"
        )
    working = working_size(region.width, region.height, detectors, options)
    return View((width, height), any(colour for _, colour in looks), region, working, options.ignore)


def read_shots(data: Dataset, view: View) -> list[Shot]:
    """Good frames first. Of more frames than memory holds, an even choice."""
    most = _MEMORY_BYTES // (view.working_size[0] * view.working_size[1] * (3 if view.colour else 1))
    crop = Preparation(view).crop
    shots = []
    for sample in track([*spread(data.good, most), *_mix_kinds(spread(data.faulty, most))], "Reading frames"):
        frame = read_frame(sample.path)
        if not is_near_size(size_of(frame), view.size):
            raise PickglassError(
                f"{sample.path} is {frame.shape[1]}x{frame.shape[0]}, but the other frames are "
                f"{view.size[0]}x{view.size[1]}; remove it or save it at that size"
            )
        shots.append(Shot(sample, crop(frame).copy(), brightness(frame)))
    return shots


def _look(frame: Array) -> tuple[tuple[int, int], bool]:
    """The size, and whether there is colour: grey is often stored in three channels."""
    return size_of(frame), frame.ndim == 3 and bool(np.ptp(frame[::3, ::3], axis=2).max() > 3)


def _mix_kinds(faulty: Sequence[Sample]) -> list[Sample]:
    """Each kind in its own order, dealt out evenly, so that any run of the list holds a run of every kind."""
    totals = Counter(sample.kind for sample in faulty)
    seen: Counter[str | None] = Counter()
    places = {}
    for sample in faulty:
        places[sample] = (seen[sample.kind] + 0.5) / totals[sample.kind]
        seen[sample.kind] += 1
    return sorted(faulty, key=places.__getitem__)
