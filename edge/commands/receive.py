"""The unit's side of `deploy`: take a recipe from standard input or a folder, prove it, and make it the live one."""

import hashlib
import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from edge.board import CONFIG
from edge.board.dropped import DropFolder
from edge.cli import report
from edge.config.reader import load_config
from edge.config.schema import Config
from edge.errors import PickglassError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, default=CONFIG, metavar="FILE")
    parser.add_argument("--name", default="", help="the name of the recipe on standard input")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--sha256", help="read a recipe with this checksum from standard input")
    source.add_argument("--folder", type=Path, metavar="DIR", help="take the recipes that are new in this folder")
    source.add_argument("--rollback", action="store_true", help="go back to the recipe that ran before")


def main(options: Namespace) -> int:
    config = load_config(options.config)
    if options.folder:
        return _take_folder(options.folder, config)
    from edge.board.switching import go_live, roll_back
    from edge.recipe.archive import MAX_RECIPE_BYTES, parse_recipe

    os.nice(10)  # the line comes first
    if options.rollback:
        print(roll_back(config))
        return 0
    content = sys.stdin.buffer.read(MAX_RECIPE_BYTES + 1)
    if hashlib.sha256(content).hexdigest() != options.sha256:
        raise PickglassError("the recipe did not arrive whole, and nothing has changed", "deploy it again")
    print(go_live(options.name, parse_recipe(content, options.name), config))
    return 0


def _take_folder(path: Path, config: Config) -> int:
    folder, status = DropFolder(path, config.data), 0
    for file in folder.waiting():
        # Imported late: this runs before each start of the unit, and there is rarely anything to do.
        from edge.board.switching import go_live
        from edge.recipe.archive import load_recipe

        try:
            print(go_live(file.stem, load_recipe(file), config))
            folder.note_taken(file)
        except PickglassError as error:
            report(PickglassError(f"{file.name}: {error.cause}", error.cure))
            status = 2
    return status
