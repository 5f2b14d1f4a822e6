"""Run a function over a stream of work, on threads or on any executor, in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """Return `threads`, or for None the number of cores that this process may use."""
    if threads is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if threads < 1:
        raise ValueError(f"threads must be at least 1, got {threads}")
    return threads


def worker_count(threads: int | None, executor: Executor | None) -> int:
    """Return how many items an executor works on at once, or with none, the threads do."""
    # Executors have no public size, but the standard ones and Dask agree on this name.
    return getattr(executor, "_max_workers", thread_count(threads))


def batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Cut a stream into lists of up to `size` items."""
    if isinstance(items, list):  # Slices are twice as quick.
        yield from (items[start : start + size] for start in range(0, len(items), size))
        return
    items = iter(items)
    while batch := list(islice(items, size)):
        yield batch


def ordered_map(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    threads: int | None = None,
    executor: Executor | None = None,
) -> Iterator[Result]:
    """Like `map`, with a few items per worker under way at once, so that memory stays bounded."""
    workers = worker_count(threads, executor)
    items = iter(items)
    if executor:
        yield from _submit_ahead(executor, function, items, 2 * workers)
        return
    first = list(islice(items, 2 if workers > 1 else 0))
    if len(first) < 2:
        yield from map(function, chain(first, items))
        return
    # The pool lasts for one call, because threads do not survive a fork.
    with ThreadPoolExecutor(workers) as pool:
        yield from _submit_ahead(pool, function, chain(first, items), 2 * workers)


def _submit_ahead(
    executor: Executor, function: Callable[[Item], Result], items: Iterable[Item], depth: int
) -> Iterator[Result]:
    under_way: deque[Future[Result]] = deque()
    try:
        for item in items:
            under_way.append(executor.submit(function, item))
            if len(under_way) > depth:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()
    finally:
        for future in under_way:
            future.cancel()
