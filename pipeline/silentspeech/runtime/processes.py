"""This machine's workers: threads for long kernels, and forked processes for work of many short calls."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from silentspeech.errors import InputError
from silentspeech.runtime.notes import noting_warnings, unpacked
from silentspeech.runtime.workers import Item, Result, Shared, Threads, in_order

_inherited: list[Callable[[Any], Any]] = []
"""In a worker process, its work. What the items share comes with the fork, and is never copied."""


class Local(Threads):
    """`Workers` on this machine."""

    def map_apart(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
    ) -> Iterator[Result]:
        """See `Workers.map_apart`."""
        if self.jobs == 1 or len(items) <= 2 * self.jobs or not _may_fork():
            yield from self.map(function, shared, items)
            return
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
        from multiprocessing import get_context

        # The workers then inherit its kernels and libraries, where each would compile and load its own.
        yield function(shared, items[0])
        pool = ProcessPoolExecutor(self.jobs, get_context("fork"), _start, (partial(function, shared),))
        try:
            yield from map(unpacked, in_order(pool, _work, items[1:], self.jobs))
        except BrokenProcessPool as error:
            raise InputError(
                "A worker process was killed, for lack of memory or by a damaged file. Rerun with --jobs 1."
            ) from error


def _may_fork() -> bool:
    """Not on macOS, whose libraries do not survive it, nor beside a thread, whose locks would stay shut."""
    from multiprocessing import current_process

    alone = threading.active_count() == 1 and not current_process().daemon
    return sys.platform == "linux" and alone and os.access("/dev/shm", os.W_OK)  # for the pool's semaphores


def _start(work: Callable[[Any], Any]) -> None:
    _inherited[:] = [work]
    gc.freeze()  # a search for cycles would copy every page of the parent's objects
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # it would wait for threads that were not forked
    threading.Thread(target=_end_with_parent, daemon=True).start()
    handlers = logging.lastResort, *logging.getLogger("silentspeech").handlers, *logging.root.handlers
    for handler in filter(None, handlers):
        handler.addFilter(_is_not_passed_on)


def _is_not_passed_on(record: logging.LogRecord) -> bool:
    return record.levelno < logging.WARNING or not record.name.startswith("silentspeech")


def _end_with_parent() -> None:
    """An orphan would wait for ever, and hold the lock on the output folder."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work(item: Any) -> tuple[Any, list[str]]:
    return noting_warnings(_inherited[0], item)
