"""The GRID corpus: a video for each sentence, whose six-letter name spells what is said."""

import logging
import re
from pathlib import Path

from silentspeech.corpus.layouts.folders import VIDEO_SUFFIXES, Parts, unique_ids, walk
from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording
from silentspeech.files import read_text

_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_SLOTS = (
    {word[0]: word for word in ("bin", "lay", "place", "set")},
    {word[0]: word for word in ("blue", "green", "red", "white")},
    {word[0]: word for word in ("at", "by", "in", "with")},
    {letter: letter for letter in "abcdefghijklmnopqrstuvxyz"},
    dict(zip("z123456789", _DIGITS, strict=True)),
    {word[0]: word for word in ("again", "now", "please", "soon")},
)
_SPEAKER = re.compile(r"(?<![a-z0-9])s[0-9]{1,2}(?![a-z0-9])")

_log = logging.getLogger(__name__)


def find_grid(root: Path, speaker: str | None = None) -> list[Recording]:
    """A folder such as `s1` names the speaker. A renamed video takes its words from its `.align` file."""
    videos: list[tuple[str, Parts, Path]] = []
    beside: dict[tuple[str, str], Path] = {}
    for parts, names in walk(root):
        named = _SPEAKER.findall("/".join((*root.parts[-2:], *parts)).lower())
        who = named[-1] if named else DEFAULT_SPEAKER
        for path in (root.joinpath(*parts, name) for name in names):
            if path.suffix.lower() in VIDEO_SUFFIXES:
                videos.append((who, parts, path))
            else:
                beside[who, path.name.lower()] = path

    short = len({(who, path.stem) for who, _, path in videos}) == len(videos)
    if not short:
        _log.warning("%s holds several videos of the same sentence. Import one of its folders.", root)
    ids = unique_ids([(*((who,) if short else parts), path.stem) for who, parts, path in videos])
    recordings = []
    for name, (who, _, path) in zip(ids, videos, strict=True):
        stem = path.stem.lower()
        align = beside.get((who, f"{stem}.align"))
        text = _spelt(stem) or (_aligned(align) if align else "")
        audio = path if path.suffix.lower() == ".mpg" else beside.get((who, f"{stem}.wav"))
        recordings.append(Recording(name, text, {"lips": path}, audio=audio, speaker=speaker or who))
    return recordings


def _spelt(name: str) -> str:
    words = [slot.get(letter, "") for slot, letter in zip(_SLOTS, name, strict=False)]
    return " ".join(words) if len(name) == len(_SLOTS) and all(words) else ""


def _aligned(path: Path) -> str:
    lines = (line.split() for line in read_text(path).split("\n"))
    return " ".join(fields[2] for fields in lines if len(fields) == 3 and fields[2] not in ("sil", "sp"))
