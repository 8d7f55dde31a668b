"""Keeping the warnings and versions of a piece of work, for its report."""

import logging
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import metadata

from silentspeech import __version__
from silentspeech.workers import Item, Result

_LIBRARIES = ("numpy", "scipy", "numba", "av", "opencv-python-headless")


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() not in self.messages:
            self.messages.append(record.getMessage())


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Yield a list that gathers each distinct warning of the library while the block runs."""
    collector, logger = _Collector(), logging.getLogger("silentspeech")
    logger.addHandler(collector)
    try:
        yield collector.messages
    finally:
        logger.removeHandler(collector)


def noting_warnings(work: Callable[[Item], Result], item: Item) -> tuple[Result, list[str]]:
    """In another process: the result of `work`, with its warnings, for `repeat_warnings`."""
    with collecting_warnings() as warnings:
        return work(item), warnings


def repeat_warnings(noted: tuple[Result, list[str]]) -> Result:
    """Give the warnings of work that was done elsewhere, and return its result."""
    for warning in noted[1]:
        logging.getLogger(__name__).warning("%s", warning)
    return noted[0]


def versions() -> dict[str, str]:
    """Of what decides a result."""
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"silent-speech": __version__, "python": platform.python_version(), **libraries}
