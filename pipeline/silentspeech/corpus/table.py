"""The corpus table: a row a recording."""

import difflib
import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from silentspeech.corpus.recording import DEFAULT_SPEAKER, STREAMS, Recording
from silentspeech.corpus.spans import overlaps, span_of
from silentspeech.errors import InputError, UsageError, raise_all
from silentspeech.files import StrPath
from silentspeech.formats.columns import usual_name
from silentspeech.formats.table import Row, read_table, write_table

TABLE_VERSION = 1
"""The format version of a table without a `table_version` column."""

TABLE_NAMES = ("recordings.tsv", "recordings.csv")
MAX_NAME_BYTES = 200
"""The most bytes of an id or a speaker, which become file names."""

_SOURCES = (*STREAMS, "features")
_LABELS = ("speaker", "split", "session", "mode", "system", "repetition")
_COLUMNS = ("id", "text", *_SOURCES, "audio", *_LABELS)
_SIDE_FILES = tuple(f"{name}_times" for name in STREAMS)
FILE_COLUMNS = (*_SOURCES, "audio", *_SIDE_FILES)
_SPELLINGS = {
    "split": {
        "train": ("training", "trn", "apprentissage", "entraînement"),
        "dev": ("development", "valid", "validation", "val", "devel", "développement"),
        "test": ("testing", "tst", "eval", "evaluation", "évaluation"),
    },
    "mode": {
        "vocalized": ("vocalised", "vocalisé", "voiced", "modal", "aloud", "audible", "voc", "aud"),
        "silent": ("silencieux", "sil"),
        "whispered": ("whisper", "chuchoté", "whi"),
    },
}
_VALUES = {
    column: {"": ""} | {spelt: value for value, others in values.items() for spelt in (value, *others)}
    for column, values in _SPELLINGS.items()
}

_OPTIONS = (
    *(f"{name}_{end}" for name in STREAMS for end in ("rate", "times", "offset")),
    "tongue_geometry",
    "features_rate",
    "features_offset",
)

_log = logging.getLogger(__name__)


def read_corpus(path: StrPath) -> list[Recording]:
    """The recordings of a table, or of the folder that holds one. Every bad row is named in one error."""
    recordings, problems = read_corpus_rows(path)
    raise_all(problems)
    return recordings


def find_row(recordings: Sequence[Recording], name: str, path: StrPath) -> Recording:
    """The recording with the id `name`, among those of the table at `path`."""
    for recording in recordings:
        if recording.id == name:
            return recording
    raise InputError(f"{path} has no row '{name}'. Give one of its ids, such as {recordings[0].id}.")


def find_table(path: StrPath) -> Path:
    """`path` itself, or the `recordings.tsv` or `recordings.csv` in that folder."""
    path = Path(path)
    if not path.is_dir():
        return path
    for name in TABLE_NAMES:
        if (path / name).exists():
            return path / name
    raise InputError(f"{path} holds no recordings.tsv. Name the table, or write one with 'ssi import'.")


def is_corpus_table(path: Path) -> bool:
    """Whether `path` is a table with a corpus's header, or a folder that holds one."""
    if path.is_dir():
        return any((path / name).exists() for name in TABLE_NAMES)
    return path.suffix.lower() in (".tsv", ".csv", ".txt") and read_table(path, _is_header) is not None


def _is_header(cells: Sequence[str]) -> bool:
    return "id" in cells and any(name in cells for name in _SOURCES)


def read_corpus_rows(path: StrPath) -> tuple[list[Recording], list[str]]:
    """The recordings of a table's good rows, and a message for each fault in the others."""
    path = find_table(path)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is a workbook. Save its sheet as CSV or as tab-separated text.")
    table = read_table(path, _is_header)
    if table is None:
        raise InputError(
            f"{path} has no header that names 'id' and one of {', '.join(map(repr, _SOURCES))}. "
            "Name the columns in its first row, or write a table with 'ssi import'."
        )
    header = [_spelt(name) for name in table.header]
    for name, count in Counter(header).items():
        if name and count > 1:
            raise InputError(f"{path} has {count} columns named '{name}'. Keep one.")
    if not table.rows:
        raise InputError(f"{path} lists no recording. Add a row for each under the header.")

    stand_ins = _stand_ins(header, table.rows, path)
    _warn_of_slips(header, stand_ins, path)

    folder, file = os.path.realpath(path.parent), path.name
    recordings: list[Recording] = []
    problems: list[str] = []
    ids: dict[str, Recording] = {}
    speakers: dict[str, Recording] = {}
    for line, cells in table.rows:
        if len(cells) > len(table.header):
            problems.append(table.overflow(line, cells))
            continue
        row = dict(zip(header, cells, strict=False))
        row |= {column: row.get(name, "") for column, name in stand_ins.items()}
        if (version := row.pop("table_version", "")) not in ("", str(TABLE_VERSION)):
            raise InputError(f"{path} has table_version {version}. Upgrade silent-speech to read it.")
        recording = make_recording(row, folder, f"{file}, row {line}")
        faults = [f"{recording.place}: {fault}" for fault in _faults(recording, ids, speakers)]
        problems += faults
        if not faults:
            recordings.append(recording)
    return recordings, [*problems, *overlaps(recordings)]


def _spelt(name: str) -> str:
    """`lips rate` is `lips_rate`."""
    spelt = "_".join(name.replace("-", " ").split())
    return spelt if spelt in (*_COLUMNS, *_OPTIONS) else name


def _stand_ins(header: Sequence[str], rows: Sequence[Row], path: Path) -> dict[str, str]:
    """For each of our columns that no row fills, the user's column that means the same, if there is one."""
    filled = {
        name: values
        for place, name in enumerate(header)
        if name and any(values := [cells[place] if place < len(cells) else "" for _, cells in rows])
    }
    others = [name for name in filled if name not in (*_COLUMNS, *_OPTIONS)]
    stand_ins = {}
    for column in ("text", *_LABELS):
        names = [] if column in filled else [name for name in others if _means(column, name, filled[name])]
        if not names:
            continue
        # Two columns agree if they divide the rows alike, as a participant's name and number do.
        divisions = len(set(zip(*(filled[name] for name in names), strict=True)))
        if any(len(set(filled[name])) != divisions for name in names):
            raise InputError(
                f"{path}: any of the columns {', '.join(map(repr, names))} could be the {column}. "
                f"Rename one of them '{column}'."
            )
        _log.warning("%s: the column '%s' is read as '%s'.", path.name, names[0], column)
        stand_ins[column] = names[0]
    return stand_ins


def _means(column: str, name: str, values: Sequence[str]) -> bool:
    """A split or mode is told by its values, since `set` or `condition` may hold anything; others by name."""
    if column not in _VALUES:
        slip = column == "speaker" and difflib.get_close_matches(name, [column], 1, 0.85)
        return usual_name(name) == column or bool(slip)
    known = [value.lower() in _VALUES[column] for value in values if value]
    if column != "split":
        return all(known)
    # A mistyped `tset` must get its row's error, and not make the whole column pass unseen.
    return 2 * sum(known) > len(known) or (usual_name(name) == column and any(known))


def _warn_of_slips(header: Sequence[str], stand_ins: Mapping[str, str], path: Path) -> None:
    """A slip such as `lips_rat` would silently change a run."""
    known = (*_COLUMNS, *_OPTIONS)
    absent = [column for column in known if column not in (*header, *stand_ins)]
    for name in header:
        if name not in (*known, *stand_ins.values()) and (
            close := difflib.get_close_matches(name.replace(" ", "_"), absent, 1, 0.8)
        ):
            _log.warning(
                "%s: the column '%s' is kept but has no effect. Did you mean '%s'?", path.name, name, *close
            )


def make_recording(row: Mapping[str, str], folder: str, place: str) -> Recording:
    """The recording of a row's cells, whose paths start at `folder`."""
    cell = row.get
    extra = {name: value for name, value in row.items() if value and name and name not in _COLUMNS}
    for name in _SIDE_FILES:
        if name in extra:
            extra[name] = str(_locate(folder, extra[name]))
    split, mode = cell("split", "").lower(), cell("mode", "").lower()
    return Recording(
        id=cell("id", ""),
        text=cell("text", ""),
        streams={name: _locate(folder, row[name]) for name in STREAMS if cell(name)},
        features=_locate(folder, row["features"]) if cell("features") else None,
        audio=_locate(folder, row["audio"]) if cell("audio") else None,
        speaker=cell("speaker") or DEFAULT_SPEAKER,
        split=_VALUES["split"].get(split, split),
        session=cell("session", ""),
        mode=_VALUES["mode"].get(mode, mode),
        system=cell("system", "").lower(),
        repetition=cell("repetition", ""),
        extra=extra,
        row=place,
    )


def _locate(folder: str, cell: str) -> Path:
    if cell[0] == cell[-1] == '"':  # as Windows' "Copy as path" gives it
        cell = cell[1:-1]
    cell = cell.replace("\\", "/").replace("\0", "\N{REPLACEMENT CHARACTER}")
    absolute = cell.startswith("/") or cell[1:3] == ":/"
    path = Path(os.path.normpath(cell if absolute else f"{folder}/{cell}"))
    if not cell.isascii() and not os.path.lexists(path):
        # Tables are read as composed text, but files copied from a Mac keep decomposed names.
        decomposed = Path(os.path.normpath(Path(folder, unicodedata.normalize("NFD", cell))))
        if os.path.lexists(decomposed.parent if "*" in decomposed.name else decomposed):
            return decomposed
    return path


def _faults(recording: Recording, ids: dict[str, Recording], speakers: dict[str, Recording]) -> Iterator[str]:
    if not recording.id:
        yield "the id is empty. Give the row a name of its own."
    elif (other := ids.setdefault(recording.id.casefold(), recording)) is not recording:
        clash = "is also" if other.id == recording.id else "differs only in letter case from"
        yield f"the id {clash} that of {other.place}. Give each row a name of its own."
    other = speakers.setdefault(recording.speaker.casefold(), recording)
    if other.speaker != recording.speaker:
        yield f"the speaker '{recording.speaker}' is '{other.speaker}' in {other.row}. Spell it in one way."
    for name in (recording.id, recording.speaker):
        if len(name.encode()) > MAX_NAME_BYTES or "\t" in name or "\n" in name:
            yield f"an id or speaker is one line of at most {MAX_NAME_BYTES} bytes, without tabs. Shorten it."
    if not recording.streams and not recording.features:
        yield "no file is named. Fill in 'tongue', 'lips' or 'features'."
    if recording.streams and recording.features:
        yield "both a stream and 'features' are named. Keep one of the two."
    try:
        span_of(recording)
    except InputError as error:
        yield str(error)
    for column, value in (("split", recording.split), ("mode", recording.mode)):
        if value not in _VALUES[column]:
            yield f"the {column} is '{value}'. Write one of {', '.join(_SPELLINGS[column])}, or nothing."


def corpus_cells(path: StrPath, recordings: Sequence[Recording]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of the table at `path`. Columns that no row fills are left out."""
    folder = Path(path).parent.resolve()

    def relative(file: Path) -> str:
        file = file.parent.resolve() / file.name
        return (Path(os.path.relpath(file, folder)) if file.drive == folder.drive else file).as_posix()

    def cells(recording: Recording) -> Mapping[str, str]:
        files = {**recording.streams, "features": recording.features, "audio": recording.audio}
        files |= {name: Path(recording.extra[name]) for name in _SIDE_FILES if recording.extra.get(name)}
        labels = {name: recording.value(name) for name in ("id", "text", *_LABELS)}
        return {**recording.extra, **labels, **{name: relative(file) for name, file in files.items() if file}}

    rows = [cells(recording) for recording in recordings]
    filled = dict.fromkeys(name for row in rows for name, value in row.items() if value)
    if all(recording.speaker == DEFAULT_SPEAKER for recording in recordings):
        filled.pop("speaker", None)
    header = list(dict.fromkeys(["id", "text", *(name for name in _COLUMNS if name in filled), *filled]))
    return header, [[row.get(name, "") for name in header] for row in rows]


def write_corpus(path: StrPath, recordings: Sequence[Recording]) -> None:
    """Write a table atomically, with paths relative to it."""
    write_table(Path(path), *corpus_cells(path, recordings))


def bare_recordings(paths: Sequence[StrPath], streams: Sequence[str]) -> list[Recording]:
    """Recordings of files that no table lists, each named after its first file.

    With two `streams`, the files come in pairs in that order; with none, they are ready-made features.
    """
    files = [Path(path).absolute() for path in paths]
    size = max(len(streams), 1)
    if len(files) % size:
        raise UsageError(
            f"The model needs {' and '.join(streams)} for each recording. "
            "Name the files in pairs in that order, or list them in a table."
        )
    groups = [files[start : start + size] for start in range(0, len(files), size)]
    names = [first.name if first.is_dir() else first.stem for first, *_ in groups]
    counts = Counter(name.casefold() for name in names)
    recordings: dict[str, Recording] = {}
    for name, group in zip(names, groups, strict=True):
        name = name if counts[name.casefold()] == 1 else f"{group[0].parent.name}_{group[0].name}"
        if name.casefold() in recordings:
            raise InputError(f"{group[0]}: two recordings would be named '{name}'. List them in a table.")
        recordings[name.casefold()] = Recording(
            name, streams=dict(zip(streams, group, strict=False)), features=None if streams else group[0]
        )
    return list(recordings.values())
