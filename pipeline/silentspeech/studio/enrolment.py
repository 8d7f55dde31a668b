"""A speaker's phrases, or words, as references: enrolled when they are first needed after a change."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from silentspeech.api.enrol import enrol
from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording
from silentspeech.runtime.workspace import PRIVATE
from silentspeech.studio.catalogue import FLAGS
from silentspeech.studio.layout import PHRASES
from silentspeech.studio.speaker import MATERIAL, Speaker
from silentspeech.studio.training import with_readable
from silentspeech.words.folder import DESCRIPTION, is_enrolled
from silentspeech.words.model import WordModel

_enrolling = threading.Lock()


def phrase_takes(speaker: Speaker) -> list[Recording]:
    """The takes of the phrases that are on the speaker's list."""
    listed = set(speaker.profile.phrases)
    return [row for row in speaker.rows("phrases") if row.text in listed]


def word_takes(speaker: Speaker) -> list[Recording]:
    """The takes of isolated words, those of a table from elsewhere among them."""
    brought = [row for row in speaker.rows() if MATERIAL not in row.extra and len(row.text.split()) == 1]
    return [*brought, *speaker.rows("words")]


def phrase_model(speaker: Speaker) -> WordModel | None:
    """The speaker's mouthed phrases, with their confirmed uses."""
    return enrolled(speaker, phrase_takes(speaker), speaker.home / PHRASES)


def enrolled(speaker: Speaker, rows: Sequence[Recording], folder: Path) -> WordModel | None:
    """The references of `rows`, kept in `folder`; None for fewer than two texts, which leave no choice."""
    if len({row.text for row in rows}) < 2:
        return None
    rows, recipe = list(map(_as_reference, rows)), speaker.recipe()
    ground = sha256(repr(([(row.id, row.text) for row in rows], recipe)).encode()).hexdigest()
    stamp = folder / PRIVATE / "enrolled-from.txt"
    with _enrolling:
        if not (is_enrolled(folder) and stamp.exists() and stamp.read_bytes() == ground.encode()):
            if stamp.exists():  # format 1 enrolled under the speaker's name, which would pass for another's
                (folder / DESCRIPTION).unlink(missing_ok=True)
            with_readable(speaker, "enrolment", rows, {}, lambda table: enrol(table, folder, recipe))
            stamp.write_text(ground)
        return WordModel.load(folder)


def _as_reference(row: Recording) -> Recording:
    """Enrolment wants these columns in all rows or in none, and would take the flag `voiced` for a mode.

    Confirmed uses go by the speaker's name, so without one they outlast a renaming.
    """
    extra = {**row.extra, FLAGS: ""}
    return replace(row, speaker=DEFAULT_SPEAKER, split="", mode="", repetition="", extra=extra)
