"""Long work on many items, with a progress bar on standard error if that is a terminal."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS = min(os.cpu_count() or 1, 4)
_BATCH = 2 * _THREADS


def track(items: Sequence[Item], doing: str) -> Iterable[Item]:
    if len(items) < 2 or not sys.stderr.isatty():
        return items
    from rich.console import Console  # slow to import, and most runs of `inspect` need no bar
    from rich.progress import Progress

    def with_bar() -> Iterable[Item]:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
            yield from progress.track(items, description=doing)

    return with_bar()


def track_reading(read: Callable[[Item], Result], items: Sequence[Item], doing: str) -> Iterator[Result]:
    """`read` of each item, in order. Decoding is most of the work on large files, so it is spread over the cores.

    The threads rest while the caller works through a batch, so that they never lengthen the times that it measures.
    """
    if len(items) < 2:
        yield from map(read, items)
        return
    from concurrent.futures import ThreadPoolExecutor, wait  # slow to import

    with ThreadPoolExecutor(_THREADS) as pool:
        for start in track(range(0, len(items), _BATCH), doing):
            batch = [pool.submit(read, item) for item in items[start : start + _BATCH]]
            wait(batch)
            while batch:
                yield batch.pop(0).result()
