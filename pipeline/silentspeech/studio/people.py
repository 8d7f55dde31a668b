"""Adding, renaming, exporting and deleting speakers."""

import json
import os
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording
from silentspeech.corpus.streams import source_files
from silentspeech.corpus.table import corpus_cells
from silentspeech.errors import InputError
from silentspeech.files import read_text, safe_name, write_text
from silentspeech.formats.table import format_table
from silentspeech.runtime.workspace import PRIVATE, claim, jobs_in
from silentspeech.studio import settings
from silentspeech.studio.folder import Folder
from silentspeech.studio.layout import COMMON, PARTS, REMOVED, TAKES, VOICES
from silentspeech.studio.messages import Refusal
from silentspeech.studio.settings import name_key
from silentspeech.studio.speaker import MATERIAL, Speaker, checked_profile
from silentspeech.studio.tables import erase_from_backups, write_rows

_WORDS = "words.json"
_NAMING_THE_SPEAKER = ("model.json", _WORDS, "voice.json")


def add(folder: Folder, name: str, language: str) -> Speaker:
    """A new speaker, or the one who has this name already, in any letter case."""
    with folder.lock:
        if name_key(name) not in folder.profiles():
            folder.store(checked_profile({"speaker": name, "language": language}))
        return Speaker.named(folder, name)


def rename(speaker: Speaker, name: str) -> Speaker:
    """Everything of the speaker's goes to the new name, which must be nobody else's."""
    folder, renamed = speaker.folder, Speaker(speaker.folder, name)
    with folder.lock:
        places = [(speaker.place(part), renamed.place(part)) for part in PARTS]
        taken = name_key(name) in folder.profiles() or any(new.exists() for _, new in places)
        if taken and name_key(name) != name_key(speaker.name):
            raise Refusal("name-taken", name=name)
        profile, own = speaker.profile, {row.id for row in speaker.rows()}
        rows = [replace(row, speaker=name) if row.id in own else row for row in folder.recordings()]
        with ExitStack() as undo:  # on Windows, a table or a folder that is open elsewhere cannot be changed
            for old, new in places:
                if old.exists():
                    old.rename(new)
                    undo.callback(new.rename, old)
            if own:
                write_rows(folder.table, rows)
            undo.pop_all()
        folder.store(profile.model_copy(update={"speaker": name}), instead_of=speaker.name)
        if removed := renamed.removed():
            write_rows(renamed.home / REMOVED, removed)
        for path in list(_own_files(renamed)):
            # Enrolment here names no speaker, and confirmed uses go by that.
            if path.name in _NAMING_THE_SPEAKER and (path.name, speaker.name) != (_WORDS, DEFAULT_SPEAKER):
                _rename_in(folder, path, speaker.name, name)
    return renamed


def export(speaker: Speaker, archive: Path) -> None:
    """Write a ZIP file that unpacks to a studio folder of this speaker alone.

    Recordings outside the folder are named in its table, and not copied.
    """
    folder, profile = speaker.folder, speaker.profile
    rows = speaker.rows()
    voice = [f"{VOICES}/{profile.voice}{end}" for end in ("", ".json")]
    files = {*_own_files(speaker), *_recorded_files(rows + speaker.removed())}
    files |= {folder.root / name for name in (*COMMON, *voice)}
    settings.write_profiles(alone := speaker.scratch(settings.FILE), [profile])
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        packed.write(alone, settings.FILE)
        if rows:
            packed.writestr("recordings.tsv", format_table(*corpus_cells(folder.table, rows)))
        for path in sorted(filter(folder.holds, files)):
            packed.write(path, path.resolve().relative_to(folder.root))


def delete(speaker: Speaker) -> None:
    """Erase the speaker's rows, settings, models and the takes that the studio made. Other files stay."""
    folder = speaker.folder
    with folder.lock:
        own = speaker.rows() + speaker.removed()
        ids = {row.id for row in own}
        others = [row for row in folder.recordings() if row.id not in ids]
        table = folder.table
        if speaker.rows():
            write_rows(table, others)
        erase_from_backups(table, lambda row: row.id in ids or row.speaker == speaker.name)
        folder.store(None, instead_of=speaker.name)
        takes = _take_folders(folder, own) - {path.parent for row in others for path in row.streams.values()}
        for path in (*takes, *map(speaker.place, PARTS)):
            if path.exists():
                shutil.rmtree(path)
        # Format 1 left here the rows and the sentences of whoever trained last.
        for path in (*folder.private.glob("*.tsv"), *folder.private.glob("*.txt")):
            path.unlink()


def _take_folders(folder: Folder, rows: Sequence[Recording]) -> set[Path]:
    holding = {path.parent for row in rows if MATERIAL in row.extra for path in row.streams.values()}
    return holding & {folder.root / TAKES / safe_name(row.id) for row in rows}


def _own_files(speaker: Speaker) -> Iterator[Path]:
    """Without working files, but with the lists by which a run knows its own."""
    for part in map(speaker.place, PARTS):
        for path in part.rglob("*"):
            if PRIVATE not in path.relative_to(part).parts or path.name == "written.json":
                yield path


def _recorded_files(rows: Sequence[Recording]) -> Iterator[Path]:
    for row in rows:
        with suppress(InputError):  # the others are still worth having
            yield from map(Path, source_files(row))
        if row.audio:
            yield row.audio


def _rename_in(folder: Folder, description: Path, old: str, name: str) -> None:
    status = description.stat()
    with suppress(ValueError, AttributeError):  # loading the model names the damage
        stored = json.loads(read_text(description))
        if stored.get("speaker") == old:
            _rewrite(folder, description, json.dumps(stored | {"speaker": name}, indent=1) + "\n")
    os.utime(description, ns=(status.st_atime_ns, status.st_mtime_ns))  # the newest model talks


def _rewrite(folder: Folder, path: Path, text: str) -> None:
    """Through the job that wrote the file, if any, which would else refuse to replace it ever after."""
    for root in path.parents:
        for job in jobs_in(root) if root.parent.is_relative_to(folder.root) else ():
            with claim(root, job) as workspace:
                if (name := path.relative_to(root).as_posix()) in workspace.written():
                    return workspace.amend(name, text)
    return write_text(path, text)
