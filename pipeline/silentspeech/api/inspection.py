"""`ssi inspect`: what a file or folder holds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from silentspeech.arrays import Doubles, Pixels
from silentspeech.corpus import kaldi
from silentspeech.corpus.frames import Stream
from silentspeech.corpus.recording import STREAMS, Recording
from silentspeech.corpus.series import IMAGE_SUFFIXES, is_series
from silentspeech.corpus.streams import (
    POINT_SUFFIXES,
    file_size,
    open_stream,
    read_ready_features,
    recording_stream,
)
from silentspeech.corpus.table import find_row, is_corpus_table, read_corpus
from silentspeech.errors import InputError, UsageError
from silentspeech.files import StrPath, read_bytes, read_text, write_bytes
from silentspeech.formats.file_types import describe_file, is_text
from silentspeech.formats.lia_phon import is_lia_phon, parse_lia_phon
from silentspeech.formats.ultrasound import MAX_PARAMETER_BYTES, read_ultrasound_parameters
from silentspeech.model.recipe import Recipe, load_recipe

if TYPE_CHECKING:
    from silentspeech.features.frontend import Frontend

Description = dict[str, Any]
"""Values that JSON can hold. `type` says in words what the thing is."""

_SOUND_SUFFIXES = (".wav", ".sync", ".flac", ".mp3", ".aif", ".aiff", ".m4a", ".sph")
_GROUPS = ("speaker", "split", "session", "mode", "system")


def inspect(
    path: StrPath, recipe: Recipe | None = None, *, row: str | None = None, sheet: StrPath | None = None
) -> Description:
    """Describe a stream, sound, table, model folder, or a file of HTK's or Kaldi's.

    A stream is decoded whole, so `frames` is what is really there, whatever its header says.

    Args:
        recipe: Gives the regions for `sheet`; without one, a region is proposed from this recording.
        row: The id of the one recording of a corpus table that is wanted.
        sheet: Where to write a PNG of frames with the region drawn in.
    """
    path, recipe = Path(path), recipe or load_recipe()
    recording = None
    if row is not None:
        recording = find_row(read_corpus(path), row, path)
        description = _describe_row(recording)
    elif is_corpus_table(path):
        description = _describe_corpus(read_corpus(path))
    elif not (description := _describe_other(path)):
        description = _describe_stream(open_stream(path))
        recording = Recording(path.name, streams={_likely_stream(path, recipe): path.absolute()})
    if sheet is not None:
        if recording is None:
            raise UsageError(
                f"{path} gives no images for a sheet. Name a stream, or a table's row with --id."
            )
        _write_sheet(Path(sheet), recording, recipe)
    return description


def _likely_stream(path: Path, recipe: Recipe) -> str:
    """A bare file does not say which stream it is: the one whose region is set, if there is just one."""
    given = [name for name in STREAMS if recipe.stream(name).region]
    return given[0] if len(given) == 1 else "tongue" if path.suffix.lower() == ".ult" else "lips"


def _describe_other(path: Path) -> Description:
    """Anything but a stream or a corpus; empty for a stream."""
    suffix = path.suffix.lower()
    if is_series(path):
        return _describe_models(path) if path.is_dir() else {}
    if kaldi.is_kaldi(path):
        entries = kaldi.list_entries(path) if suffix in (".ark", ".scp") else {"": kaldi.find_entry(path, "")}
        shapes = [kaldi.read_matrix(entry).shape for entry in entries.values()]
        frames, widths = sum(shape[0] for shape in shapes), sorted({shape[1] for shape in shapes})
        return {"type": "Kaldi features", "entries": len(entries), "frames": frames, "shape": widths}
    size = file_size(path)
    if suffix == ".ult" or suffix in IMAGE_SUFFIXES:
        return {}
    if suffix in _SOUND_SUFFIXES:
        return _describe_sound(path)
    if (
        suffix in (".param", ".txt")
        and size <= MAX_PARAMETER_BYTES
        and "numvectors" in read_text(path).lower()
    ):
        return {"type": "ultrasound parameters", **asdict(read_ultrasound_parameters(path))}
    if suffix in POINT_SUFFIXES:
        from silentspeech.corpus.point_columns import holds_points

        if holds_points(path):
            return {}
    if suffix == ".pho" and is_lia_phon(text := read_text(path)):
        return {"type": "LIA_PHON output", "words": len(parse_lia_phon(text, str(path)))}
    description = describe_file(path)
    if description is None and (suffix in POINT_SUFFIXES or is_text(path)):
        raise InputError(
            f"{path} is in no known format. A corpus table needs the columns 'id' and 'tongue', 'lips' or "
            "'features', and a table of points needs 'time' or 'frame'."
        )
    return description or {}


def _all_times(stream: Stream) -> Doubles:
    return np.concatenate([block.times for block in stream.blocks((0, 0, 1, 1))])


def _frames_at(stream: Stream, wanted: Doubles) -> Iterator[Pixels]:
    for times, frames in stream.blocks():
        yield from frames[np.isin(times, wanted)]


def _describe_stream(stream: Stream) -> Description:
    times = _all_times(stream)
    description = {
        "type": stream.format if stream.timed else f"{stream.format}, without a stated frame rate",
        "frames": len(times),
        "shape": list(stream.shape),
        "rate": round(stream.rate, 4),
        "start": round(float(times[0]), 6),
        "seconds": round(float(times[-1] - times[0]) + 1 / stream.rate, 6),
        "longest_step": round(float(np.diff(times).max(initial=0)), 6),
    }
    return description | ({"coordinates": list(stream.names)} if stream.names else {})


def _describe_sound(path: Path) -> Description:
    from silentspeech.checks.voice import HOP, listen
    from silentspeech.corpus.sound import SOUND_RATE, read_sound

    sound = read_sound(path)
    voiced, unvoiced = (round(len(times) * HOP, 2) for times in listen(sound))
    seconds = round(len(sound) / SOUND_RATE, 2)
    return {"type": "sound", "seconds": seconds, "voiced_seconds": voiced, "unvoiced_seconds": unvoiced}


def _describe_row(recording: Recording) -> Description:
    streams = {name: _describe_stream(recording_stream(recording, name)) for name in recording.streams}
    labels = {name: recording.value(name) for name in ("id", "text", *_GROUPS) if recording.value(name)}
    description: Description = {"type": "recording", **labels, **streams}
    if recording.features:
        ready = read_ready_features(recording)
        frames, width = ready.values.shape
        description["features"] = {"kind": ready.kind, "frames": frames, "shape": [width], "rate": ready.rate}
    return description | ({"audio": _describe_sound(recording.audio)} if recording.audio else {})


def _describe_corpus(recordings: Sequence[Recording]) -> Description:
    columns = Counter(name for row in recordings for name in row.streams or ["features"])
    columns.update(name for row in recordings for name in ("audio", "text") if getattr(row, name))
    groups = {name: Counter(filter(None, (row.value(name) for row in recordings))) for name in _GROUPS}
    return {
        "type": "corpus table",
        "recordings": len(recordings),
        "filled": dict(columns),
        **{name: dict(counts) for name, counts in groups.items() if counts},
    }


def _describe_models(folder: Path) -> Description:
    """Empty for a folder without a model, such as one of images."""
    described = [
        describe(path.parent)
        for name, describe in (("model.json", _describe_model), ("words.json", _describe_enrolled))
        for above in ("", "*/", "*/model/")
        for path in sorted(folder.glob(above + name))
    ]
    if len(described) > 1:
        return {"type": "models", "speakers": {model["speaker"]: model for model in described}}
    return described[0] if described else {}


def _describe_model(folder: Path) -> Description:
    from silentspeech.model.model import Model

    model = Model.load(folder)
    return {
        "type": "model",
        "speaker": model.speaker,
        "recipe": model.recipe.base,
        **_describe_frontend(model.frontend),
        "dimensions": model.frontend.dimensions,
        "phones": len(model.acoustic.phones),
        "states": model.acoustic.mixtures.states,
        "words": len(model.lexicon),
        "best_lm": model.best_lm,
        "weights": {name: asdict(one.weights) for name, one in model.language_models.items()},
    }


def _describe_enrolled(folder: Path) -> Description:
    from silentspeech.words.model import WordModel

    model = WordModel.load(folder)
    facts = _describe_frontend(model.frontend)
    return {"type": "enrolled words", "speaker": model.speaker, **facts, "words": len(model.words)}


def _describe_frontend(frontend: "Frontend") -> Description:
    regions = {name: list(view.region) for name, view in frontend.views.items()}
    return {"inputs": frontend.inputs, "regions": regions, "rate": frontend.rate}


def _write_sheet(path: Path, recording: Recording, recipe: Recipe) -> None:
    from silentspeech.features.framing import open_alike
    from silentspeech.features.frontend import Frontend
    from silentspeech.report.contact_sheet import COLUMNS, ROWS, SheetRow, contact_sheet, is_contact_sheet

    if path.suffix.lower() != ".png":
        raise UsageError(f"A contact sheet is a PNG. Name it as {path.stem}.png.")
    if path.exists() and not is_contact_sheet(read_bytes(path)):
        raise InputError(f"{path} exists, and is no contact sheet. Name another file.")
    strips = []
    for name, view in Frontend.fit([recording], recipe.features()).views.items():
        stream = open_alike(recording, name, view.shape, view.face)
        every = _all_times(stream)
        wanted = every[np.linspace(0, len(every) - 1, min(len(every), COLUMNS * ROWS)).round().astype(int)]
        origin = "" if recipe.stream(name).region else ", proposed from this recording"
        title = (
            f"{name}: the mouth as it is followed"
            if view.face
            else f"{name}.region={list(view.region)}{origin}"
        )
        strips.append(SheetRow(title, wanted, _frames_at(stream, wanted), view.shape, view.region))
    if not strips:
        raise UsageError(f"{recording.place} has no images for a sheet. Leave out --sheet.")
    write_bytes(path, contact_sheet(strips))
