"""Tries each way to feed and read a network on good frames and on defects, and keeps the one that sees most."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import structs

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors.own import Feed, Reading, Viewer
from edge.inspection.graph import Graph
from edge.inspection.prepare import PreparedFrame
from edge.progress import track_map
from export.data.training_set import TrainingSet
from export.data.trial_defects import MARKS, trial_defects
from export.onnx.foreign import Network, compared, first_line
from export.onnx.work import run_ms
from export.teaching.options import ForeignModel
from export.teaching.own_feeds import feeds_for
from export.teaching.own_readings import Answers, Way, ways_to_read
from export.teaching.weighing import REAL_WORTH
from export.trainers.own import resize_graph

_CLEARLY = 0.1  # of the test defects; a less likely way must catch that many more
_SPREADS = 3.0
_COMPARED_FRAMES = 3
_MS_PER_VALUE, _MS_PER_BATCH = 2e-6, 0.03  # to cut and scale pixels, and to read the answers


@dataclass(frozen=True)
class Showing:
    """One way to feed one network, and the ways to read it. `difference` is from the original's outputs."""

    network: Network
    viewer: Viewer
    ways: Sequence[Way]
    difference: float
    fed: Array

    @cached_property
    def _batch_ms(self) -> float:
        return run_ms(self.network.graph, self.fed) + _MS_PER_VALUE * self.fed.size

    def cost_ms(self, feed: Feed, size: tuple[int, int]) -> float:
        """For a frame of `size`, on the reference workstation. `feed` may have another stride than its own."""
        tiles, sample = math.prod(map(len, feed.starts(size))), math.prod(feed.size) * len(feed.gain)
        batches = math.ceil(tiles / feed.batch)
        shown = (tiles if -1 in feed.shape else batches * feed.batch) * sample
        frame_ms = _MS_PER_VALUE * len(feed.gain) * math.prod(size)
        return frame_ms + _MS_PER_BATCH * batches + self._batch_ms * shown / self.fed.size


@dataclass(frozen=True)
class Sight:
    """The shares of drawn, of real and of all test defects that stand out from good frames; and by how much they do."""

    drawn: float = 0.0
    real: float = 0.0
    share: float = 0.0
    lead: float = 0.0


@dataclass(frozen=True)
class Choice:
    """`opposite` is what it would see if high and low changed places."""

    showing: Showing
    way: Way
    sight: Sight = Sight()
    opposite: Sight = Sight()


def showings(networks: Sequence[Network], good: Sequence[PreparedFrame], model: ForeignModel) -> list[Showing]:
    """All that run. Of several guesses at an autoencoder's activation, only the one that repeats pictures best."""
    found, problem = [], ""
    for network in networks:
        try:
            graph = Graph(network.graph)
        except Exception as error:  # onnxruntime's errors share no narrower base
            cure = "export it with standard operators, in an opset from 7 to 21"
            raise PickglassError(f"onnxruntime cannot load the model ({first_line(error)})", cure) from error
        for feed in feeds_for(network, good[0].size, model):
            for batch in dict.fromkeys((feed.batch, 1 if -1 in feed.shape else feed.batch)):  # "any" is not always true
                viewer = Viewer(structs.replace(feed, batch=batch), graph, Graph(resize_graph()))
                batches = [_middle(viewer, prepared) for prepared in good[:_COMPARED_FRAMES]]
                try:
                    outputs = [graph(fed) for fed in (*batches, np.zeros_like(batches[0]))]
                except Exception as error:
                    problem = f"does not run on pictures of {feed.size[0]}x{feed.size[1]} ({first_line(error)})"
                    continue
                count = batches[0].size // (math.prod(feed.size) * len(feed.gain))
                if ways := ways_to_read(
                    network, viewer.feed, Answers(count, batches[0], outputs[0], outputs[-1]), model
                ):
                    pairs = reversed([*zip(outputs, batches, strict=False)])  # so that like random numbers cannot agree
                    difference = max(compared(ours, network.original(fed)) for ours, fed in pairs)
                    found.append(Showing(network, viewer, ways, difference, batches[0]))
                    break
                shapes = " and ".join(str(list(outputs[0][number].shape)) for number in network.outputs)
                problem = f"gives {shapes}, which is no reconstruction, map, score or list of classes"
    if not found:
        cure = "give --model-size WIDTHxHEIGHT" if "not run" in problem else "export it with one of those outputs"
        raise PickglassError(f"the model {problem}", cure)
    closest = min(found, key=lambda showing: showing.ways[0].misfit)
    if len(networks) > 1 and closest.ways[0].reading.is_reconstruction:
        return [showing for showing in found if showing.network is closest.network]
    return found


def tried(candidates: Sequence[Showing], training_set: TrainingSet) -> list[Choice]:
    trials = trial_defects(training_set.good, training_set.registered)
    groups = (
        training_set.good,
        [defect.prepared for defect in trials if defect.kind in MARKS and defect.strength > 0],
        [example.prepared for example in training_set.faulty if example.kind not in training_set.accept],
    )
    return [choice for showing in candidates for choice in _tried(showing, groups)]


def best(choices: Sequence[Choice]) -> Choice:
    most = max(choice.sight.share for choice in choices)
    return next(choice for choice in choices if choice.sight.share >= most - _CLEARLY)


def check_direction(choices: Sequence[Choice], has_real: bool, model: ForeignModel) -> None:
    """Real defects decide. Drawn ones are mostly dark, so what the user or the model says comes before them."""
    chosen, turned = best(choices), max(choices, key=lambda choice: choice.opposite.share)
    ours, theirs = chosen.sight, turned.opposite
    if has_real and (ours.real >= 0.5 or theirs.real > ours.real):
        is_inverted = ours.real < 0.5 <= theirs.real or theirs.real > ours.real + 0.4
    else:
        is_backed = model.defect_is or model.good_class or (chosen.way.knows_good and ours.drawn > _CLEARLY)
        is_inverted = not is_backed and theirs.drawn > max(ours.drawn + _CLEARLY, 0.25)
    if is_inverted and not chosen.way.reading.is_reconstruction:
        has_classes = turned.way.reading.channels > 1 or turned.showing.network.classes
        option = "--good-class" if has_classes else f"--defect-is {'low' if turned.way.reading.sign > 0 else 'high'}"
        raise PickglassError(
            f"the model is inverted: with {turned.way.words}, it finds {turned.sight.share:.0%} of the test defects, "
            f"and the other way round {theirs.share:.0%}",
            f"check its labels. If it is meant that way, give {option}",
        )


def check_guess(choices: Sequence[Choice]) -> None:
    """A network still answers with a wrong activation, so only a clear lead shows the right one."""
    chosen = max(choices, key=lambda choice: choice.sight.share)
    rivals = [each.sight.share for each in choices if each.showing.network is not chosen.showing.network]
    if rivals and max(rivals) > chosen.sight.share - 3 * _CLEARLY:
        raise PickglassError(
            "the arrays do not say which activation comes between their layers, and your frames do not show it",
            "give --activation relu, tanh or logistic, or save that word as the array `activation`",
        )


def peaks(viewer: Viewer, readings: Sequence[Reading], frames: Sequence[PreparedFrame]) -> Array:
    """(frames, readings)."""

    def each(prepared: PreparedFrame) -> list[float]:
        return [found.peak for found in viewer.maps(prepared, readings)]

    return np.array(list(track_map(each, frames, "Trying the model"))).reshape(len(frames), len(readings))


def _middle(viewer: Viewer, prepared: PreparedFrame) -> Array:
    """One batch from the middle of a frame."""
    width, height = prepared.size
    if viewer.feed.stride:
        reach = np.multiply(viewer.feed.size, 4)
        left, top = np.maximum(np.array([width, height]) // 2 - reach, 0)
        prepared = replace(prepared, image=prepared.image[top : top + 2 * reach[1], left : left + 2 * reach[0]])
    return next(viewer.batches(prepared.image))


def _tried(showing: Showing, groups: Sequence[Sequence[PreparedFrame]]) -> Iterator[Choice]:
    readings = [way.reading for way in showing.ways]
    readings += [each if each.is_reconstruction else structs.replace(each, sign=-each.sign) for each in readings]
    if showing.viewer.feed.stride is None:  # it was trained with the belt in view
        groups = [[replace(prepared, valid=None) for prepared in group] for group in groups]
    good, drawn, real = (peaks(showing.viewer, readings, group).T for group in groups)
    sights = list(map(_sight, good, drawn, real))
    for way, sight, opposite in zip(showing.ways, sights, sights[len(showing.ways) :], strict=False):
        yield Choice(showing, way, sight, opposite)


def _sight(good: Array, drawn: Array, real: Array) -> Sight:
    if not np.isfinite(good).all():
        return Sight()
    median = np.median(good)
    limit = max(median + _SPREADS * 1.48 * np.median(np.abs(good - median)), np.quantile(good, 0.9))
    caught = [~(each <= limit) for each in (drawn, real)]  # no number is a reject
    share = np.r_[caught[0], np.repeat(caught[1], REAL_WORTH)].mean()
    lead = np.quantile(np.nan_to_num(np.r_[drawn, real] - median), 0.75)
    return Sight(float(caught[0].mean()), float(caught[1].sum() / max(len(real), 1)), float(share), float(lead))
