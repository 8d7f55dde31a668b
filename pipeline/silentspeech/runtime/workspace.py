"""An output folder: one job at a time, and nothing overwritten or deleted that we did not write."""

import hashlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from silentspeech import files
from silentspeech.errors import InputError
from silentspeech.wording import some

OWNER_ONLY = 0o700
"""The mode of a new folder for a face's videos or a voice, which other accounts must not read."""
PRIVATE = ".ssi"
"""The folder, inside an output folder, of the lock, the list of our files, and work that can be reused."""
_LEDGER = "written.json"
_COPYING_SECONDS = 5


class Workspace:
    """A claimed output folder. Paths are relative to it, with `/` between their parts."""

    def __init__(self, root: Path, job: str) -> None:
        self.root = root
        self.private = root / PRIVATE / job
        self.work = self.private / "work"
        self._job = job
        self.drafts = self.private / "drafts"
        """For unfinished files. The next job empties it."""
        self._ledger = self.private / _LEDGER
        self._ours: set[str] = set()
        self._versions: dict[str, list[str]] = {}
        """By file, the digests of what we last wrote there, and of what we were about to write."""
        self.facts: dict[str, list[str]] = {}
        """What a job notes for the next one, as `remember` takes it."""
        if self._ledger.exists():
            try:
                stored = json.loads(self._ledger.read_bytes())
                self._ours, self._versions = set(stored["files"]), dict(stored.get("versions", {}))
                self.facts = dict(stored.get("facts", {}))
                if stored["format"] == 1:
                    self._date_versions()
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{self._ledger} is damaged. Choose another output folder.") from error
        shutil.rmtree(self.drafts, ignore_errors=True)
        self.drafts.mkdir(parents=True)
        self.work.mkdir(exist_ok=True)

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse, before any long work, where someone else's files or edits would be lost."""
        self._require_ours(names)
        self._require_unedited(self._ours)

    def remember(self, **facts: Iterable[str]) -> None:
        """Add to the `facts`."""
        self.facts |= {name: sorted(values) for name, values in facts.items()}
        self._save_ledger()

    def reserve(self, names: Iterable[str]) -> None:
        """Enter these files as ours, before they are written."""
        new = [name for name in names if name not in self._ours]
        if new:
            self._require_ours(new)
            self._ours.update(new)
            self._save_ledger()

    @contextmanager
    def outputs(self, last: str | tuple[str, ...] = (), *, beside: bool = False) -> Iterator[Path]:
        """Yield an empty draft, whose files replace ours once the block has succeeded.

        Files named `last` are the first to go and the last to come, so where one stands the rest is whole.
        A subfolder that the draft lacks, such as another speaker's, stays. With `beside`, all such files do.
        """
        marks = (last,) if isinstance(last, str) else last
        with self.draft() as draft:
            yield draft
            made = {p.relative_to(draft).as_posix(): p for p in draft.rglob("*") if p.is_file()}
            renewed = set() if beside else {""} | {path.name for path in draft.iterdir()}
            gone = {old for old in self._ours - made.keys() if _subfolder(old) in renewed}
            self._require_unedited(gone | made.keys())
            self.reserve(made)
            digests = {name: _digest(path) for name, path in made.items()}
            self._versions |= {name: [*self._versions.get(name, ()), new] for name, new in digests.items()}
            self.remember(latest=renewed)
            order = sorted(made, key=lambda target: (made[target].name in marks, -target.count("/")))
            for target in reversed(order):
                if made[target].name in marks:
                    (self.root / target).unlink(missing_ok=True)
            self._remove(gone)
            for target in order:
                (self.root / target).parent.mkdir(parents=True, exist_ok=True)
                made[target].replace(self.root / target)
            self._versions |= {name: [new] for name, new in digests.items()}

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield an empty folder on the same disk; what is left of it is removed afterwards."""
        # Not `mkdtemp`: on Windows, what is moved out of its folder can still be read by its owner alone.
        draft = self.drafts / secrets.token_hex(6)
        draft.mkdir()
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def written(self) -> list[str]:
        """The files that are ours."""
        return sorted(self._ours)

    def amend(self, name: str, text: str) -> None:
        """Rewrite a file. If it is ours and unedited, the next job does not take that for a user's edit."""
        path = self.root / name
        unedited = _digest(path) in self._versions.get(name, ())
        files.write_text(path, text)
        if unedited:
            self._versions[name] = [_digest(path)]
            self._save_ledger()

    def withdraw(self, names: Iterable[str]) -> None:
        """Delete those of these files that are ours, since they no longer hold."""
        outdated = self._ours.intersection(names)
        self._require_unedited(outdated)
        self._remove(outdated)

    def release_unwritten(self) -> None:
        """Give up the names that were reserved and never written."""
        self._ours = {name for name in self._ours if os.path.lexists(self.root / name)}
        self._save_ledger()

    def _remove(self, gone: set[str]) -> None:
        """Delete these files of ours, and the folders that this leaves empty."""
        for name in gone:
            path = self.root / name
            if not path.parent.resolve().is_relative_to(self.root.resolve()):
                continue
            path.unlink(missing_ok=True)
            while (path := path.parent) != self.root and path.is_dir() and not any(path.iterdir()):
                path.rmdir()
        if gone:
            self._ours -= gone
            self._save_ledger()

    def _require_ours(self, names: Iterable[str]) -> None:
        if taken := [name for name in names if name not in self._ours and os.path.lexists(self.root / name)]:
            raise InputError(
                f"{self.root} already holds {some(taken)}, which 'ssi {self._job}' did not write. "
                "Choose another output folder, or move what is in the way."
            )

    def _require_unedited(self, names: set[str]) -> None:
        present = [name for name in sorted(names & self._versions.keys()) if (self.root / name).is_file()]
        if edited := [name for name in present if _digest(self.root / name) not in self._versions[name]]:
            raise InputError(
                f"{self.root} holds your edits to {some(edited)}, which 'ssi {self._job}' would replace. "
                "Choose another output folder, or move what you have edited."
            )

    def _date_versions(self) -> None:
        """A ledger of format 1 lacks most digests. A file that is later than it has been edited."""
        latest = self._ledger.stat().st_mtime + _COPYING_SECONDS
        for name in self._ours - self._versions.keys():
            if (path := self.root / name).is_file() and path.suffix != ".htk":
                self._versions[name] = [_digest(path)] if path.stat().st_mtime <= latest else []

    def _save_ledger(self) -> None:
        versions = {name: self._versions[name] for name in sorted(self._ours & self._versions.keys())}
        stored = {"format": 2, "files": sorted(self._ours), "versions": versions, "facts": self.facts}
        files.write_text(self._ledger, json.dumps(stored))


def is_left_over(root: Path, subfolder: str) -> bool:
    """Whether the job that wrote `subfolder` has run into `root` again since, and did not renew it."""
    for path in root.glob(f"{PRIVATE}/*/{_LEDGER}"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(path.read_bytes())
            if subfolder in map(_subfolder, stored["files"]) and subfolder not in stored["facts"]["latest"]:
                return True
    return False


def jobs_in(root: Path) -> list[str]:
    """The jobs that have written to this output folder."""
    return [path.parent.name for path in root.glob(f"{PRIVATE}/*/{_LEDGER}")]


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _subfolder(name: str) -> str:
    return name.partition("/")[0] if "/" in name else ""


@contextmanager
def claim(folder: files.StrPath, job: str, mode: int = 0o777) -> Iterator[Workspace]:
    """Make `folder` if need be, and hold it for the block. The system frees the lock if we are killed.

    `job` names the command: what another command wrote there counts as someone else's. `mode` is that of a
    new folder.
    """
    from filelock import FileLock, Timeout  # slow to import, and decoding claims no folder

    root = Path(folder).absolute()
    try:
        root.mkdir(mode, parents=True, exist_ok=True)
        (root / PRIVATE).mkdir(exist_ok=True)
        lock = FileLock(root / PRIVATE / "lock", timeout=0).acquire()
    except Timeout:
        raise InputError(
            f"Another job is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}. Name a folder that you can write to.") from error
    with lock:
        workspace = Workspace(root, job)
        try:
            yield workspace
        finally:
            workspace.release_unwritten()


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder for an engine's files. After a failure only the logs stay, which the error names."""
    folder = Path(tempfile.mkdtemp(prefix="ssi-", dir=parent))
    keep = ""
    try:
        yield folder
    except InputError:
        keep = ".log"
        raise
    finally:
        for path in [*sorted(folder.rglob("*"), reverse=True), folder]:
            if not path.is_dir():
                if not keep or path.suffix != keep:
                    path.unlink()
            elif not any(path.iterdir()):
                path.rmdir()
