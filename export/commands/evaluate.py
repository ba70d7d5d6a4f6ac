"""Measure a recipe on labelled frames that it was not taught from. Exits 0, or 2 if a file could not be used."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rich import box, table
from rich.console import Console

from edge.cli import quiet_decoders
from edge.errors import PickglassError
from edge.files import check_writable, printable, write_whole
from edge.inspection.inspector import Inspector
from edge.recipe.archive import load_recipe
from export.data.dataset import read_dataset
from export.evaluation.outcomes import judge_all
from export.evaluation.summary import Summary, summarise
from export.evaluation.sweep import sweep


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("recipe", type=Path, metavar="FILE")
    parser.add_argument("folder", type=Path, metavar="DIR", help="good/ beside one folder per kind, or those in test/")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="also write a page with charts and heat maps")


@quiet_decoders()
def main(options: Namespace) -> int:
    if options.report and options.report.suffix.lower() not in (".html", ".htm"):  # a slip must not overwrite a recipe
        raise PickglassError(f"the report {options.report} is a web page", "give a name that ends in .html")
    if options.report:
        check_writable(options.report)
    recipe = load_recipe(options.recipe)
    inspector, data = Inspector(recipe), read_dataset(options.folder, "test")
    outcomes = judge_all(inspector, [*data.good, *data.faulty])
    if not outcomes.good and not outcomes.faulty:
        raise PickglassError(f"no frame in {options.folder} could be used", "give frames like those that were taught")
    summary = summarise(outcomes, sweep(recipe, outcomes.good), recipe.manifest.mm_per_pixel)
    _show(summary)
    if options.report:
        from export.evaluation.report import render

        page = render(inspector, outcomes, summary, options.recipe, recipe.digest, options.folder)
        write_whole(options.report, page.encode())
        print(f"\nWrote {printable(options.report)}")
    return 2 if outcomes.unusable or outcomes.bad_masks else 0


def _show(summary: Summary) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for headline in summary.headlines:
        console.print(f"{headline.name:17}{headline.value:>8}  {headline.detail}", soft_wrap=True)
    for each in summary.tables:
        first, *others = each.columns
        columns = [table.Column(first, overflow="fold"), *(table.Column(name, justify="right") for name in others)]
        grid = table.Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for row in each.rows:
            grid.add_row(*map(str, row))
        console.print(f"\n{each.title}", style="bold")
        console.print(grid)
        if each.note:
            console.print(each.note, style="dim")
