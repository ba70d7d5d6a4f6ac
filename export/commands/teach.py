"""Learn a recipe from a folder of frames."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from edge.detectors import NAMES
from export.teaching import Options, teach


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE")
    parser.add_argument("--detector", action="append", default=[], choices=NAMES)
    parser.add_argument("--accept", action="append", default=[], metavar="KIND")
    parser.add_argument("--mm-per-pixel", type=float)


def main(options: Namespace) -> int:
    teach(options.folder, Options(options.detector, tuple(options.accept), mm_per_pixel=options.mm_per_pixel)).save(
        options.output
    )
    return 0
