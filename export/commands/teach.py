"""Learn a recipe from a folder of frames. With no options, teaching chooses the settings for you."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from edge.cli import quiet_decoders
from edge.config.reader import demands, load_config
from edge.errors import PickglassError
from edge.files import check_writable, printable
from edge.images import SUFFIXES, read_frame
from edge.inspection.detectors import NAMES
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import Box, LineSpeed, Manifest, Polygon
from edge.videos import is_video
from export.teaching.costs import BOARDS
from export.teaching.options import PIXELS, USUAL_FPS, ForeignModel, Options


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="good frames, a video, or frames sorted into folders or labelled")
    add("-o", "--output", type=Path, required=True, metavar="FILE", help="the recipe to write")
    built_in = [name for name in NAMES if name != "own"]
    add("--detector", dest="detectors", action="append", choices=built_in, help="use only these; may be repeated")
    add(
        "--accept",
        type=printable,
        action="append",
        metavar="KIND",
        help="a kind of defect that passes; may be repeated",
    )
    add("--subject", choices=("web", "part"), help="what the frames show (default: teaching decides)")
    add(
        "--material",
        choices=("continuous", "pieces"),
        help="whether belt across a web is a tear, or a gap between pieces (default: pieces if a frame shows one)",
    )
    add("--region", type=_box, metavar="X,Y,W,H", help="inspect only this box")
    add(
        "--ignore", type=_polygon, action="append", metavar="X,Y,X,Y,X,Y...", help="an area to ignore, or the word none"
    )
    add("--ignore-on", type=Path, metavar="FRAME", help="the picture of a part that --ignore was drawn on")
    add("--mm-per-pixel", type=_positive, metavar="N", help="the picture's scale, for positions and sizes in mm")
    add("--smallest-defect", type=_positive, metavar="N", help="the size to find: in mm, or in pixels with no scale")
    add("--bits", type=int, choices=(10, 12, 14, 16), help="the bits that 16-bit files use, if teaching guesses wrong")
    add("--like", type=Path, metavar="OLD", help="make the next revision of this recipe, keeping its settings")
    rate = parser.add_mutually_exclusive_group().add_argument
    rate("--false-reject-percent", type=_positive, metavar="N", help="the share of good frames to reject (default 1)")
    rate(
        "--false-alarms-per-hour", type=_positive, metavar="N", help="the same for a moving web, at --fps or else at 30"
    )
    add("--fps", type=_positive, metavar="N", help="the frames a second that the unit must inspect")
    add("--budget-ms", type=_positive, metavar="N", help="the time for one frame; with no --fps, one frame at a time")
    add("--workers", type=int, choices=range(1, 65), metavar="N", help="the unit's workers, if its unit.toml sets them")
    add("--config", type=Path, metavar="FILE", help="take the rate and the budget from this unit.toml")
    add("--board", choices=BOARDS, default=Options.board, help="the board that will run the recipe (default pi5)")
    add("--models", type=Path, metavar="DIR", help="take the pretrained weights from here, and download none")
    add("--keep-all", action="store_true", help="use every good frame, even those that look wrong")
    add("--allow-blind", action="store_true", help="write the recipe even if it sees almost nothing")
    add = parser.add_argument_group("a model that you trained").add_argument
    add("--model", type=Path, metavar="FILE", help="run this .onnx, .skops, .joblib or .npz model, and find its limit")
    add("--trust-model", action="store_true", help="load a joblib file, although that runs any code that is in it")
    add("--pixels", choices=PIXELS, help="the range that it was trained on (usually 0-1; signed is -1 to 1)")
    add("--bgr", action="store_true", help="it takes blue first, as OpenCV gives it")
    add(
        "--model-view", choices=("whole", "tiles"), help="it sees the whole frame resized, or tiles (default: try both)"
    )
    add("--model-size", type=_size, metavar="WxH", help="the size of its pictures, if its input does not tell")
    add("--model-output", metavar="NAME", help="the output to read (default: try each)")
    add("--good-class", metavar="NAME", help="the class of good product, by name or by number from 0")
    add("--defect-is", choices=("high", "low"), help="what its score or map is on a defect")
    add("--activation", choices=("relu", "tanh", "logistic", "identity"), help="between the layers of an .npz file")


@quiet_decoders()
def main(arguments: Namespace) -> int:
    if arguments.output.suffix.lower() in SUFFIXES or is_video(arguments.output):  # a slip must not overwrite a frame
        raise PickglassError(
            f"{arguments.output} is the name of an image or video", "give -o a name such as cloth.recipe"
        )
    if arguments.model and arguments.output.resolve() == arguments.model.resolve():
        raise PickglassError(f"{arguments.output} is your model", "give -o a name such as cloth.recipe")
    check_writable(arguments.output)
    from export.teaching.teach import teach, teach_again

    old = load_recipe(arguments.like) if arguments.like else None
    options = _options(arguments, old.manifest if old else None)
    recipe = teach_again(arguments.folder, options, old) if old else teach(arguments.folder, options)
    recipe.save(arguments.output)
    assert recipe.manifest.judgement
    print(*recipe.manifest.teaching, "", *recipe.manifest.judgement.lines, f"Wrote {arguments.output}", sep="\n")
    return 0


def _options(arguments: Namespace, old: Manifest | None) -> Options:
    options = Options(frames_per_second=arguments.fps, budget_ms=arguments.budget_ms)
    if arguments.config:
        config = load_config(arguments.config)
        fps, budget_ms = demands(config)
        options = Options(
            frames_per_second=arguments.fps or fps, budget_ms=arguments.budget_ms or budget_ms, workers=config.workers
        )
    elif old and not (arguments.fps or arguments.budget_ms):
        line = old.taught_for or LineSpeed(USUAL_FPS)  # which every recipe of the first release could hold
        options = Options(frames_per_second=line.frames_per_second, budget_ms=line.budget_ms, workers=line.workers)
    if old:
        kept = {name: getattr(old, name) for name in ("subject", "camera", "mm_per_pixel")}
        options = replace(options, region=old.view.region, ignore=old.view.ignore, **kept)
        if (pieces := old.models.get("material", {}).get("pieces")) is not None and arguments.subject != "part":
            options = replace(options, material="pieces" if pieces else "continuous")
    names = (
        "subject",
        "material",
        "region",
        "mm_per_pixel",
        "smallest_defect",
        "bits",
        "board",
        "workers",
        "models",
        "keep_all",
        "allow_blind",
    )
    given: dict[str, Any] = {name: getattr(arguments, name) for name in names}
    for name in ("detectors", "accept", "ignore"):
        if values := getattr(arguments, name):
            given[name] = tuple(dict.fromkeys(filter(None, values)))
    given["model"] = _model(arguments)
    if arguments.ignore_on:
        given["ignore_on"] = read_frame(arguments.ignore_on)
    if arguments.false_reject_percent:
        given["false_reject_rate"] = arguments.false_reject_percent / 100
    if arguments.false_alarms_per_hour:
        given["false_reject_rate"] = arguments.false_alarms_per_hour / (3600 * (options.frames_per_second or USUAL_FPS))
    return replace(options, **{name: value for name, value in given.items() if value is not None})


def _model(arguments: Namespace) -> ForeignModel | None:
    model = ForeignModel(
        arguments.model,
        trusted=arguments.trust_model,
        pixels=arguments.pixels,
        bgr=arguments.bgr,
        view=arguments.model_view,
        size=arguments.model_size,
        output=arguments.model_output,
        good_class=arguments.good_class,
        defect_is=arguments.defect_is,
        activation=arguments.activation,
    )
    if not arguments.model and model != ForeignModel(None):
        raise PickglassError("some options describe a model, but none is given", "give --model FILE, or leave them out")
    return model if arguments.model else None


def _size(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{0,3})(?:[x,]([1-9]\d{0,3}))?", text.lower())):
        raise ArgumentTypeError(f"{text!r} is not a width and a height, written like 224x224")
    return int(match[1]), int(match[2] or match[1])


def _positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise ArgumentTypeError(f"{text!r} is not a number above 0, written like 0.5")
    return number


def _box(text: str) -> Box:
    try:
        return msgspec.convert(dict(zip(Box.__struct_fields__, map(int, text.split(",")), strict=True)), Box)
    except (ValueError, msgspec.ValidationError) as error:
        raise ArgumentTypeError(f"{text!r} is not X,Y,WIDTH,HEIGHT in whole pixels") from error


def _polygon(text: str) -> Polygon | None:
    if text.lower() == "none":
        return None
    try:
        numbers = [int(number) for number in text.split(",")]
        corners: Polygon = msgspec.convert(list(zip(numbers[::2], numbers[1::2], strict=True)), Polygon)
    except (ValueError, msgspec.ValidationError) as error:
        raise ArgumentTypeError(f"{text!r} is not three or more X,Y corners in whole pixels") from error
    return corners
