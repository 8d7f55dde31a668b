"""Progress and warnings on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from silentspeech.progress import listening

QUIET_SECONDS = 10
"""Between two lines of progress in a log file."""


class _Terminal(logging.Handler):
    """Bars on a terminal, and a line now and then elsewhere."""

    def __init__(self) -> None:
        super().__init__()
        self._bars: dict[str, Any] = {}
        self._last_line = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self._write(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())

    def show(self, task: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            from tqdm import tqdm

            if task not in self._bars:
                self._bars[task] = tqdm(desc=task, total=total, leave=False, delay=0.5)
            self._bars[task].update(done - self._bars[task].n)
            if done >= total:
                self._bars.pop(task).close()
        elif 0 < done < total and time.monotonic() - self._last_line > QUIET_SECONDS:
            self._write(f"{task}: {done} of {total}")

    def close(self) -> None:
        while self._bars:
            self._bars.popitem()[1].close()
        super().close()

    def _write(self, line: str) -> None:
        for bar in self._bars.values():
            bar.clear()
        print(line, file=sys.stderr, flush=True)
        self._last_line = time.monotonic()


@contextmanager
def showing_progress() -> Iterator[None]:
    """Show the library's progress, notes and warnings while the block runs."""
    terminal, logger = _Terminal(), logging.getLogger("silentspeech")
    logger.addHandler(terminal)
    logger.setLevel(logging.INFO)
    try:
        with listening(terminal.show):
            yield
    finally:
        logger.removeHandler(terminal)
        terminal.close()
