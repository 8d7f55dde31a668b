"""Mapping a pure function over batches of work, on this machine's threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol, TypeVar

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")
Other = TypeVar("Other")


class Workers(Protocol):
    """Threads or a cluster. Results come in the order of the items, so sums do not depend on which."""

    @property
    def jobs(self) -> int:
        """How many items are worked on at once on this machine."""

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function(shared, item)` for each item.

        For a cluster, `function` stands at a module's top level, and its arguments can be pickled.
        """

    def map_apart(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        """As `map`, in processes where there can be any.

        For work of many short calls, such as reading images, between which threads would queue for the
        interpreter lock. What is shared, the items and the results are pickled, so they should be small.
        """
        return self.map(function, shared, items)

    def start_processes(self, module: str) -> object:
        """Have any processes start and import `module` now, because much work for `map_apart` will follow."""
        return None


@dataclass
class Threads(Workers):
    """Workers in this process. Kernels and BLAS release the interpreter lock."""

    jobs: int = 1

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """See `Workers.map`."""
        if self.jobs == 1:
            yield from (function(shared, item) for item in items)
            return
        pool = ThreadPoolExecutor(self.jobs)
        try:
            yield from in_order((pool.submit(function, shared, item) for item in items), self.jobs)
        finally:
            pool.shutdown(wait=False)


def in_order(submitted: Iterable[Future[Result]], jobs: int) -> Iterator[Result]:
    """The results of work that is submitted as it is asked for. Few wait at a time, to bound memory."""
    waiting: deque[Future[Result]] = deque()
    try:
        for future in submitted:
            waiting.append(future)
            if len(waiting) > 2 * jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


SERIAL = Threads(1)


def side_by_side(main: Callable[[], Result], aside: Callable[[], Other], jobs: int) -> tuple[Result, Other]:
    """Both results. With several jobs `aside` gets a thread, which pays while `main` waits for kernels."""
    if jobs == 1:
        first = aside()
        return main(), first
    with ThreadPoolExecutor(1) as thread:
        other = thread.submit(aside)
        return main(), other.result()


def available_cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    """`items` in runs of `size`. The size must not depend on the number of jobs where results are summed."""
    return [items[start : start + size] for start in range(0, len(items), size)]
