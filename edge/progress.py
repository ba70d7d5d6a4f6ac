"""Progress bars on standard error, shown only to a terminal."""

import sys
from collections.abc import Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def track(items: Sequence[Item], doing: str) -> Iterable[Item]:
    if len(items) < 2 or not sys.stderr.isatty():
        return items
    from rich.console import Console  # slow to import, and most runs of `inspect` need no bar
    from rich.progress import Progress

    def with_bar() -> Iterable[Item]:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
            yield from progress.track(items, description=doing)

    return with_bar()
