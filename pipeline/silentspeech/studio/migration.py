"""Bringing a folder of format 1, whose speakers shared their prompts and practice log, up to format 2."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from silentspeech.corpus.recording import DEFAULT_SPEAKER
from silentspeech.files import read_text
from silentspeech.formats.table import read_table, write_table
from silentspeech.studio import settings
from silentspeech.studio.layout import HOME, PARTS, PRACTICE, PROMPT_TEXT, PROMPTS, place
from silentspeech.studio.settings import Profile, name_key, tidy
from silentspeech.studio.tables import back_up, read_rows


class _Stored(BaseModel):
    format: int
    profiles: list[dict[str, Any]] = []


def migrate(root: Path, table: Path) -> None:
    """Each step can be repeated, and the format is raised last, so a migration that is cut short goes on."""
    path = root / settings.FILE
    try:
        # Format 1 wrote no such file until a setting was changed.
        stored = _Stored.model_validate_json(read_text(path)) if path.exists() else _Stored(format=1)
        if stored.format != 1:
            return
        profiles = [_profile(old) for old in stored.profiles]
    except ValidationError as error:
        raise settings.damaged(path, error) from error
    spellings = _first_spellings([*_mend_speakers(table), *(profile.speaker for profile in profiles)])
    for old in stored.profiles:
        _rename_places(root, old["speaker"], spellings[name_key(old["speaker"])])
    present = spellings[name_key(profiles[0].speaker)] if profiles else DEFAULT_SPEAKER
    _hand_over_prompts(root, table, present)
    _split_practice(root, spellings)
    merged: dict[str, Profile] = {}
    for profile in profiles:
        first = merged.get(key := name_key(profile.speaker), profile)
        names = settings.distinct([*first.names, *profile.names])[: settings.MAX_LISTED]
        merged[key] = first.model_copy(update={"speaker": spellings[key], "names": names})
    if not profiles and place(root, HOME, present).exists():
        merged[present] = Profile(speaker=present)
    if merged:
        settings.write_profiles(path, merged.values())


def _profile(old: dict[str, Any]) -> Profile:
    kept = {key: value for key, value in old.items() if key not in ("phrases", "repetition")}
    repetitions = dict.fromkeys(("sentences", "words"), old.get("repetition", 1))
    return Profile.model_validate({**kept, "names": old.get("phrases", []), "repetitions": repetitions})


def _first_spellings(names: Iterable[str]) -> dict[str, str]:
    return {name_key(name): name for name in reversed(list(names))}


def _mend_speakers(table: Path) -> list[str]:
    """Format 1 could write one name in two ways, which no command reads. Returns the table's speakers."""
    cells = read_table(table, lambda header: {"id", "speaker"} <= {*header}) if table.exists() else None
    rows = [row for _, row in cells.records()] if cells else []
    spellings = _first_spellings(row["speaker"] for row in rows if row["speaker"])
    mended = [row | {"speaker": spellings.get(name_key(row["speaker"]), "")} for row in rows]
    if cells and mended != rows and any(row.get("material") for row in rows):
        back_up(table)
        write_table(table, cells.header, ([row[name] for name in cells.header] for row in mended))
    return list(spellings.values())


def _rename_places(root: Path, old: str, new: str) -> None:
    for part in PARTS:
        if place(root, part, old).exists() and not place(root, part, new).exists():
            place(root, part, old).rename(place(root, part, new))


def _hand_over_prompts(root: Path, table: Path, present: str) -> None:
    """Prompts that were picked from someone's text go to those who have read any, else to the last speaker.

    Without that text, a user has put them there, and they stay for all.
    """
    if not (root / PROMPT_TEXT).exists():
        return
    sentences = set(map(tidy, read_text(root / PROMPT_TEXT).split("\n")))
    readers = {
        row.speaker
        for row in read_rows(table)
        if row.extra.get("material") == "sentences" and row.text in sentences
    }
    for name in (PROMPTS, PROMPT_TEXT):
        if (root / name).exists():
            for speaker in readers or [present]:
                place(root, HOME, speaker).mkdir(parents=True, exist_ok=True)
                (place(root, HOME, speaker) / name).write_bytes((root / name).read_bytes())
            (root / name).unlink()


def _split_practice(root: Path, spellings: dict[str, str]) -> None:
    log = root / PRACTICE
    if not log.exists() or (table := read_table(log, lambda header: "speaker" in header)) is None:
        return
    columns = [name for name in table.header if name != "speaker"]
    tries: dict[str, list[list[str]]] = {}
    for _, row in table.records():
        speaker = spellings.get(name_key(row["speaker"]), row["speaker"])
        tries.setdefault(speaker, []).append([row[name] for name in columns])
    for speaker, rows in tries.items():
        write_table(place(root, HOME, speaker) / PRACTICE, columns, rows)
    log.unlink()
