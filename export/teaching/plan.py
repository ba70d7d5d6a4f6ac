"""A recipe in all but name: prepared frames, taught detectors, and what follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge.images import Array
from edge.inspection.detectors import NAMES, Detector
from edge.inspection.prepare import PreparedFrame
from edge.recipe.manifest import Limit
from export.data.trial_defects import MARKS, TrialDefect, trial_defects
from export.teaching.calibration import Calibration, calibrate
from export.teaching.costs import Cost, cost_of
from export.teaching.cross_validation import Validation, cross_validate, load, peaks_of
from export.teaching.options import Options
from export.teaching.prepared_data import PreparedData
from export.teaching.weighing import says, skill
from export.trainers import LEARNED_FEATURES


@dataclass(frozen=True)
class Plan:
    """`notes` say what else was tried. `backstops` get the least say, whatever their skill."""

    prepared_data: PreparedData
    trials: Sequence[TrialDefect]
    options: Options
    validations: tuple[Validation, ...] = ()
    notes: tuple[str, ...] = ()
    backstops: tuple[str, ...] = ()
    seen_size: tuple[int, int] | None = None  # where a model resizes the frame once more

    @classmethod
    def empty(cls, prepared_data: PreparedData, options: Options) -> "Plan":
        training_set = prepared_data.training_set
        trials = trial_defects(training_set.good, training_set.registered) if prepared_data.has_good_frames else []
        return cls(prepared_data, trials, options)

    def joined_by(self, *names: str, from_defects: bool = True) -> "Plan":
        """With these detectors added, or taught again in place of their namesakes."""
        each, training_set = dict(zip(self.names, self.validations, strict=True)), self.prepared_data.training_set
        for name in names:
            own = self.options.trainers.get(name)
            each[name] = cross_validate(name, training_set, self.trials, own, from_defects=from_defects)
        return replace(self, validations=tuple(each[name] for name in NAMES if name in each))

    @property
    def names(self) -> list[str]:
        return [validation.name for validation in self.validations]

    @property
    def cost(self) -> Cost:
        options = replace(self.options, subject="part" if self.prepared_data.training_set.registered else "web")
        return cost_of(self.prepared_data.view, self.names, options)

    @property
    def has_features(self) -> bool:
        return any(name in self.names for name in LEARNED_FEATURES)

    @property
    def has_best_features(self) -> bool:
        return LEARNED_FEATURES[0] in self.names

    @property
    def to_catch(self) -> Array:
        """Marks the faulty frames that are not of an accepted kind."""
        faulty = self.prepared_data.training_set.faulty
        return np.array([example.kind not in self.options.accept for example in faulty], bool)

    @property
    def telling(self) -> Array:
        """Marks the trial defects that count. On an even web, a piece that is moved may well look as before."""
        is_uneven = self.prepared_data.training_set.registered or self.has_features
        return np.array([is_uneven or defect.kind in MARKS for defect in self.trials], bool)

    @cached_property
    def skills(self) -> dict[str, float]:
        return {each.name: self.skill_of(each, each.faulty[self.to_catch]) for each in self.validations}

    def skill_of(self, validation: Validation, faulty: Array) -> float:
        sources = [defect.source for defect, tells in zip(self.trials, self.telling, strict=True) if tells]
        return skill(validation.good, validation.trial[self.telling], sources, faulty)

    @cached_property
    def says(self) -> dict[str, float]:
        skills = self.skills | dict.fromkeys(self.backstops, 0.0)
        return says(skills, self.prepared_data.subject, int(self.to_catch.sum()))

    @cached_property
    def calibration(self) -> Calibration:
        must_catch = None if self.prepared_data.has_good_frames else self.to_catch
        return calibrate(self.validations, self.options.false_reject_rate, self.says, must_catch)

    @cached_property
    def detectors(self) -> list[tuple[Limit, Detector]]:
        """As they ship."""
        pairs = zip(self.calibration.limits, self.validations, strict=True)
        return [(limit, load(each.name, each.model, self.prepared_data.training_set)) for limit, each in pairs]

    def rejects(self, frames: Sequence[PreparedFrame]) -> Array:
        """Marks the frames that the detectors reject, as they ship."""
        rejected = np.zeros(len(frames), bool)
        for limit, detector in self.detectors:
            rest = [frame for frame, known in zip(frames, rejected, strict=True) if not known]
            rejected[~rejected] = peaks_of(detector, self.prepared_data.training_set, rest) > limit.limit
        return rejected

    @cached_property
    def clear_trials(self) -> list[tuple[TrialDefect, bool]]:
        """The trial defects that anyone would see, and whether each is rejected."""
        clear = [defect for defect in self.trials if defect.strength >= 0.5]
        return list(zip(clear, self.rejects([defect.prepared for defect in clear]).tolist(), strict=True))

    @cached_property
    def missed(self) -> int:
        """How many of the taught defects pass."""
        faulty = zip(self.prepared_data.training_set.faulty, self.to_catch, strict=True)
        return int(np.sum(~self.rejects([example.prepared for example, counts in faulty if counts])))
