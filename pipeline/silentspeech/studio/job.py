"""Long work in the background, with its progress and warnings kept for the page."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from silentspeech.errors import InputError, explain
from silentspeech.progress import listening

MAX_WARNINGS = 50


class _Stopped(BaseException):
    """Unwinds the work as Ctrl-C would."""


class BackgroundWork(logging.Handler):
    """One piece of work at a time. The work returns the sentence that tells of its success."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._busy = threading.Lock()
        self._stopping = self._failed = False
        self._step = ("", 0, 0)
        self._outcome = ""
        self._warnings: list[str] = []

    def start(self, work: Callable[[], str]) -> None:
        """Begin `work` on a thread that does not keep the process alive: a stopped run can be resumed."""
        if not self._busy.acquire(blocking=False):
            raise InputError("Training is under way. Wait for it, or stop it.")
        self._stopping, self._step, self._outcome, self._warnings = False, ("Starting", 0, 0), "", []
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def stop(self) -> None:
        """End the work at its next step."""
        self._stopping = True

    def status(self) -> dict[str, Any]:
        """As JSON."""
        task, done, total = self._step
        return {
            "running": self._busy.locked(),
            "task": task,
            "done": done,
            "total": total,
            "outcome": self._outcome,
            "failed": self._failed,
            "warnings": list(self._warnings),
        }

    def emit(self, record: logging.LogRecord) -> None:
        """Keep one of the library's warnings."""
        if len(self._warnings) < MAX_WARNINGS:
            self._warnings.append(record.getMessage())

    def _advance(self, task: str, done: int, total: int) -> None:
        if self._stopping:
            raise _Stopped
        self._step = (task, done, total)

    def _run(self, work: Callable[[], str]) -> None:
        library = logging.getLogger("silentspeech")
        library.addHandler(self)
        self._failed, outcome = True, "It failed. The terminal in which the studio runs shows why."
        try:
            with listening(self._advance):
                outcome = work()
            self._failed = False
        except _Stopped:
            outcome = "Stopped. Finished steps will be reused next time."
        except (InputError, OSError) as error:
            outcome = explain(error)
        finally:
            library.removeHandler(self)
            self._outcome = outcome
            self._busy.release()
