"""Keeping the warnings and versions of a piece of work, for its report."""

import logging
import platform
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import metadata

from silentspeech import __version__
from silentspeech.runtime.workers import Item, Result

_LIBRARIES = ("numpy", "scipy", "numba", "av", "opencv-python-headless")


class _Collector(logging.Handler):
    def __init__(self, thread: int | None) -> None:
        super().__init__(logging.WARNING)
        self._thread = thread
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if self._thread in (None, record.thread) and record.getMessage() not in self.messages:
            self.messages.append(record.getMessage())
        # Where logging is not set up, Python shows warnings. Collecting them must not hide them.
        handlers = [*logging.getLogger("silentspeech").handlers, *logging.root.handlers]
        if logging.lastResort and handlers[:1] == [self] and all(isinstance(h, _Collector) for h in handlers):
            logging.lastResort.handle(record)


@contextmanager
def collecting_warnings(thread: int | None = None) -> Iterator[list[str]]:
    """Yield a list that gathers each distinct warning of the library, or of one thread, in the block."""
    collector, logger = _Collector(thread), logging.getLogger("silentspeech")
    logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        logger.removeHandler(collector)


def noting_warnings(work: Callable[[Item], Result], item: Item) -> tuple[Result, list[str]]:
    """The result of `work` and its own warnings, whatever other threads are doing."""
    with collecting_warnings(threading.get_ident()) as warnings:
        return work(item), warnings


def repeat_warnings(warnings: Iterable[str]) -> None:
    """Give the warnings of work that was done earlier, or in another process."""
    for warning in warnings:
        logging.getLogger(__name__).warning("%s", warning)


def unpacked(noted: tuple[Result, list[str]]) -> Result:
    """The result from `noting_warnings` in another process. Its warnings are repeated here."""
    repeat_warnings(noted[1])
    return noted[0]


def versions() -> dict[str, str]:
    """Of what decides a result."""
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"silent-speech": __version__, "python": platform.python_version(), **libraries}
