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
    return track_stream(items, len(items), doing)


def track_stream(items: Iterable[Item], total: int | None, doing: str) -> Iterator[Item]:
    """`total` is None if it is not known."""
    if total in (0, 1) or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console  # slow to import, and most runs of `inspect` need no bar
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(items, total, description=doing)


def track_map(work: Callable[[Item], Result], items: Sequence[Item], doing: str) -> Iterator[Result]:
    return track_stream(in_batches(work, items), len(items), doing)


def in_batches(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`work` on each item, in order. It is spread over threads, which pays where it is decoding or running graphs.

    The threads rest while the caller works through a batch, so that they never lengthen the times that it measures.
    """
    if len(items) < 2:
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor, wait  # slow to import

    with ThreadPoolExecutor(_THREADS) as pool:
        for start in range(0, len(items), _BATCH):
            batch = [pool.submit(work, item) for item in items[start : start + _BATCH]]
            wait(batch)
            while batch:
                yield batch.pop(0).result()
