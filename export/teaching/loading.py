"""Reads the teaching frames, and keeps of each only what the detectors will see."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import median_high, median_low

import cv2

from edge.errors import PickglassError
from edge.images import Array, decode_image, depth_of, is_near_size, size_of
from edge.inspection.image_quality import brightness
from edge.inspection.prepare import Preparation
from edge.progress import track_map
from edge.recipe.manifest import Box, View
from edge.sources import read_each, read_one
from edge.videos import even_choice, in_sequence, is_video, locate
from export.data.dataset import Dataset, Sample
from export.data.fingerprints import fingerprint
from export.teaching.ignored_areas import check_areas
from export.teaching.options import Options
from export.trainers.frames import spread

LEAST_SIDE_PX = 16
_LEAST_LOADED = 12
_MOST_OF_VIDEO = 120
_VIDEO_TINT = 5  # levels of colour that compression gives to a grey picture
_MEMORY_BYTES = 300 * 2**20  # for the good frames, and again for the faulty ones


@dataclass(frozen=True)
class LoadedFrame:
    """`image` is the region at working size."""

    sample: Sample
    image: Array
    brightness: float
    fingerprint: str = ""


def choose_view(data: Dataset, options: Options) -> View:
    """The whole region, at its own size."""
    files = list(dict.fromkeys(locate(sample.path)[0] for sample in data.good or data.faulty))
    looks = list(track_map(_look, spread(files, 7), "Looking at frames"))
    width, height = median_low(look.size for look in looks)
    region = options.region or Box(0, 0, width, height)
    if region.x + region.width > width or region.y + region.height > height:
        raise PickglassError(
            f"the region reaches outside the {width}x{height} frames", "give X,Y,WIDTH,HEIGHT within them"
        )
    if min(region.width, region.height) < LEAST_SIDE_PX:
        raise PickglassError(
            f"{region.width}x{region.height} pixels are too few", "use larger frames or a larger region"
        )
    check_areas(options.ignore, (width, height))
    if options.bits and (used := median_low(look.bits or 8 for look in looks)) > options.bits:
        raise PickglassError(
            f"--bits is {options.bits}, but the frames use {used} bits and would be white", f"give --bits {used}"
        )
    bits = options.bits or _bits(looks)
    colour = any(look.colour > 3 << (look.bits or 8) - 8 for look in looks)
    return View((width, height), colour, region, (region.width, region.height), options.ignore, bits=bits)


def load_frames(data: Dataset, view: View) -> list[LoadedFrame]:
    """Good frames first. Of more frames than memory holds, an even choice."""
    most = max(_MEMORY_BYTES // (math.prod(view.working_size) * (3 if view.colour else 1)), _LEAST_LOADED)
    prepare = Preparation(view)

    def load(sample: Sample, frame: Array) -> LoadedFrame:
        if not is_near_size(size_of(frame), view.size):
            raise PickglassError(
                f"{sample.path} is {frame.shape[1]}x{frame.shape[0]}, but the other frames are "
                f"{view.size[0]}x{view.size[1]}",
                "remove it or save it at that size",
            )
        return LoadedFrame(sample, prepare.crop(frame).copy(), brightness(frame), fingerprint(frame))

    good, faulty = _choice(data.good, most), _choice(data.faulty, most)
    samples = sorted([*good, *faulty], key=lambda sample: in_sequence(sample.path))
    frames = read_each([sample.path for sample in samples], view.bits, "Reading frames")
    loaded = {sample: load(sample, frame) for sample, frame in zip(samples, frames, strict=True)}
    return [loaded[sample] for sample in (*good, *_mix_kinds(faulty))]


def _choice(samples: Sequence[Sample], most: int) -> list[Sample]:
    """A video's frames are so many and so alike that a few of each kind teach as much as all."""
    chosen: list[Sample] = []
    for (file, _), run in groupby(samples, lambda sample: (locate(sample.path)[0], sample.kind)):
        frames = list(run)
        chosen += even_choice(frames, [frame.is_key for frame in frames], _MOST_OF_VIDEO) if is_video(file) else frames
    return even_choice(chosen, [sample.is_key for sample in chosen], most)


@dataclass(frozen=True)
class _FileTraits:
    """`colour` is the most that two channels differ: grey is often stored in three. `bits` is None in an 8-bit file."""

    size: tuple[int, int]
    colour: float
    bits: int | None


def _look(file: Path) -> _FileTraits:
    pixels = read_one(file) if is_video(file) else decode_image(file)
    planes = cv2.split(pixels)
    colour = max(cv2.norm(planes[index - 1], plane, cv2.NORM_INF) for index, plane in enumerate(planes))
    colour -= _VIDEO_TINT if is_video(file) else 0
    return _FileTraits(size_of(pixels), colour, depth_of(pixels) if pixels.itemsize > 1 else None)


def _bits(looks: Sequence[_FileTraits]) -> int:
    """A 16-bit file does not say how many of its bits are used. That shows only in how bright the frames get."""
    depths = [look.bits for look in looks if look.bits]
    if depths and max(depths) == 8:
        raise PickglassError("the 16-bit frames hold no value above 255", "give more light, or save them with 8 bits")
    # One bit more light than most frames have is variety. More is a stray frame, which must not darken the rest.
    return max((bits for bits in depths if bits <= max(median_high(depths), 10) + 2), default=8)


def _mix_kinds(faulty: Sequence[Sample]) -> list[Sample]:
    """Each kind in its own order, dealt out evenly, so that any run of the list holds a run of every kind."""
    totals = Counter(sample.kind for sample in faulty)
    seen: Counter[str | None] = Counter()
    places = {}
    for sample in faulty:
        places[sample] = (seen[sample.kind] + 0.5) / totals[sample.kind]
        seen[sample.kind] += 1
    return sorted(faulty, key=places.__getitem__)
