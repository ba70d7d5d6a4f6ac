"""Reads the teaching frames, and keeps of each only what the detectors will see."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import cv2

from edge.errors import PickglassError
from edge.images import Array, decode_image, depth_of, is_near_size, read_frame, size_of, to_8_bits
from edge.inspection.image_quality import brightness
from edge.inspection.prepare import Preparation
from edge.progress import track_map
from edge.recipe.manifest import Box, View
from export.data.dataset import Dataset, Sample
from export.teaching.costs import working_size
from export.teaching.options import Options
from export.trainers.frames import spread

LEAST_SIDE_PX = 16
_MEMORY_BYTES = 300 * 2**20  # for the good frames, and again for the faulty ones


@dataclass(frozen=True)
class LoadedFrame:
    """`image` is the region at working size. `depth` is the number of bits that the file's pixels use."""

    sample: Sample
    image: Array
    brightness: float
    depth: int = 8


def choose_view(data: Dataset, detectors: Sequence[str], options: Options) -> View:
    looks = list(track_map(_look, spread(data.good or data.faulty, 7), "Looking at frames"))
    width, height = median_low(size for size, _ in looks)
    region = options.region or Box(0, 0, width, height)
    if region.x + region.width > width or region.y + region.height > height:
        raise PickglassError(
            f"the region reaches outside the {width}x{height} frames; give X,Y,WIDTH,HEIGHT within them"
        )
    if min(region.width, region.height) < LEAST_SIDE_PX:
        raise PickglassError(f"{region.width}x{region.height} pixels are too few; use larger frames or a larger region")
    working = working_size(region.width, region.height, detectors, options)
    return View((width, height), any(colour for _, colour in looks), region, working, options.ignore)


def load_frames(data: Dataset, view: View) -> list[LoadedFrame]:
    """Good frames first. Of more frames than memory holds, an even choice."""
    most = _MEMORY_BYTES // (view.working_size[0] * view.working_size[1] * (3 if view.colour else 1))
    prepare = Preparation(view)

    def read(sample: Sample) -> LoadedFrame:
        pixels = decode_image(sample.path)
        if not is_near_size(size_of(pixels), view.size):
            raise PickglassError(
                f"{sample.path} is {pixels.shape[1]}x{pixels.shape[0]}, but the other frames are "
                f"{view.size[0]}x{view.size[1]}; remove it or save it at that size"
            )
        frame = to_8_bits(pixels)
        return LoadedFrame(sample, prepare.crop(frame).copy(), brightness(frame), depth_of(pixels))

    samples = [*spread(data.good, most), *_mix_kinds(spread(data.faulty, most))]
    frames = list(track_map(read, samples, "Reading frames"))
    _check_depth(frames)
    return frames


def _look(sample: Sample) -> tuple[tuple[int, int], bool]:
    """The size, and whether there is colour: grey is often stored in three channels."""
    frame = read_frame(sample.path)
    planes = cv2.split(frame)
    return size_of(frame), any(
        cv2.norm(planes[index - 1], plane, cv2.NORM_INF) > 3 for index, plane in enumerate(planes)
    )


def _check_depth(frames: Sequence[LoadedFrame]) -> None:
    """A 16-bit file does not say how many of its bits are used. That shows only in its brightest pixel."""
    deep, shallow = ([loaded for loaded in frames if loaded.depth == depth] for depth in (16, 12))
    if deep and shallow:
        raise PickglassError(
            f"{shallow[0].sample.path} uses only 12 of its 16 bits, or is very dark, but {deep[0].sample.path} "
            "uses more; remove the odd frames, or save them all with 8 bits"
        )
    if len(shallow) == len(frames) and all(loaded.image.max() < 16 for loaded in frames):
        raise PickglassError("the 16-bit frames hold no value above 255; give more light, or save them with 8 bits")


def _mix_kinds(faulty: Sequence[Sample]) -> list[Sample]:
    """Each kind in its own order, dealt out evenly, so that any run of the list holds a run of every kind."""
    totals = Counter(sample.kind for sample in faulty)
    seen: Counter[str | None] = Counter()
    places = {}
    for sample in faulty:
        places[sample] = (seen[sample.kind] + 0.5) / totals[sample.kind]
        seen[sample.kind] += 1
    return sorted(faulty, key=places.__getitem__)
