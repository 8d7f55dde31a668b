"""An output folder: one job at a time, and nothing overwritten or deleted that we did not write."""

import hashlib
import json
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from silentspeech import files
from silentspeech.errors import InputError
from silentspeech.wording import some

PRIVATE = ".ssi"
"""The folder, inside an output folder, of the lock, the list of our files, and work that can be reused."""


class Workspace:
    """A claimed output folder. Paths are relative to it, with `/` between their parts."""

    def __init__(self, root: Path, job: str) -> None:
        self.root = root
        self.private = root / PRIVATE / job
        self.work = self.private / "work"
        self._job = job
        self.drafts = self.private / "drafts"
        """For unfinished files. The next job empties it."""
        self._ledger = self.private / "written.json"
        self._ours: set[str] = set()
        self._versions: dict[str, list[str]] = {}
        """For each editable file, the digests of all that we have written there."""
        if self._ledger.exists():
            try:
                stored = json.loads(self._ledger.read_bytes())
                self._ours, self._versions = set(stored["files"]), dict(stored.get("versions", {}))
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(f"{self._ledger} is damaged. Choose another output folder.") from error
        self._require_unedited()
        shutil.rmtree(self.drafts, ignore_errors=True)
        self.drafts.mkdir(parents=True)
        self.work.mkdir(exist_ok=True)

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse, before any long work, where writing these files would replace someone else's."""
        taken = [name for name in names if name not in self._ours and os.path.lexists(self.root / name)]
        if taken:
            raise InputError(
                f"{self.root} already holds {some(taken)}, which 'ssi {self._job}' did not write. "
                "Choose another output folder, or move what is in the way."
            )

    def reserve(self, names: Iterable[str]) -> None:
        """Enter these files as ours, before they are written."""
        new = [name for name in names if name not in self._ours]
        if new:
            self.require_free(new)
            self._ours.update(new)
            self._save_ledger()

    def write_bytes(self, name: str, content: bytes) -> None:
        """Write one file atomically."""
        self.reserve([name])
        draft = self.drafts / "file"
        draft.write_bytes(content)
        self._place(draft, name)

    @contextmanager
    def outputs(self, last: str | tuple[str, ...] = (), editable: tuple[str, ...] = ()) -> Iterator[Path]:
        """Yield an empty draft, whose files replace ours once the block has succeeded.

        Files named `last` are the first to go and the last to come, so where one stands the rest is whole.
        A subfolder that the draft lacks, such as another speaker's, stays.
        Files whose names end as in `editable` may be corrected by hand: after that, the next job is refused.
        """
        marks = (last,) if isinstance(last, str) else last
        with self.draft() as draft:
            yield draft
            made = {p.relative_to(draft).as_posix(): p for p in draft.rglob("*") if p.is_file()}
            self.reserve(made)
            for name in filter(lambda name: name.endswith(editable), made):
                self._versions[name] = sorted({*self._versions.get(name, ()), _digest(made[name])})
            self._save_ledger()
            order = sorted(made, key=lambda target: (made[target].name in marks, -target.count("/")))
            for target in reversed(order):
                if made[target].name in marks:
                    (self.root / target).unlink(missing_ok=True)
            renewed = {""} | {path.name for path in draft.iterdir()}
            self._remove({old for old in self._ours - made.keys() if _subfolder(old) in renewed})
            for target in order:
                self._place(made[target], target)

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

    def _require_unedited(self) -> None:
        present = [
            name for name in sorted(self._ours & self._versions.keys()) if (self.root / name).is_file()
        ]
        if edited := [name for name in present if _digest(self.root / name) not in self._versions[name]]:
            raise InputError(
                f"{self.root} holds your edits to {some(edited)}, which 'ssi {self._job}' would replace. "
                "Choose another output folder, or move what you have edited."
            )

    def _place(self, draft: Path, name: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.root / name)

    def _save_ledger(self) -> None:
        stored = {"format": 1, "files": sorted(self._ours), "versions": self._versions}
        files.write_text(self._ledger, json.dumps(stored))


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def _subfolder(name: str) -> str:
    return name.partition("/")[0] if "/" in name else ""


@contextmanager
def claim(folder: files.StrPath, job: str) -> Iterator[Workspace]:
    """Make `folder` if need be, and hold it for the block. The system frees the lock if we are killed.

    `job` names the command: what another command wrote there counts as someone else's.
    """
    from filelock import FileLock, Timeout  # slow to import, and decoding claims no folder

    root = Path(folder).absolute()
    try:
        (root / PRIVATE).mkdir(parents=True, exist_ok=True)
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
