"""Exports of Articulate Assistant Advanced, and the corpora made of them: UltraSuite and TaL."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from silentspeech.corpus.layouts.folders import VIDEO_SUFFIXES, Parts, joined, unique_ids, walk
from silentspeech.corpus.recording import DEFAULT_SPEAKER, STREAMS, Recording
from silentspeech.errors import InputError
from silentspeech.files import read_text
from silentspeech.formats.ultrasound import MAX_PARAMETER_BYTES, parameter_file, read_ultrasound_parameters

_ENDINGS = {
    **dict.fromkeys(VIDEO_SUFFIXES, "lips"),
    ".ult": "tongue",
    ".param": "parameters",
    ".txt": "text",
    "_track0.wav": "audio",
    ".wav": "audio",
}
_DATE = re.compile(r"\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4}[ T]+\d{1,2}[:.]\d\d")
_LIST_NUMBER = re.compile(r"^\d+(\t|\s{2,})\s*")
_TAL_KIND = re.compile(r"_(x?(aud|sil|whi|spo|cal|swa))$", re.IGNORECASE)
_TAL_MODES = {"aud": "vocalized", "spo": "vocalized", "sil": "silent", "whi": "whispered"}
_TAL_DAY = re.compile(r"day\d+(_no_vid_sync)?", re.IGNORECASE)
_UNSYNCHRONISED = "_no_vid_sync"
"""Ends the name of a TaL session whose video is not on the ultrasound's clock."""
_COPIES = ("samples", "video")
"""Folders beside `core` that repeat some of its recordings, or show them as films."""

_Found = tuple[Parts, str, dict[str, Path]]
"""A recording's folder, its name, and its files by column."""

_log = logging.getLogger(__name__)


def find_aaa(root: Path, speaker: str | None = None) -> list[Recording]:
    """The first level of folders, or the first under `core`, names the speaker; deeper ones the session."""
    return [recording for recording, _ in _find(root, speaker)]


def find_tal(root: Path, speaker: str | None = None) -> list[Recording]:
    """As `find_aaa`, with the speaking mode from each name. Swallows and calibrations are left out."""
    recordings, unspoken = [], 0
    for recording, stem in _find(root, speaker):
        kind = _TAL_KIND.search(stem)
        if kind is None:
            _log.warning("%s does not end in a kind of TaL's, such as _aud. Fill in its mode.", recording.id)
            recordings.append(recording)
        elif mode := _TAL_MODES.get(kind[2].lower()):
            # The prompt of spontaneous speech is not what was said.
            text = "" if kind[2].lower() == "spo" else recording.text
            recordings.append(replace(recording, text=text, mode=mode, extra={"kind": kind[1].lower()}))
        else:
            unspoken += 1
    if unspoken:
        _log.info("Swallows and calibrations are left out: %d.", unspoken)
    return recordings


def _find(root: Path, speaker: str | None) -> Iterator[tuple[Recording, str]]:
    found = [
        (parts, stem, files)
        for parts, names in walk(root)
        if not _repeats_core(root, parts)
        for stem, files in _by_stem(root.joinpath(*parts), names).items()
        if files.keys() & {"tongue", "lips", "parameters"}
    ]
    found = _synchronised(root, found)
    ids = unique_ids([(*_below_core(parts), stem) for parts, stem, _ in found])
    for name, (parts, stem, files) in zip(ids, found, strict=True):
        streams = {column: files[column] for column in STREAMS if column in files}
        if "tongue" in files:
            try:
                read_ultrasound_parameters(parameter_file(files["tongue"]))
            except InputError as error:
                _log.warning("%s", error)
        else:
            outcome = "is imported with its video alone" if streams else "is left out"
            _log.warning("%s lacks its ultrasound and %s. Put %s.ult beside it.", name, outcome, stem)
        if streams:
            who, session = _speaker_and_session(_below_core(parts), speaker)
            text = _prompt(files["text"]) if "text" in files else ""
            yield Recording(name, text, streams, audio=files.get("audio"), speaker=who, session=session), stem


def _repeats_core(root: Path, parts: Parts) -> bool:
    return any(
        name in _COPIES and root.joinpath(*parts[:at], "core").is_dir() for at, name in enumerate(parts)
    )


def _synchronised(root: Path, found: list[_Found]) -> list[_Found]:
    """Never pair unsynchronised video. Its session goes if others have video, since all rows must match."""

    def session(parts: Parts) -> str | None:
        return next((name for name in (root.name, *parts) if name.lower().endswith(_UNSYNCHRONISED)), None)

    sessions = sorted({name for parts, _, _ in found if (name := session(parts))})
    others = [one for one in found if not session(one[0])]
    if any("lips" in files for _, _, files in others):
        for name in sessions:
            _log.warning(
                "%s is left out: its video is not synchronised. Import that folder alone for its ultrasound.",
                name,
            )
        return others
    for parts, _, files in found:
        if session(parts) and "tongue" in files:
            files.pop("lips", None)
    for name in sessions:
        _log.warning("The video of %s is not synchronised, and is not paired with its ultrasound.", name)
    return found


def _by_stem(folder: Path, names: list[str]) -> dict[str, dict[str, Path]]:
    groups: defaultdict[str, dict[str, Path]] = defaultdict(dict)
    lower = {name.lower() for name in names}
    for name in names:
        # `BUS.txt` is the prompt of `BUS.ult`, and otherwise the parameters of `B.ult`.
        if name.endswith(("US.txt", "US.TXT")) and f"{name[:-4].lower()}.ult" not in lower:
            groups[name[:-6]]["parameters"] = folder / name
        elif ending := next((ending for ending in _ENDINGS if name.lower().endswith(ending)), None):
            groups[name[: -len(ending)]].setdefault(_ENDINGS[ending], folder / name)
    return groups


def _below_core(parts: Parts) -> Parts:
    return parts[parts.index("core") + 1 :] if "core" in parts else parts


def _speaker_and_session(parts: Parts, speaker: str | None) -> tuple[str, str]:
    if speaker or not parts or _TAL_DAY.fullmatch(parts[0]):
        return speaker or DEFAULT_SPEAKER, joined(parts)
    return joined(parts[:1]), joined(parts[1:])


def _prompt(path: Path) -> str:
    """What stands above the date. Below it stands the speaker's name, which is not copied."""
    try:
        lines = [line.strip() for line in read_text(path, MAX_PARAMETER_BYTES).split("\n") if line.strip()]
    except InputError as error:
        _log.warning("%s", error)
        return ""
    end = next((at for at, line in enumerate(lines) if _DATE.match(line)), 1)
    return _LIST_NUMBER.sub("", " ".join(lines[:end]))
