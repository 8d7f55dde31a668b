"""Long work in the background, with its progress and outcome kept for the speaker whose it is."""

import logging
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from silentspeech.errors import InputError
from silentspeech.progress import listening
from silentspeech.studio.messages import Message, Refusal, message, message_of

MAX_WARNINGS = 50

_PHASES = {"reading": (0.0, 0.3), "learning": (0.3, 0.85), "checking": (0.85, 1.0)}
"""Each one's part of the bar."""
_OPENING_TASKS = {
    "Training": "learning",
    "Adapting": "learning",
    "Learning": "learning",
    "Choosing": "learning",
    "Decoding": "checking",
}
_STEP_SHARE = 0.25
"""Of what is left of its phase. How many steps will come is not known ahead."""

Work = Callable[[], Message]
"""Returns what tells of its success."""


class _Stopped(BaseException):
    """Unwinds the work as Ctrl-C would."""


@dataclass
class _Status:
    kind: str
    running: bool = True
    phase: str = "reading"
    progress: float = 0.0
    """Of the whole work, from 0 to 1. It never goes back."""
    outcome: Message | None = None
    failed: bool = False
    warnings: list[str] = field(default_factory=list)


class BackgroundWork(logging.Handler):
    """One piece of work at a time in a studio, since it takes every core."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._busy = threading.Lock()
        self._statuses: dict[str, _Status] = {}
        self._current = _Status("", running=False)
        self._thread: threading.Thread | None = None
        self._stopping = False
        self._step_start = 0.0

    def start(self, speaker: str, kind: str, work: Work) -> None:
        """Begin `work` on a thread that does not keep the process alive: a stopped run can be resumed."""
        if not self._busy.acquire(blocking=False):
            raise Refusal("busy")
        self._stopping, self._step_start = False, 0.0
        self._current = self._statuses[speaker] = _Status(kind)
        self._thread = threading.Thread(target=self._run, args=(work, self._current), daemon=True)
        self._thread.start()

    def stop(self, speaker: str) -> None:
        """End this speaker's work at its next step."""
        if self._statuses.get(speaker) is self._current:
            self._stopping = True

    def status(self, speaker: str) -> dict[str, Any] | None:
        """The speaker's present or last work, as JSON."""
        return asdict(self._statuses[speaker]) if speaker in self._statuses else None

    def forget(self, speaker: str) -> None:
        """Drop the speaker's last outcome, before a change that outdates it; refused while work runs."""
        if speaker in self._statuses and self._statuses[speaker].running:
            raise Refusal("busy")
        self._statuses.pop(speaker, None)

    def emit(self, record: logging.LogRecord) -> None:
        """Keep one of the library's warnings, unless another tab's request caused it."""
        if threading.current_thread() is self._thread and len(self._current.warnings) < MAX_WARNINGS:
            self._current.warnings.append(record.getMessage())

    def _advance(self, task: str, done: int, total: int) -> None:
        if self._stopping:
            raise _Stopped
        status = self._current
        opened = next((phase for name, phase in _OPENING_TASKS.items() if task.startswith(name)), "reading")
        status.phase = max(status.phase, opened, key=_PHASES.__getitem__)
        start, end = _PHASES[status.phase]
        if not done:
            self._step_start = max(status.progress, start)
        gained = _STEP_SHARE * (end - self._step_start) * min(1, done / max(1, total))
        status.progress = max(status.progress, self._step_start + gained)

    def _run(self, work: Work, status: _Status) -> None:
        library = logging.getLogger("silentspeech")
        library.addHandler(self)
        outcome, failed = message("job.crashed"), True
        try:
            with listening(self._advance):
                outcome, failed = work(), False
        except _Stopped:
            outcome = message("job.stopped")
        except (InputError, OSError) as error:
            outcome = message_of(error)
        finally:
            library.removeHandler(self)
            self._busy.release()
            status.outcome, status.failed, status.running = outcome, failed, False
