"""Ultraspeech's numbered bitmaps, found by the usual names of their folders or by the user's patterns."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from silentspeech.corpus.layouts.folders import Parts, joined, unique_ids, walk
from silentspeech.corpus.layouts.patterns import Fields, Pattern
from silentspeech.corpus.layouts.prompts import PROMPT_NAMES, pair_prompts
from silentspeech.corpus.recording import STREAMS, Recording
from silentspeech.corpus.series import IMAGE_SUFFIXES, TIMESTAMP_NAMES
from silentspeech.corpus.table import FILE_COLUMNS, make_recording
from silentspeech.errors import InputError, UsageError
from silentspeech.files import read_text

PATTERN_COLUMNS = (*STREAMS, "audio", "text", *(f"{name}_times" for name in STREAMS))

_WORDS = {
    column: re.compile(rf"(?<![^\W\d_])({words})([ _-]?(capture|frames|images))?(?![^\W\d_])[ _.-]*", re.I)
    for column, words in {
        "tongue": "langues?|tongue|us|ultrasound|ultrasons?|[eé]cho",
        "lips": "l[eè]vres?|lips?|vid[eé]o|vid|cam[eé]ra|cam",
        "audio": "audio|sound|wav",
    }.items()
}
_FRAME = re.compile(r"(.*?)[0-9]+([^0-9]*\.[a-zA-Z]+)")
_EDGES = " _.-"

_log = logging.getLogger(__name__)


@dataclass
class _Take:
    """One recording: the parts of its id, of which the last numbers its prompt, and its cells so far."""

    parts: Parts
    group: str
    cells: dict[str, str] = field(default_factory=dict)

    def add(self, column: str, path: Path) -> None:
        if (other := self.cells.setdefault(column, str(path))) != str(path):
            raise InputError(
                f"{other} and {path} would both be the {column} of {joined(self.parts)}. "
                "Tell them apart in a pattern, with a field such as {session} or {repetition}."
            )


def find_ultraspeech(
    root: Path, speaker: str | None, patterns: Mapping[str, str], prompts: Path | None
) -> list[Recording]:
    """`patterns` go by `PATTERN_COLUMNS`. `prompts` is by default a file such as `prompts.txt` in `root`."""
    takes = _by_patterns(root, patterns) if patterns else _by_names(root)
    takes.sort(key=lambda take: re.sub(r"[0-9]+", lambda found: found[0].zfill(20), "/".join(take.parts)))
    ids = unique_ids([take.parts for take in takes])
    prompts = prompts or next((root / name for name in PROMPT_NAMES if (root / name).exists()), None)
    listed: Sequence[Mapping[str, str]] = [{}] * len(takes)
    if prompts and takes:
        names = [(name, take.group, take.parts[-1]) for name, take in zip(ids, takes, strict=True)]
        listed = pair_prompts(prompts, names)
    recordings = []
    for name, take, prompt in zip(ids, takes, listed, strict=True):
        cells = take.cells | {key: cell for key, cell in prompt.items() if cell and key not in FILE_COLUMNS}
        cells |= {"id": name, "speaker": speaker or cells.get("speaker", "")}
        recordings.append(make_recording(cells, str(root), ""))
    return recordings


def _by_patterns(root: Path, texts: Mapping[str, str]) -> list[_Take]:
    if texts.keys() - set(PATTERN_COLUMNS) or not texts.keys() & set(STREAMS):
        raise UsageError(f"Give a pattern for tongue or lips. Others are {', '.join(PATTERN_COLUMNS[2:])}.")
    patterns = {column: Pattern(texts[column]) for column in PATTERN_COLUMNS if column in texts}
    lead = next(iter(patterns.values()))
    if odd := [pattern for pattern in patterns.values() if set(pattern.columns) != set(lead.columns)]:
        raise UsageError(f"The patterns {lead.text} and {odd[0].text} differ in their fields. Use the same.")
    order = [*(column for column in lead.columns if column != "id"), "id"]
    takes: dict[Fields, _Take] = {}
    for parts, names in walk(root):
        for column, pattern in patterns.items():
            for fields, path in pattern.find(root, parts, names):
                cells = dict(fields)
                name = tuple(cells[key] for key in order)
                takes.setdefault(fields, _Take(name, joined(name[:-1]), cells)).add(column, path)
    for column, pattern in patterns.items():
        if not any(column in take.cells for take in takes.values()):
            raise InputError(f"Nothing in {root} matches {pattern.text}. Write the path from that folder on.")
    for take in takes.values():
        if "text" in patterns and "text" in take.cells:
            take.cells["text"] = read_text(Path(take.cells["text"])).strip().partition("\n")[0]
    return [take for take in takes.values() if take.cells.keys() & set(STREAMS)]


def _by_names(root: Path) -> list[_Take]:
    takes: dict[Parts, _Take] = {}
    sounds: list[tuple[Parts, Path]] = []
    unknown: list[Path] = []
    for parts, names in walk(root):
        folder = root.joinpath(*parts)
        sounds += [(parts, folder / name) for name in names if name.lower().endswith(".wav")]
        for prefix, path, timestamps in _series(folder, names):
            column, key = _identify(parts or (root.name,), prefix, STREAMS)
            if column is None:
                unknown.append(path)
                continue
            session = joined(key[:-1])
            take = takes.setdefault(key, _Take(key or (root.name,), session, {"session": session}))
            take.add(column, path)
            if timestamps:
                take.add(f"{column}_times", timestamps)
    if unknown:
        _log.warning(
            "No name says whether images show tongue or lips in %d series, such as %s. They are left out. "
            'Describe them as in --pattern "tongue=us/{id}_{frame}.bmp".',
            *(len(unknown), unknown[0]),
        )
    _add_sounds(takes, sounds)
    return list(takes.values())


def _series(folder: Path, names: list[str]) -> Iterator[tuple[str, Path, Path | None]]:
    """For each series, what stands before the frame number, its path, and its own file of timestamps."""
    images = (_FRAME.fullmatch(name) for name in names if name.lower().endswith(IMAGE_SUFFIXES))
    counts = Counter((found[1], found[2]) for found in images if found)
    families = [family for family, count in counts.items() if count > 1]
    lower = {name.lower(): name for name in names}
    for before, after in families:
        endings = [f"{before}{name}".lower() for name in TIMESTAMP_NAMES]
        if len(families) == 1:
            endings += TIMESTAMP_NAMES
        timestamps = next((folder / lower[name] for name in endings if name in lower), None)
        if len(counts) > 1 or re.search("[0-9]", before):
            yield before, folder / f"{before}*{after}", timestamps
        else:
            implied = timestamps and timestamps.name.lower() in TIMESTAMP_NAMES
            yield before, folder, None if implied else timestamps


def _identify(parts: Parts, prefix: str, columns: Sequence[str]) -> tuple[str | None, Parts]:
    """Which column a name speaks of, and the path without the words that say so."""
    names = [unicodedata.normalize("NFC", name) for name in (*parts, prefix)]
    told = [(at, c) for at, name in enumerate(names) for c in columns if _WORDS[c].search(name)]
    column = None
    if told:
        at, column = told[-1]
        # `us/us_1_1.bmp` says it twice.
        for index in (at - 1, at) if at == len(parts) > 0 else (at,):
            names[index] = _WORDS[column].sub("", names[index])
    *folders, last = (name.strip(_EDGES) for name in names)
    key = tuple(filter(None, folders))
    # In a folder of its own, `frame_` or the folder's name again adds nothing.
    if last and (not key or (re.search("[0-9]", last) and last != key[-1])):
        key += (last,)
    return column, key


def _add_sounds(takes: Mapping[Parts, _Take], sounds: Sequence[tuple[Parts, Path]]) -> None:
    """A sound has its recording's name, or is the only one in its recording's folder."""
    inside: defaultdict[Parts, list[Path]] = defaultdict(list)
    for parts, path in sounds:
        folder = _identify(parts, "", ["audio"])[1]
        inside[folder].append(path)
        for key in ((*folder, joined([path.stem])), _identify(parts, path.stem, ["audio"])[1]):
            if key in takes and key != folder:
                takes[key].cells.setdefault("audio", str(path))
    for key, paths in inside.items():
        if key in takes and len(paths) == 1:
            takes[key].cells.setdefault("audio", str(paths[0]))
