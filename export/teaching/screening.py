"""Finds the teaching frames that are not really good, or that add nothing."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.inspection.detectors.evidence import cells_in
from edge.inspection.prepare import PreparedFrame
from edge.recipe.manifest import View
from export.teaching import variety
from export.teaching.calibration import oddness
from export.teaching.cross_validation import Validation, fit, load, peaks_of
from export.teaching.loading import LoadedFrame
from export.teaching.options import Options
from export.teaching.prepared_data import LEAST_FRAMES, PreparedData, prepare_data
from export.trainers.frames import strongest_spot

_FOREIGN = 10.0  # no lot of the same product is this odd
_KEY_FRAME_ODD = 3.0  # a video's few key frames have another grain than the rest, and new ones must pass
_LEAST_DIFFERENT = 5
_ANOTHER_PRODUCT = "it seems to show another product"


def prepare_screened(frames: Sequence[LoadedFrame], view: View, options: Options) -> PreparedData:
    """Without repeats of one picture, and without strays of another product."""
    return replace(_screened(frames, view, options), fingerprints=tuple(sorted({each.fingerprint for each in frames})))


def _screened(frames: Sequence[LoadedFrame], view: View, options: Options) -> PreparedData:
    prepared_data = prepare_data(frames, view, options)
    if options.keep_all or not prepared_data.has_good_frames:
        return prepared_data
    paths = [loaded.sample.path for loaded in prepared_data.good]
    repeats = [paths[index] for index in variety.repeats([loaded.image for loaded in prepared_data.good])]
    different = len(paths) - len(repeats)
    if different < max(LEAST_FRAMES, min(len(paths) / _LEAST_DIFFERENT, _LEAST_DIFFERENT)):
        raise PickglassError(
            f"the {len(paths)} good frames are copies of {'one picture' if different == 1 else f'{different} pictures'}"
            ", as when a part or the line stands still, so every other good product would be rejected",
            "capture different parts, or run the line. If they really differ, give --keep-all",
        )
    distinct = prepared_data.without(repeats)
    if len(repeats) > different:
        _check_compression(prepared_data.good)
    good = distinct.training_set
    strays = [distinct.good[index].sample.path for index in variety.strays(good.good, good.registered, variety.FAR)]
    if strays:  # they have had a say in the part's template or the belt's colour
        dropped = {*strays, *repeats}
        distinct = prepare_data([loaded for loaded in frames if loaded.sample.path not in dropped], view, options)
    return replace(distinct, left_out=distinct.left_out | dict.fromkeys(strays, _ANOTHER_PRODUCT), repeats=len(repeats))


def _check_compression(good: Sequence[LoadedFrame]) -> None:
    """An encoder holds a plain picture still from one key frame to the next, so only those show how it varies."""
    keys = sum(loaded.sample.is_key for loaded in good)
    change = np.median([cv2.absdiff(good[0].image, loaded.image).mean() for loaded in good])
    if 0 < keys < _LEAST_DIFFERENT and change < 1:
        raise PickglassError(
            "the video's compression has held the picture still, so it does not show how good frames vary",
            "record for longer or with less compression, or teach from the camera's own frames",
        )


def without_flawed(prepared_data: PreparedData, judge: Validation, options: Options) -> PreparedData:
    """Without the good frames that one detector found far too odd while they were held out."""
    frames = prepared_data.training_set.good
    if options.keep_all or not prepared_data.has_good_frames or len(frames) < variety.LEAST_TO_COMPARE:
        return prepared_data
    odd = oddness(judge, judge.good)
    keys = np.array([loaded.sample.is_key for loaded in prepared_data.good])
    allowed = np.where(keys & (keys.mean() < 0.5), _KEY_FRAME_ODD, 1)
    suspects = [int(index) for index in (-odd).argsort()[: max(len(frames) // 10, 1)] if odd[index] > allowed[index]]
    grouped = variety.strays(frames, prepared_data.training_set.registered, variety.APART)
    if not suspects and not grouped:
        return prepared_data
    others = [prepared for index, prepared in enumerate(frames) if index not in suspects + grouped]
    training_set = replace(prepared_data.training_set, good=others, faulty=())
    detector = load(judge.name, fit(judge.name, training_set), training_set)

    def is_odd_all_over(prepared: PreparedFrame) -> bool:
        tile = training_set.cut(prepared)[0] if detector.takes_tiles else prepared
        return bool(tile.is_judged and oddness(judge, np.median(detector.detect(tile).cells(cells_in(tile.size)))) > 1)

    left_out: dict[Path, str] = {}
    # Frames that are alike vouch for each other, until they are all held out together.
    alone = oddness(judge, peaks_of(detector, training_set, [frames[index] for index in grouped]))
    paths = [prepared_data.good[index].sample.path for index in grouped]
    all_over = {path: how_odd for path, how_odd in zip(paths, alone, strict=True) if how_odd > 1}
    for index in sorted({*suspects} - {*grouped}):
        prepared, path = frames[index], prepared_data.good[index].sample.path
        spot = strongest_spot(detector, training_set, prepared)
        if spot.width * spot.height < 0.6 * prepared.grey.size and not is_odd_all_over(prepared):
            x, y = prepared.to_frame @ (spot.x + spot.width / 2, spot.y + spot.height / 2, 1)
            left_out[path] = f"it seems to hold a defect near {x:.0f},{y:.0f}"
        else:
            all_over[path] = odd[index]
    # Another lot can differ as much as a like product. One such frame is a mistake; several mean that lots vary.
    foreign = [path for path, how_odd in all_over.items() if len(all_over) == 1 or how_odd > _FOREIGN]
    left_out |= dict.fromkeys(foreign, "it differs from the others in the whole picture")
    doubted = tuple(all_over.keys() - left_out.keys())
    return replace(prepared_data.without(left_out), left_out=prepared_data.left_out | left_out, doubted=doubted)
