"""Says in plain words how good a finished recipe is: what it sees, what it does not, and what to do next."""

from dataclasses import dataclass

import numpy as np

from edge.commands.inspect import judge_files
from edge.errors import PickglassError
from edge.files import printable
from edge.inspection.inspector import Inspector
from edge.inspection.verdict import Verdict
from edge.recipe.archive import Recipe
from edge.recipe.manifest import Grade, Judgement
from export.data.dataset import Dataset, Sample
from export.data.names import short_name, some_of
from export.evaluation.rates import Rate
from export.teaching.plan import Plan
from export.teaching.variety import repeats
from export.teaching.weighing import REAL_WORTH
from export.trainers.frames import spread

_BLIND, _WEAK, _GOOD = 0.2, 0.45, 0.6  # shares of the test defects
_ENOUGH_FRAMES = 25
_MOST_NAMED = 10
_GROUPS = {
    "small spots": ("spot",),
    "scratches and lines": ("scratch", "bar"),
    "stains": ("stain", "blot"),
    "small changes of texture": ("tear",),
    "pieces that are missing or out of place": ("misplaced", "missing", "pasted"),
}
_HEADLINES = {
    "good": "Result: good.",
    "limited": "Result: usable, with limits.",
    "weak": "Result: weak. Many faulty products would pass.",
    "blind": "Result: nearly blind. Most faulty products would pass.",
}


@dataclass(frozen=True)
class _Findings:
    """`clear` has the kind of each clear artificial defect, and whether it was caught. `missed` are taught frames."""

    clear: list[tuple[str, bool]]
    taught: int
    missed: list[tuple[Sample, Verdict]]
    new_real: Rate
    false_rejects: Rate
    is_one_piece: bool
    sensitivity: float

    @property
    def share(self) -> float:
        """Of the test defects that were caught. A real one that teaching had not seen counts for several."""
        caught = sum(hit for _, hit in self.clear) + REAL_WORTH * self.new_real.count
        total = len(self.clear) + REAL_WORTH * self.new_real.total
        return caught / total if total else 1 - len(self.missed) / max(self.taught, 1)


def judge(plan: Plan, recipe: Recipe, data: Dataset) -> Judgement:
    found = _measure(plan, recipe, data)
    grade = _grade(found, plan)
    lines = [
        _HEADLINES[grade],
        *_sight(found),
        *_real(found, plan),
        _false_rejects(found, plan),
        *_sensitivity(found),
        *_next(found, plan, grade),
    ]
    return Judgement(grade, tuple(map(printable, lines)))


def refusal(judgement: Judgement) -> PickglassError:
    reasons = " ".join(judgement.lines[1:])
    return PickglassError(
        f"the recipe is nearly blind, so most faulty products would pass. {reasons} Nothing was written",
        "to write it anyway, give --allow-blind",
    )


def _measure(plan: Plan, recipe: Recipe, data: Dataset) -> _Findings:
    """The faulty frames go through the finished recipe from their files, exactly as `inspect` would take them."""
    kinds = {defect.kind for defect, tells in zip(plan.trials, plan.telling, strict=True) if tells}
    taught = [sample for sample in data.faulty if sample.kind not in plan.options.accept]
    verdicts = (
        judge_files(Inspector(recipe), [sample.path for sample in taught], "Checking faulty frames") if taught else []
    )
    real, good = plan.calibration.faulty[plan.to_catch], plan.calibration.good
    training_set = plan.prepared_data.training_set
    some = spread(training_set.good, 16)
    return _Findings(
        [(defect.kind, hit) for defect, hit in plan.clear_trials if defect.kind in kinds],
        len(taught),
        [(sample, verdict) for sample, (_, verdict) in zip(taught, verdicts, strict=True) if verdict.passed],
        Rate.of((real[~np.isnan(real)] > 1).tolist()),
        Rate.of((good[~np.isnan(good)] > 1).tolist()),
        training_set.registered and len(repeats([frame.image for frame in some])) > 0.75 * len(some),
        recipe.manifest.sensitivity,
    )


def _grade(found: _Findings, plan: Plan) -> Grade:
    is_proven = len(plan.prepared_data.good) >= _ENOUGH_FRAMES and not _rejects_too_many(found, plan)
    if (share := found.share) < _GOOD:
        if plan.options.model and found.new_real.total:  # it may have learned real defects, and no others
            share = max(share, found.new_real.share)
        return "blind" if share < _BLIND else "weak" if share < _WEAK else "limited"
    return "good" if is_proven and not (found.missed or found.is_one_piece) else "limited"


def _rejects_too_many(found: _Findings, plan: Plan) -> bool:
    return found.false_rejects.count > 2 + 2 * plan.options.false_reject_rate * found.false_rejects.total


def _sight(found: _Findings) -> list[str]:
    if not found.clear:
        return []
    rates = {words: Rate.of(hit for kind, hit in found.clear if kind in kinds) for words, kinds in _GROUPS.items()}
    seen, unseen = (
        ", ".join(
            f"{words} ({_of(rate)})" for words, rate in rates.items() if rate.total and (rate.share >= _GOOD) == sees
        )
        for sees in (True, False)
    )
    total = Rate.of(hit for _, hit in found.clear)
    return [
        f"As a test, clear defects were drawn on your good frames. The recipe caught {_of(total)}.",
        *([f"It caught most of the drawn {seen}."] if seen else []),
        *([f"It missed many of the drawn {unseen}."] if unseen else []),
    ]


def _real(found: _Findings, plan: Plan) -> list[str]:
    if not found.taught:
        return []
    lines = [f"It rejects {found.taught - len(found.missed)} of your {found.taught} faulty frames."]
    if plan.options.model:
        lines[0] += " If your model was trained on these frames, this says nothing about new defects."
    elif found.new_real.total:
        lines[0] += f" Tested as new defects, which it had not learned, it caught {_of(found.new_real)}."
    for sample, verdict in found.missed[:_MOST_NAMED]:
        lines.append(f"It passes {short_name(sample.path)}: {_why_missed(verdict, found, plan)}.")
    if rest := found.missed[_MOST_NAMED:]:
        lines.append(f"It also passes {some_of([short_name(sample.path) for sample, _ in rest], _MOST_NAMED)}.")
        lines += ["`pickglass evaluate --csv` lists every frame."] * (len(rest) > _MOST_NAMED)
    return lines


def _why_missed(verdict: Verdict, found: _Findings, plan: Plan) -> str:
    if verdict.defects:
        return f"it names the defect {verdict.defects[0].kind}, and that kind is accepted"
    score = f"it scores {min(verdict.score, 0.99):.2f}"
    if verdict.score > found.sensitivity:
        return f"{score} at the sensitivity of {found.sensitivity:g}; a sensitivity of 1 would catch it"
    if higher := int(np.sum(plan.calibration.good * found.sensitivity >= verdict.score)):
        return f"{score}, and {higher} of your good frames scored as high when they were tested as new frames"
    return f"{score}, more than your good frames but under the limit of 1; a higher sensitivity would catch it"


def _sensitivity(found: _Findings) -> list[str]:
    if found.sensitivity == 1:
        return []
    effect = "catches fewer defects" if found.sensitivity < 1 else "rejects more good frames"
    return [f"The tests on drawn defects and new frames used a sensitivity of 1. At {found.sensitivity:g} it {effect}."]


def _false_rejects(found: _Findings, plan: Plan) -> str:
    rate = found.false_rejects
    low, high = rate.interval
    frames = "good frames" if plan.prepared_data.has_good_frames else "frames' unmasked parts"
    return (
        f"Tested as new frames, {_of(rate)} {frames} were rejected. "
        f"With this many frames, the true rate lies between {low:.1%} and {high:.0%}."
    )


def _next(found: _Findings, plan: Plan, grade: Grade) -> list[str]:
    options, count, steps = plan.options, len(plan.prepared_data.good), []
    sees_little = found.missed or found.share < _GOOD
    if sees_little and options.model:
        if not found.taught:
            steps.append("if the model learned from real defects, add faulty frames in a folder beside good/")
        steps.append(
            "check that the model is shown frames as it was trained (--pixels, --model-view), or add --detector cues"
        )
    elif sees_little and options.detectors:
        steps.append("leave out --detector, so that teaching can choose")
    elif sees_little and (options.budget_ms or options.frames_per_second) and not plan.has_best_features:
        steps.append("allow more time for a frame, with a lower --fps or a higher --budget-ms")
    if found.is_one_piece:
        steps.append(
            "teach from different parts: these frames seem to show one part, so other good parts may be rejected"
        )
    if not plan.prepared_data.has_good_frames:
        steps.append("add good frames, so that the limit can aim at a false-reject rate")
    elif count < _ENOUGH_FRAMES:
        steps.append(f"teach from {_ENOUGH_FRAMES} good frames or more")
    elif _rejects_too_many(found, plan):
        steps.append("teach from more lots or runs, because it rejects good ones that it has not seen")
    if sees_little:
        steps.append(
            "check that all good frames show one product in steady light, and use --region to cut away the rest"
        )
    if sees_little and not options.model:
        steps.append(
            "add more faulty frames, with masks" if found.taught else "add faulty frames in a folder beside good/"
        )
    if grade != "blind":
        steps.append("try it on new good and faulty frames with `pickglass evaluate`")
    return [f"{'Then' if index else 'Next'}: {step}." for index, step in enumerate(steps)]


def _of(rate: Rate) -> str:
    return f"{rate.count} of {rate.total}"
