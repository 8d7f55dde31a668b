"""Keeping the warnings and versions of a piece of work, for its report."""

import logging
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata

from silentspeech import __version__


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


def some(names: Sequence[str], shown: int = 5, separator: str = ", ") -> str:
    """The first `shown` of `names`, and how many more there are, for a message."""
    return separator.join(names[:shown]) + (f" and {len(names) - shown} more" if len(names) > shown else "")


def versions() -> dict[str, str]:
    """Of what decides a result."""
    libraries = {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "av")}
    return {"silent-speech": __version__, "python": platform.python_version(), **libraries}
