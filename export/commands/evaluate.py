"""Test a recipe on frames that it was not taught from. Exits 0, 1 if it fails a criterion, or 2 on an error."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from rich import box, table
from rich.console import Console

from edge.cli import quiet_decoders
from edge.errors import PickglassError
from edge.files import check_writable, printable, write_whole
from export.evaluation.criteria import Criteria
from export.evaluation.evaluation import NO_CRITERIA, Evaluation, evaluate
from export.evaluation.frame_lists import as_csv, as_json, is_own
from export.evaluation.summary import Table

_STANDARD_OUTPUT = Path("-")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", type=Path, metavar="FILE", help="the recipe")
    add("folder", type=Path, metavar="DIR", help="good/ beside one folder per kind, labelled frames, or a good video")
    add("--min-caught", type=_percent, metavar="PERCENT", help="to pass, reject at least this many faulty frames")
    add("--max-false-rejects", type=_percent, metavar="PERCENT", help="to pass, reject at most this many good frames")
    add("--confident", action="store_true", help="the whole 95%% interval must meet each criterion")
    add("--compare", type=Path, metavar="OTHER", help="also judge the same frames with this recipe")
    add("--report", type=Path, metavar="FILE.html", help="write a page to print and sign, with charts and heat maps")
    add("--csv", type=Path, metavar="FILE.csv", help="write a row for every frame")
    add(
        "--json",
        type=Path,
        nargs="?",
        const=_STANDARD_OUTPUT,
        metavar="FILE.json",
        help="write the result and every frame; with no file, print that and nothing else",
    )


@quiet_decoders()
def main(options: Namespace) -> int:
    criteria = _criteria(options)
    only_json = options.json == _STANDARD_OUTPUT
    _check_output(options.report, "the report", ".html", ".htm")
    _check_output(options.csv, "--csv", ".csv")
    _check_output(None if only_json else options.json, "--json", ".json")
    evaluation = evaluate(options.recipe, options.folder, criteria, options.compare)
    if only_json:
        print(as_json(evaluation))
    else:
        _show(evaluation)
    for path, make in ((options.report, _page), (options.csv, as_csv), (options.json, as_json)):
        if path and path != _STANDARD_OUTPUT:
            write_whole(path, make(evaluation).encode())
            if not only_json:
                print(f"Wrote {printable(path)}")
    return 2 if evaluation.has_errors else int(evaluation.result == "FAIL")


def _criteria(options: Namespace) -> Criteria:
    if options.min_caught and options.min_caught <= 1:  # taken at its word, it would pass nearly any recipe
        raise PickglassError(f"--min-caught is in percent, and {options.min_caught:g}% is too low", "for 95%, give 95")
    if options.confident and options.min_caught is None and options.max_false_rejects is None:
        raise PickglassError("--confident needs a criterion", "give --min-caught or --max-false-rejects")
    return Criteria(options.min_caught, options.max_false_rejects, options.confident)


def _percent(text: str) -> float:
    number = re.fullmatch(r"(\d+(?:[.,]\d*)?|\.\d+) ?%?", text.strip())
    if not number or (value := float(number[1].replace(",", "."))) > 100:
        raise ArgumentTypeError(f"{text!r} is not a percentage from 0 to 100")
    return value


def _check_output(path: Path | None, name: str, *suffixes: str) -> None:
    """A slip must overwrite neither a recipe nor labels."""
    if not path:
        return
    if path.suffix.lower() not in suffixes:
        raise PickglassError(f"{name} cannot be written to {path}", f"give a name that ends in {suffixes[0]}")
    check_writable(path)
    if suffixes[0] != ".html" and path.is_file() and path.stat().st_size and not is_own(path):
        raise PickglassError(f"{path} exists, and is not an earlier result", "give another name, or remove it")


def _page(evaluation: Evaluation) -> str:
    from export.evaluation.report import render  # slow to import

    return render(evaluation)


def _show(evaluation: Evaluation) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for headline in evaluation.summary.headlines:
        console.print(f"{headline.name:17}{headline.value:>8}  {headline.detail}", soft_wrap=True)
    for each in evaluation.summary.tables:
        _show_table(console, each)
    if evaluation.result:
        _show_table(console, evaluation.checks_table)
    console.print()
    for line in (*evaluation.notes, *(f"Warning: {warning}" for warning in evaluation.warnings)):
        console.print(line, soft_wrap=True)
    console.print(f"Result: {evaluation.result}" if evaluation.result else NO_CRITERIA, style="bold", soft_wrap=True)


def _show_table(console: Console, shown: Table) -> None:
    first, *others = shown.columns
    columns = [table.Column(first, overflow="fold")]
    columns += [table.Column(name, justify="right", overflow="fold") for name in others]
    grid = table.Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for row in shown.rows:
        grid.add_row(*map(str, row))
    console.print(f"\n{shown.title}", style="bold")
    console.print(grid)
    if shown.note:
        console.print(shown.note, style="dim")
