"""Finds the teaching frames that are not really good."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from edge.detectors import load_detector
from export.options import Options
from export.planning.audition import Audition, audition
from export.planning.calibration import oddness
from export.planning.course import Course, prepare_course
from export.planning.shots import Shot
from export.trainers import trainer

_LEAST_FRAMES = 8  # among fewer, the odd one out is more often the only one to show part of the pattern
_FOREIGN = 10.0  # no lot of the same product is this odd


def screened(course: Course, shots: Sequence[Shot], options: Options, cues: Audition | None = None) -> Course:
    """The course without good frames that hold a defect or show something else: the worst tenth at most.

    Pass the audition of `cues` on this course if there has been one.
    """
    scenes = course.lesson.good
    if not course.has_good_frames or len(scenes) < _LEAST_FRAMES:
        return course
    lesson = replace(course.lesson, faulty=())
    odd = oddness(cues or audition("cues", lesson, []))
    suspects = [int(index) for index in (-odd).argsort()[: max(len(scenes) // 10, 1)] if odd[index] > 1]
    if not suspects:
        return course
    others = [scene for index, scene in enumerate(scenes) if index not in suspects]
    detector = load_detector("cues", trainer("cues").train(replace(lesson, good=others)))
    left_out: dict[Path, str] = {}
    all_over: dict[Path, float] = {}
    for index in suspects:
        scene, path = scenes[index], course.good[index].sample.path
        evidence = detector.look(scene)
        spot = max(evidence.spots(evidence.peak / 2), key=lambda spot: spot.raw)
        if spot.width * spot.height < 0.6 * scene.grey.size:
            x, y = scene.to_frame @ (spot.x + spot.width / 2, spot.y + spot.height / 2, 1)
            left_out[path] = f"it seems to hold a defect near {x:.0f},{y:.0f}"
        else:
            all_over[path] = odd[index]
    # Another lot can differ as much as another product. One such frame is a mistake; several mean that lots vary.
    foreign = [path for path, how_odd in all_over.items() if len(all_over) == 1 or how_odd > _FOREIGN]
    left_out |= dict.fromkeys(foreign, "it is unlike the others all over")
    if left_out:
        course = prepare_course([shot for shot in shots if shot.sample.path not in left_out], course.view, options)
    return replace(course, left_out=course.left_out | left_out, doubted=tuple(all_over.keys() - left_out.keys()))
