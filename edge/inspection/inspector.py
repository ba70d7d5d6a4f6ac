"""From pixels to verdict. The unit, `inspect` and teaching all judge frames through this one class."""

import math
import time
from dataclasses import replace

import cv2
import numpy as np

from edge.errors import PickglassError
from edge.images import Array, is_near_size, size_of
from edge.inspection import surround, tiles
from edge.inspection.anomaly_map import Layer
from edge.inspection.classifier import DefectClassifier
from edge.inspection.detectors import load_detector
from edge.inspection.detectors.evidence import CELL_PX, Spot
from edge.inspection.image_quality import brightness, check_exposure, check_focus, check_light
from edge.inspection.prepare import Preparation, PreparedFrame
from edge.inspection.regions import Region
from edge.inspection.registration import RegistrationSettings
from edge.inspection.scanner import Scanner
from edge.inspection.search import Search, search_part, search_web
from edge.inspection.shades import shades_of
from edge.inspection.verdict import CannotJudge, Defect, Reason, Verdict
from edge.recipe.archive import Recipe
from edge.recipe.manifest import Box, Limit


class Inspector:
    """A frame of several tiles is spread over up to `cores` threads."""

    def __init__(self, recipe: Recipe, cores: int = 1) -> None:
        self.manifest = manifest = recipe.manifest
        self.tile_count = len(tiles.corners(manifest.view.working_size, manifest.view.tile))
        self.threads = min(cores, self.tile_count)
        try:
            models = {name: recipe.model(name) for name in manifest.models}
            self.prepare = Preparation(manifest.view, models.get("registration"), models.get("material"))
            detectors = [(limit, load_detector(limit.detector, models[limit.detector])) for limit in manifest.detectors]
            self.scanner = Scanner(detectors, manifest.view.tile, manifest.sensitivity, self.threads)
            self._classifier = DefectClassifier(models["grader"]) if "grader" in models else None
            self._surround = None
            if "registration" in models:
                levels = models["registration"].read(RegistrationSettings).surround
                self._surround = Limit(surround.NAME, levels / 2, levels)
        except Exception as error:  # onnxruntime's errors share no narrower base
            cause = " ".join(str(error).split())
            raise PickglassError(f"the recipe's models will not load ({cause})", "teach it again") from error

    def inspect(self, frame: Array, *, exact_size: bool = False, deadline: float = math.inf) -> Verdict:
        """Judge one frame. A camera's frames need `exact_size`; files may be 3% off.

        Once `time.monotonic()` passes `deadline`, no further tile is begun and the frame is late.
        """
        return self.examine(frame, exact_size=exact_size, deadline=deadline)[0]

    def examine(self, frame: Array, *, exact_size: bool, deadline: float) -> tuple[Verdict, Search | None]:
        """The verdict, and the search that holds its map if the frame could be judged."""
        started = time.perf_counter()
        try:
            prepared = self._prepared(frame, exact_size)
            search = self._search(frame, prepared, deadline)
        except CannotJudge as problem:
            return Verdict.unjudged(problem.reason, (time.perf_counter() - started) * 1e3), None
        defects = self._defects(prepared, search, size_of(frame))
        # Of a frame whose defects are all accepted, the rest is known only to lie within the limit.
        scores = [1.0 if defect.accepted else defect.score for defect in defects]
        score = max(scores or [layer.peak for layer in search.layers], default=0.0)
        if search.late and score <= 1:  # an accepted defect may have hidden another
            return Verdict.unjudged(Reason.LATE, (time.perf_counter() - started) * 1e3), None
        reason = Reason.DEFECT if score > 1 else None
        corners = [(gap.x, gap.y, gap.x + gap.width, gap.y + gap.height) for gap in prepared.gaps]
        gaps = tuple(Box(*_box(gap, prepared.to_frame, size_of(frame))) for gap in corners)
        shades = None if prepared.unmoved else shades_of(prepared)
        ms = (time.perf_counter() - started) * 1e3
        return Verdict(reason, score, ms, tuple(defects), gaps, shades, not search.finished, prepared.pose), search

    def heat_map(self, frame: Array) -> Array:
        """The score of each pixel of the frame: the map that the verdict is read from. Raises CannotJudge."""
        search = self._search(frame, self._prepared(frame, exact_size=False), math.inf)
        cells = replace(search.region, to_frame=search.region.to_frame * (CELL_PX, CELL_PX, 1))
        return cv2.warpAffine(search.scores(), cells.between_centres(), size_of(frame), flags=cv2.INTER_NEAREST)

    def _prepared(self, frame: Array, exact_size: bool) -> PreparedFrame:
        size, taught = size_of(frame), self.manifest.view.size
        if size != taught and (exact_size or not is_near_size(size, taught)):
            raise CannotJudge(Reason.WRONG_SIZE)
        if frame.dtype != np.uint8:
            if not np.isfinite(frame).all():
                raise CannotJudge(Reason.NOT_A_NUMBER)
            raise CannotJudge(Reason.UNREADABLE)
        check_exposure(frame, self.manifest.picture)
        prepared = self.prepare(frame)
        check_light(frame, self.manifest.picture)
        check_focus(prepared.grey, self.manifest.picture)
        return prepared

    def _search(self, frame: Array, prepared: PreparedFrame, deadline: float) -> Search:
        layers = self.scanner.scan(prepared, deadline)
        if not layers:  # the masks hide all the material that there is
            raise CannotJudge(Reason.NO_MATERIAL)
        if self._surround and prepared.unmoved:
            evidence = surround.judge_surround(prepared)
            layers.append(Layer(self._surround, self.manifest.sensitivity, prepared.unmoved, evidence))
        if max(layer.peak for layer in layers) <= 1:
            return Search([], prepared.unmoved or prepared, layers)
        if prepared.unmoved:
            return search_part(prepared, layers, self.scanner, deadline)
        expected = prepared.shade * (self.manifest.picture.brightness + 1) / (brightness(frame) + 1)

        def is_accepted(region: Region) -> bool:
            return self._kind(prepared, region) in self.manifest.accept

        return search_web(prepared, layers, self.scanner, expected, is_accepted, deadline)

    def _kind(self, prepared: PreparedFrame, region: Region) -> str | None:
        if region.lumped or not self._classifier:
            return None
        to_prepared = (prepared.unmoved or prepared).matrix_to(prepared)
        spot = Spot(*_box(region.box, to_prepared, prepared.size), 0)
        return self._classifier.name_whole(prepared, spot, self.manifest.accept)

    def _defects(self, prepared: PreparedFrame, search: Search, size: tuple[int, int]) -> list[Defect]:
        """Those that reject first, and the strongest first."""
        defects = []
        for region in search.regions:
            box, kind = _box(region.box, search.region.to_frame, size), self._kind(prepared, region)
            defects.append(Defect(*box, region.score, region.detector, kind, kind in self.manifest.accept))
        return sorted(defects, key=lambda defect: (defect.accepted, -defect.score))


def _box(edges: tuple[float, ...], matrix: Array, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """x, y, width and height of the upright box that holds `edges`, in a picture of `size` that `matrix` leads to."""
    left, top, right, bottom = edges
    corners = matrix @ [[left, right, left, right], [top, top, bottom, bottom], [1, 1, 1, 1]]
    x, y = corners.min(axis=1).round().clip(0, np.subtract(size, 1)).astype(int).tolist()
    far_x, far_y = corners.max(axis=1).round().clip(0, size).astype(int).tolist()
    return x, y, max(far_x - x, 1), max(far_y - y, 1)
