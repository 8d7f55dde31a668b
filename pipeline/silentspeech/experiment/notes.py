"""Keeping the warnings of a piece of work, for its report."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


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


def some(names: list[str], shown: int = 5) -> str:
    """The first few of `names`, for a message."""
    return ", ".join(names[:shown]) + (", ..." if len(names) > shown else "")
