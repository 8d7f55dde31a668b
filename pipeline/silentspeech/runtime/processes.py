"""This machine's workers: threads for long kernels, and loky's processes for work of many short calls."""

import importlib
import logging
import math
import signal
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from silentspeech.errors import InputError
from silentspeech.runtime.notes import noting_warnings, unpacked
from silentspeech.runtime.workers import Item, Result, Shared, Threads, in_order

WORTH_SECONDS = 1.0
"""Of work left, from which starting processes pays."""
_IDLE_SECONDS = 20
"""After which a process ends, also one whose parent was killed."""


class Local(Threads):
    """`Workers` on this machine."""

    def __init__(self, jobs: int = 1) -> None:
        super().__init__(jobs)
        self._last_used = -math.inf

    def start_processes(self, module: str) -> tuple[Executor, Future[None]] | None:
        """See `Workers.start_processes`. The future is done when one of them is ready."""
        if self.jobs == 1:
            return None
        from loky import get_reusable_executor

        pool = get_reusable_executor(
            self.jobs, timeout=_IDLE_SECONDS, initializer=_start, env={"OPENBLAS_NUM_THREADS": "1"}
        )
        self._last_used = time.monotonic()
        with _ignoring_ctrl_c():  # new processes inherit that, long before `_start`
            imports = [pool.submit(_import, module) for _ in range(self.jobs)]
        return pool, imports[0]

    def map_apart(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        """See `Workers.map_apart`. This process begins the work, and goes on until the others are ready."""
        left, seconds, started = deque(items), [], None
        if len(items) > 2 * self.jobs and time.monotonic() - self._last_used < _IDLE_SECONDS:
            started = self.start_processes(function.__module__)  # which are running still
        while left and not (started and started[1].done()):
            began = time.perf_counter()
            result = function(shared, left.popleft())
            seconds.append(time.perf_counter() - began)  # the first also loads libraries and kernels
            if not started and min(seconds[1:], default=0) * len(left) > WORTH_SECONDS:
                started = self.start_processes(function.__module__)
            yield result
        if left and started:
            work = partial(noting_warnings, partial(function, shared))
            try:
                yield from map(unpacked, in_order((started[0].submit(work, one) for one in left), self.jobs))
            except BrokenExecutor as error:
                raise InputError(
                    "A worker process was killed by lack of memory or a damaged file. Rerun with --jobs 1."
                ) from error
            self._last_used = time.monotonic()


@contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    with ExitStack() as restoring:
        with suppress(ValueError):  # only the main thread may
            restoring.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    logging.getLogger("silentspeech").addHandler(logging.NullHandler())  # and shows the warnings


def _import(module: str) -> None:
    importlib.import_module(module)
