"""The ways in which a network's outputs could be read, from their shapes and from what they are on good frames."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from edge.errors import PickglassError
from edge.images import Array
from edge.inspection.detectors.own import Feed, Reading
from export.data.names import is_bad, is_good
from export.onnx.foreign import Network
from export.teaching.options import ForeignModel

_MOST_CLASSES = 100


@dataclass(frozen=True)
class Way:
    """A reading, with its words. A reconstruction's `misfit` is its error on good frames, against their variance.

    With `knows_good`, the model itself gives good frames the class that is taken to be good.
    """

    reading: Reading
    words: str
    misfit: float = math.inf
    knows_good: bool = False


@dataclass(frozen=True)
class Answers:
    """What a network made of `count` pictures of good product, and of black ones."""

    count: int
    fed: Array
    outputs: Sequence[Array]
    on_black: Sequence[Array]


def ways_to_read(network: Network, feed: Feed, answers: Answers, model: ForeignModel) -> list[Way]:
    """Reconstructions come first, then maps, then scores."""
    if network.anomalib and not model.output:
        heat, score, _ = network.anomalib
        found = next(_shapes(heat, feed, answers), Reading(score))
        reading = found if found.grid == (1, 1) else structs.replace(found, score=score)
        return [Way(reading, "anomalib's map and score, before they are clamped")]
    if model.output not in (None, *network.outputs.values()):
        names = ", ".join(network.outputs.values())
        raise PickglassError(f"the model has no output called {model.output!r}", f"give one of {names}")
    ways = []
    for number, name in network.outputs.items():
        if model.output in (None, name):
            own = [*_reconstructions(number, network, feed, answers)][:1]
            own = own or [
                way for each in _shapes(number, feed, answers) for way in _values(each, network, feed, answers, model)
            ]
            label = f"its output {name!r}" if len(network.outputs) > 1 else "its output"
            ways += [replace(way, words=f"{label} as {way.words}") for way in own]
    return sorted(ways, key=lambda way: (way.misfit, way.reading.grid == (1, 1)))


def _reconstructions(number: int, network: Network, feed: Feed, answers: Answers) -> Iterator[Way]:
    """An output is one if it lies near the picture, and is not the same for every picture. The nearest is first."""
    output, found = answers.outputs[number].astype(np.float32), []
    if output.size != answers.fed.size or np.array_equal(output[:1], answers.on_black[number][:1]):
        return
    for target in dict.fromkeys((None, network.target)):
        wanted = (answers.fed if target is None else answers.outputs[target]).astype(np.float32).ravel()
        error, deviation = output.ravel() - wanted, max(float(wanted.std()), 1e-9)
        likeness = np.mean((output.ravel() - output.mean()) * (wanted - wanted.mean())) / deviation
        follows = likeness > 0.3 * output.std()
        span, light = 255 * feed.gain[0], np.abs(wanted - feed.offset[0]).mean()
        if target is None:
            is_near = abs(error.mean()) < min((0.25 if follows else 0.1) * span, 0.5 * light) and error.std() < span / 3
        else:
            is_near = follows and abs(error.mean()) < deviation
        if is_near:
            reading = Reading(number, feed.size, len(feed.gain), feed.channels_first, True, target)
            found.append(Way(reading, "a reconstruction, scored by its error", float(np.mean(error**2)) / deviation**2))
    yield from sorted(found, key=lambda way: way.misfit)


def _shapes(number: int, feed: Feed, answers: Answers) -> Iterator[Reading]:
    """A map must have about the picture's proportions."""
    output, pixels = answers.outputs[number], math.prod(feed.size)
    if not output.size or output.size % answers.count:
        return
    sides = [side for side in output.shape[answers.count > 1 :] if side > 1]
    if math.prod(sides) != output.size // answers.count:
        sides = [output.size // answers.count]
    if sides == [pixels]:
        yield Reading(number, feed.size)
    elif len(sides) <= 1:
        if math.prod(sides) <= _MOST_CLASSES:
            yield Reading(number, channels=math.prod(sides))
    elif len(sides) <= 3:
        planes = [1, *sides][-3:]
        layouts = [(planes[0], planes[2], planes[1], True), (planes[2], planes[1], planes[0], False)][: len(sides) - 1]
        layouts.sort(key=lambda layout: (layout[0], layout[3] != feed.channels_first))
        for channels, columns, rows, first in layouts:
            if channels <= _MOST_CLASSES and 0.7 < columns / rows * feed.size[1] / feed.size[0] < 1.4:
                yield Reading(number, (columns, rows), channels, first)
                return


def _values(reading: Reading, network: Network, feed: Feed, answers: Answers, model: ForeignModel) -> Iterator[Way]:
    values, classes = reading.planes(answers.outputs[reading.output]), network.classes
    add_up = bool(reading.channels > 1 and values.min() >= 0 and np.allclose(values.sum(axis=1), 1, atol=0.01))
    if add_up and reading.channels == 2:
        classes = classes or ("0", "1")
    reading = structs.replace(reading, probabilities=add_up)
    if reading.output in network.logits:
        logits = _shapes(network.logits[reading.output], feed, answers)
        reading = next((each for each in logits if each.grid == reading.grid), reading)
    is_map, usual = reading.grid != (1, 1), reading.planes(answers.outputs[reading.output]).mean(axis=(0, 2, 3))
    if reading.channels == 1 and len(classes) == 2:  # a decision value, which is above 0 for the second class
        good, words = _good_class(classes, np.array([0, usual[0]]), model)
        yield Way(
            structs.replace(reading, sign=-1 if good else 1), f"classes, {words}", knows_good=good == (usual[0] > 0)
        )
    elif reading.channels == 1:
        is_low = model.defect_is == "low" or (network.low_is_defect and not model.defect_is)
        words = f"a {'map' if is_map else 'score'} that is {'low' if is_low else 'high'} on a defect"
        yield Way(structs.replace(reading, sign=-1 if is_low else 1), words)
    else:
        what = "a map of classes" if is_map else "classes"
        if not (add_up or classes or model.good_class) and usual.max() < 0:
            yield Way(reading, f"{what}, all of them defects, since your good frames get none")
        names = classes if len(classes) == reading.channels else tuple(map(str, range(reading.channels)))
        good, words = _good_class(names, usual, model)
        yield Way(structs.replace(reading, good=good), f"{what}, {words}", knows_good=good == usual.argmax())


def _good_class(names: Sequence[str], usual: Array, model: ForeignModel) -> tuple[int, str]:
    named = [number for number, name in enumerate(names) if is_good(name)]
    others = [number for number, name in enumerate(names) if not is_bad(name)]
    if model.good_class is not None:
        if model.good_class not in names:
            raise PickglassError(f"the model has no class {model.good_class!r}", f"give one of {', '.join(names)}")
        good, why = names.index(model.good_class), "as you said"
    elif len(named) == 1 or len(others) == 1:
        good, why = (named if len(named) == 1 else others)[0], "by the classes' names"
    else:
        good, why = int(usual.argmax()), "since it gives your good frames that class"
    return good, f"of which {names[good]!r} is good, {why}"
