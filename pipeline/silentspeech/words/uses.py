"""Confirmed uses of enrolled phrases: a file for each in `uses/`, which enrolling anew leaves alone."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from silentspeech.arrays import Floats
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.files import accessing
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.runtime.cache import digest
from silentspeech.words.exemplar import MAX_FRAMES

MAX_USES = 4
"""Of each phrase. A new one replaces the oldest; enrolled takes are never replaced."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Uses:
    """The uses of one speaker, as statics of `frontend`. No picture is kept."""

    model: Path
    speaker: str
    frontend: Frontend

    def read(self, words: Iterable[str]) -> Iterator[tuple[str, Floats]]:
        """The newest uses of these phrases. A damaged one is passed over, with a warning."""
        for word in words:
            for path in self._files(word)[-MAX_USES:]:
                try:
                    statics = read_parameters(path).values
                    if not 0 < len(statics) <= MAX_FRAMES or statics.shape[1] != self.frontend.width:
                        raise InputError(f"{path} does not fit the enrolled phrases.")
                except InputError as error:
                    _log.warning("A confirmed use of '%s' is left out, and can be deleted: %s", word, error)
                else:
                    yield word, statics

    def add(self, word: str, statics: Floats) -> None:
        """Store (T, width) `statics`, and then delete the uses of `word` beyond the bound."""
        earlier, path = self._files(word), self._folder / f"{self._prefix(word)}-{time.time_ns():020}.htk"
        with accessing(self._folder):
            write_parameters(path, statics, self.frontend.rate)
            for old in earlier[: max(len(earlier) + 1 - MAX_USES, 0)]:
                old.unlink(missing_ok=True)

    def drop_newest(self, word: str) -> None:
        """Delete the use of `word` that was added last."""
        with accessing(self._folder):
            for path in self._files(word)[-1:]:
                path.unlink(missing_ok=True)

    @property
    def _folder(self) -> Path:
        return self.model / "uses"

    def _files(self, word: str) -> list[Path]:
        return sorted(self._folder.glob(f"{self._prefix(word)}-*.htk"))

    def _prefix(self, word: str) -> str:
        """Flow and points mean the same after enrolling anew; coefficients of other eigenimages do not."""
        frontend = self.frontend
        bases = [view.eigen and view.eigen.components[0] for view in frontend.views.values()]
        return digest(self.speaker, word, frontend.streams, frontend.width, frontend.rate, bases)
