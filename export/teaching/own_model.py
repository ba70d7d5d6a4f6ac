"""Plans a recipe around a model that was trained elsewhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from msgspec import structs

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection import tiles
from edge.inspection.detectors.own import Feed, OwnSettings, Viewer
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.recipe.manifest import Box, View
from export.data.dataset import Dataset
from export.data.training_set import TrainingSet
from export.onnx.arrays import on_pixels
from export.onnx.foreign import LinearPredictor, Network, agreement
from export.onnx.model_file import read_model
from export.teaching import own_choice
from export.teaching.costs import advice, at_scale, cost_of, enough_for
from export.teaching.cross_validation import Validation
from export.teaching.loading import choose_view, load_frames
from export.teaching.options import PIXELS, ForeignModel, Options
from export.teaching.own_checks import check_sight, predictor_stand_in
from export.teaching.own_choice import Choice, Showing
from export.teaching.own_feeds import pixel_range
from export.teaching.own_memory import as_if_new
from export.teaching.plan import Plan
from export.teaching.prepared_data import prepare_data
from export.teaching.resolution import plan_resolution
from export.teaching.screening import prepare_screened
from export.teaching.smallest_defect import as_text, asked_px, smallest_found_px
from export.trainers import method_named
from export.trainers.frames import spread
from export.trainers.own import assemble, resize_graph

NAME = "own"
_TRIED_GOOD, _TRIED_FAULTY = 12, 8
_MOST_UNASKED_MS = 500.0  # on the reference workstation, for tiles of a network that may be meant for whole frames
_SEES_LITTLE = 0.15
_SPREADS_TO_ZERO = 10
_LEAST_SPREAD = 0.005  # of the lead of plain defects; a network may give all good frames the very same answer
_LEAST_HALVED_PX = 128
_CUTTING_PX = 160


def plan_with_models(data: Dataset, options: Options) -> tuple[Plan, float | None]:
    """As `plan_resolution`, with the user's own models converted and checked."""
    model = options.model
    found = model and read_model(model.source, trusted=model.trusted, activation=model.activation)
    if model and model.size and isinstance(found, LinearPredictor):
        found = [on_pixels(found)]
    if isinstance(found, LinearPredictor):
        options = predictor_stand_in([found, found]).added_to(options)
    if model and found and not isinstance(found, LinearPredictor):
        plan, smallest_px = _plan_network(found, model, data, options)
    else:
        plan, smallest_px = plan_resolution(data, options)
    notes = [check(plan.prepared_data.training_set) for check in options.checks]
    check_sight(plan, [NAME, *options.trainers])
    return replace(plan, notes=(*plan.notes, *notes)) if notes else plan, smallest_px


def _plan_network(
    networks: Sequence[Network], model: ForeignModel, data: Dataset, options: Options
) -> tuple[Plan, float | None]:
    others = list(options.detectors)
    if not (options.subject or any(method_named(name).needs_part for name in others)):
        options = replace(options, subject="web")  # it was trained on frames as they lie, so no part is moved
    options = replace(options, detectors=(*others, NAME))
    whole = at_scale(choose_view(data, options), 1, options.detectors, options)
    few = replace(data, good=spread(data.good, _TRIED_GOOD), faulty=spread(data.faulty, _TRIED_FAULTY))
    sample = prepare_data(load_frames(few, whole), whole, options).training_set
    choice, notes = _choose(networks, model, sample, whole, options)
    del sample
    view, feed, options = _fitted(choice.showing, whole, options)
    prepared_data = prepare_screened(load_frames(data, view), view, options)
    viewer = Viewer(feed, choice.showing.viewer.network, Graph(resize_graph()))
    plan = Plan.empty(prepared_data, options)
    validation, more = _validation(choice, viewer, plan)
    notes = [*_described(choice, feed, model), *notes, *more]
    seen = None if feed.stride else feed.size
    plan = replace(plan, validations=(validation,), notes=tuple(notes), seen_size=seen).joined_by(*others)
    found, asked = smallest_found_px(plan if others else _on_cuttings(plan, feed)), asked_px(options)
    if asked and not (found and found <= asked):
        finds = f"spots of {as_text(found, options)}" if found else "no spot"
        raise PickglassError(f"the model finds {finds}, not {as_text(asked, options)}", "train it on finer pictures")
    return plan, found


def _choose(
    networks: Sequence[Network], model: ForeignModel, sample: TrainingSet, whole: View, options: Options
) -> tuple[Choice, list[str]]:
    candidates, notes = own_choice.showings(networks, sample.good, model), []
    if networks[0].anomalib and not model.output:  # its meaning is known, and it is slow to try
        return Choice(candidates[0], candidates[0].ways[0]), []
    quick = [each for each in candidates if not _is_too_slow(each, whole, options)]
    if quick and len(quick) < len(candidates):
        candidates = quick
        notes.append("Tiles were not tried, since they take too long. If it was trained on tiles, give --model-view.")
    choices = own_choice.tried(candidates, sample)
    own_choice.check_direction(choices, any(each.kind not in sample.accept for each in sample.faulty), model)
    choice = own_choice.best(choices)
    if max(choice.sight.share, choice.sight.real) < _SEES_LITTLE and not options.allow_blind:
        _check_pixels(networks, model, sample)
    own_choice.check_guess(choices)
    rivals = [each for each in choices if each.showing.viewer.feed.stride != choice.showing.viewer.feed.stride]
    if rivals:
        other = "the whole frame, resized," if choice.showing.viewer.feed.stride else "tiles"
        notes.append(
            f"That way it found {choice.sight.share:.0%} of the test defects, and with {other} "
            f"{max(each.sight.share for each in rivals):.0%}. To choose yourself, give --model-view."
        )
    return choice, notes


def _is_too_slow(showing: Showing, whole: View, options: Options) -> bool:
    feed = showing.viewer.feed
    if feed.stride is None or feed.in_windows:
        return False
    cost_ms = showing.cost_ms(feed, whole.working_size)
    return (
        not _fits(whole, replace(options, model_cost_ms=cost_ms)) if _is_stated(options) else cost_ms > _MOST_UNASKED_MS
    )


def _check_pixels(networks: Sequence[Network], model: ForeignModel, sample: TrainingSet) -> None:
    """The commonest reason for a network to see nothing."""
    for pixels in [] if networks[0].dtype == "uint8" else PIXELS:
        if pixels != pixel_range(networks[0], model):
            try:
                candidates = own_choice.showings(networks, sample.good, replace(model, pixels=pixels))
            except PickglassError:
                continue
            if (share := own_choice.best(own_choice.tried(candidates, sample)).sight.share) > 3 * _SEES_LITTLE:
                raise PickglassError(
                    f"the model is blind with pixels as {pixel_range(networks[0], model)}, but with {pixels} it finds "
                    f"{share:.0%} of the test defects",
                    f"only if it was trained so, give --pixels {pixels}. If it learned from real defects, add faulty "
                    "frames in a folder beside good/",
                )


def _fitted(showing: Showing, view: View, options: Options) -> tuple[View, Feed, Options]:
    """A network knows one scale, so the frame is never shrunk for speed. Only windows can lie further apart."""
    feed, scale = showing.viewer.feed, 1.0
    feeds = [feed]
    if feed.stride is None:
        sides = np.array(view.working_size)
        while (sides * scale >= 4 * np.array(feed.size)).all() and min(sides) * scale >= 2 * _LEAST_HALVED_PX:
            scale /= 2
        view = at_scale(view, scale, options.detectors, options)
        options = replace(options, as_it_lies=options.subject == "web" and not options.material)
    elif feed.in_windows:
        parts = (4, 3, 2, 1) if _is_stated(options) else (4, 3, 2)
        feeds = [structs.replace(feed, stride=tuple(max(side // part, 1) for side in feed.size)) for part in parts]
    for feed in feeds:
        options = replace(options, model_cost_ms=showing.cost_ms(feed, view.working_size))
        if _fits(view, options):
            return view, feed, options
    if _is_stated(options):
        cause = f"the model is too slow for this line on a {options.board}"
        raise PickglassError(cause, advice(options, enough_for(view, options.detectors, options)))
    return view, feed, options


def _is_stated(options: Options) -> bool:
    return bool(options.budget_ms or options.frames_per_second)


def _fits(view: View, options: Options) -> bool:
    return cost_of(view, options.detectors, options).fits(options)


def _validation(choice: Choice, viewer: Viewer, plan: Plan) -> tuple[Validation, list[str]]:
    """Nothing is fitted here, so every frame counts as held out."""
    training_set, network, reading = plan.prepared_data.training_set, choice.showing.network, choice.way.reading

    def score(frames: Sequence[PreparedFrame]) -> Array:
        return own_choice.peaks(viewer, [reading], frames)[:, 0]

    threshold = None
    if network.anomalib:
        threshold = float(viewer.network(choice.showing.fed)[network.anomalib[2]].ravel()[0])
    good, notes = as_if_new(training_set.good, score, threshold)
    known = good[~np.isnan(good)]
    deviation = max(known.clip(*np.quantile(known, (0.05, 0.95))).std(), _LEAST_SPREAD * choice.sight.lead)
    unit = _SPREADS_TO_ZERO * float(max(deviation, 1e-5 * np.abs(known).max(), 1e-12))
    settings = OwnSettings(viewer.feed, reading, float(np.median(known)) - unit, unit)
    faulty = score([example.prepared for example in training_set.faulty])
    trial = (
        score([each.prepared for each in plan.trials])
        if len(plan.options.detectors) > 1
        else [np.nan] * len(plan.trials)
    )
    raw = [np.maximum((np.asarray(peaks, float) - settings.floor) / unit, 0) for peaks in (good, faulty, trial)]
    return Validation(NAME, assemble(network.graph, settings), *raw), notes


def _on_cuttings(plan: Plan, feed: Feed) -> Plan:
    """Tiles are judged alike wherever they lie, so a spot can be tried on a cutting of a frame, in far less time."""
    data = plan.prepared_data
    sides = np.array(data.view.working_size)
    width, height = np.minimum(np.maximum(np.multiply(feed.size, 2), _CUTTING_PX), sides).tolist()
    corners = np.random.default_rng(0).integers(0, sides - (width, height) + 1, (len(data.training_set.good), 2))
    cuttings = []
    for prepared, corner in zip(data.training_set.good, corners.tolist(), strict=True):
        pixels = tiles.window(corner, (width, height))
        valid = None if prepared.valid is None else prepared.valid[pixels].copy()
        cuttings.append(PreparedFrame(prepared.image[pixels].copy(), valid, prepared.to_frame))
    if feed.stride is None or data.training_set.registered or not all(each.is_judged for each in cuttings):
        return plan
    view = structs.replace(data.view, region=Box(0, 0, width, height), working_size=(width, height), tile_size=None)
    return replace(plan, prepared_data=replace(data, view=view, training_set=replace(data.training_set, good=cuttings)))


def _described(choice: Choice, feed: Feed, model: ForeignModel) -> list[str]:
    network, size = choice.showing.network, "{}x{}".format(*feed.size)
    name = Path(model.source).name if isinstance(model.source, str | Path) else "your model"
    view = f"the whole frame at {size}"
    if feed.stride:
        view = (
            f"every pixel, in {'windows' if feed.in_windows else 'tiles'} of {size} up to {max(feed.stride)} px apart"
        )
    colours = "grey" if feed.colours == "grey" else feed.colours.upper()
    lines = [
        agreement(name, choice.showing.difference),
        f"The recipe reads {choice.way.words}.",
        f"It shows the model {view}, in {colours}, with --pixels {pixel_range(network, model)}.",
    ]
    if network.guess:
        lines.insert(1, f"The arrays name no activation. It did clearly best on your frames with {network.guess}.")
    return lines
