"""Finds the teaching frames that are not really good."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge.inspection.detectors import load_detector
from export.teaching.calibration import oddness
from export.teaching.cross_validation import Validation, cross_validate, fit
from export.teaching.loading import LoadedFrame
from export.teaching.options import Options
from export.teaching.prepared_data import PreparedData, prepare_data
from export.trainers import finest
from export.trainers.frames import strongest_spot

_LEAST_FRAMES = 8  # among fewer, the odd one out is more often the only one to show part of the pattern
_FOREIGN = 10.0  # no lot of the same product is this odd


def screened(
    prepared_data: PreparedData, frames: Sequence[LoadedFrame], options: Options, known: Validation | None = None
) -> PreparedData:
    """The data without good frames that hold a defect or show something else: the worst tenth at most.

    Pass the validation of the finest starting method on this data, if there has been one.
    """
    prepared_frames = prepared_data.training_set.good
    if not prepared_data.has_good_frames or len(prepared_frames) < _LEAST_FRAMES:
        return prepared_data
    training_set = replace(prepared_data.training_set, faulty=())
    name = finest(prepared_data.subject)
    odd = oddness(known or cross_validate(name, training_set, []))
    suspects = [int(index) for index in (-odd).argsort()[: max(len(prepared_frames) // 10, 1)] if odd[index] > 1]
    if not suspects:
        return prepared_data
    others = [prepared for index, prepared in enumerate(prepared_frames) if index not in suspects]
    detector = load_detector(name, fit(name, replace(training_set, good=others)))
    left_out: dict[Path, str] = {}
    all_over: dict[Path, float] = {}
    for index in suspects:
        prepared, path = prepared_frames[index], prepared_data.good[index].sample.path
        spot = strongest_spot(detector, training_set, prepared)
        if spot.width * spot.height < 0.6 * prepared.grey.size:
            x, y = prepared.to_frame @ (spot.x + spot.width / 2, spot.y + spot.height / 2, 1)
            left_out[path] = f"it seems to hold a defect near {x:.0f},{y:.0f}"
        else:
            all_over[path] = odd[index]
    # Another lot can differ as much as another product. One such frame is a mistake; several mean that lots vary.
    foreign = [path for path, how_odd in all_over.items() if len(all_over) == 1 or how_odd > _FOREIGN]
    left_out |= dict.fromkeys(foreign, "it is unlike the others all over")
    if left_out:
        prepared_data = prepare_data(
            [loaded for loaded in frames if loaded.sample.path not in left_out], prepared_data.view, options
        )
    return replace(
        prepared_data, left_out=prepared_data.left_out | left_out, doubted=tuple(all_over.keys() - left_out.keys())
    )
