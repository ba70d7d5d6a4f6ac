"""Show or set a recipe's sensitivity. It multiplies every score, so a higher one rejects more."""

import zipfile
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import suppress
from pathlib import Path

from edge.errors import PickglassError
from edge.files import printable
from edge.recipe.archive import load_recipe
from edge.recipe.manifest import SENSITIVITY_RANGE


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="FILE", help="the recipe")
    parser.add_argument(
        "value", type=_sensitivity, nargs="?", metavar="N", help="1 is as taught; leave it out to show it"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="NEW", help="write the next revision here, not over FILE")


def main(options: Namespace) -> int:
    recipe, output = load_recipe(options.recipe), options.output or options.recipe
    old = recipe.manifest.sensitivity
    if options.value is None:
        if options.output:
            raise PickglassError("there is no sensitivity to write", "give one after the recipe, such as 1.2")
        print(f"{old:g}")
        return 0
    if output != options.recipe and output.is_file() and not zipfile.is_zipfile(output):  # a slip must cost no frame
        raise PickglassError(f"{output} exists and is not a recipe", "give -o a name such as cloth.recipe")
    new = recipe.revised(f"Sensitivity set from {old:g} to {options.value:g}", sensitivity=options.value)
    new.save(output)
    print(printable(f"Wrote {output}: revision {new.manifest.revision}, sensitivity {options.value:g} (was {old:g})"))
    return 0


def _sensitivity(text: str) -> float:
    low, high = SENSITIVITY_RANGE
    with suppress(ValueError):
        if low <= (number := float(text.replace(",", "."))) <= high:
            return number
    raise ArgumentTypeError(f"{text!r} is not a number from {low:g} to {high:g}, such as 1.2")
