"""Long work on many items, with a progress bar on standard error if that is a terminal."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREADS = min(CORES, 4)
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


def track_map(work: Callable[[Item], Result], items: Sequence[Item], doing: str) -> Iterator[Result]:
    """`work` on each item, in order. It is spread over threads, which pays where it is decoding or running graphs.

    The threads rest while the caller works through a batch, so that they never lengthen the times that it measures.
    """
    if len(items) < 2:
        yield from map(work, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor, wait  # slow to import

    with ThreadPoolExecutor(_THREADS) as pool:
        batch: list[Future[Result]] = []
        for start in track(range(len(items)), doing):
            if not batch:
                batch = [pool.submit(work, item) for item in items[start : start + _BATCH]]
                wait(batch)
            yield batch.pop(0).result()
