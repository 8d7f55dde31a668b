"""A speaker's takes: entering, removing and restoring them. No step here deletes a file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from silentspeech.corpus.recording import Recording
from silentspeech.studio.layout import REMOVED
from silentspeech.studio.messages import Refusal
from silentspeech.studio.speaker import Speaker, material_of
from silentspeech.studio.tables import write_rows

FLAGS = "flags"
"""The column of what was amiss in a take, as `flags.Flag` writes it, with spaces between."""


def find(speaker: Speaker, take: str) -> Recording:
    """The speaker's take with this id, removed or not."""
    if (row := next((row for row in speaker.rows() + speaker.removed() if row.id == take), None)) is None:
        raise Refusal("no-such-take")
    return row


def enter(speaker: Speaker, row: Recording, instead_of: str = "") -> str:
    """Put a row into the table, in place of the id `instead_of`, or of the same prompt's take in its session.

    Returns the id of the take that this removed, or an empty string.
    """
    with speaker.folder.lock:
        others = [old for old in speaker.rows() if old.id != row.id]
        same = [old for old in others if row.repetition and _slot(old) == _slot(row)]
        replaced = ([old for old in others if old.id == instead_of] or same)[:1]
        _move(speaker, entering=[row], leaving=replaced)
    return replaced[0].id if replaced else ""


def remove(speaker: Speaker, row: Recording) -> None:
    """Move a row to the speaker's removed takes."""
    _move(speaker, entering=[], leaving=[row])


def change_text(speaker: Speaker, take: str, text: str) -> None:
    """Correct what a take is said to hold."""
    with speaker.folder.lock:
        if take not in {row.id for row in speaker.rows()}:
            raise Refusal("no-such-take")
        rows = speaker.folder.recordings()
        write_rows(speaker.folder.table, [replace(row, text=text) if row.id == take else row for row in rows])


def describe(row: Recording) -> dict[str, Any]:
    """A take as the page lists it."""
    return {
        **{column: row.value(column) for column in ("id", "text", "session", "mode", "repetition")},
        "material": material_of(row),
        "streams": [*row.streams, *["audio"] * bool(row.audio)],
        "flags": row.extra.get(FLAGS, "").split(),
    }


def _slot(row: Recording) -> tuple[str, ...]:
    return row.text, material_of(row), row.session, row.mode, row.system, row.repetition


def _move(speaker: Speaker, entering: Sequence[Recording], leaving: Sequence[Recording]) -> None:
    """A row is written where it goes before it leaves where it was, so that a power cut loses none."""
    folder, moved = speaker.folder, {row.id for row in (*entering, *leaving)}
    with folder.lock:
        name = speaker.profile.speaker  # refuses one who was renamed or deleted during the take
        removed, rows = speaker.removed(), folder.recordings()
        if leaving:
            removed = [*(row for row in removed if row.id not in {old.id for old in leaving}), *leaving]
            write_rows(speaker.home / REMOVED, removed)
        changed = [
            *(row for row in rows if row.id not in moved),
            *(replace(r, speaker=name) for r in entering),
        ]
        if changed != rows:
            write_rows(folder.table, changed)
        if (left := [row for row in removed if row.id not in {new.id for new in entering}]) != removed:
            write_rows(speaker.home / REMOVED, left)
