"""From a row of the corpus to its frames. Each format's library is imported only when a file needs it."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from silentspeech.corpus import arrays, kaldi
from silentspeech.corpus.frames import DEFAULT_RATE, MAX_RATE, MIN_RATE, Stream
from silentspeech.corpus.part import Part, part_of_features
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.series import IMAGE_SUFFIXES, is_series, list_series
from silentspeech.corpus.spans import COLUMNS, WHOLE, Span, span_of
from silentspeech.errors import InputError
from silentspeech.files import StrPath, accessing, sample_digest
from silentspeech.formats.parameters import Parameters, read_parameters
from silentspeech.formats.table import parse_number
from silentspeech.formats.ultrasound import parameter_file

POINT_SUFFIXES = (".csv", ".tsv", ".txt")
_MAX_OFFSET = 1e10


def open_stream(
    path: StrPath,
    *,
    rate: float | None = None,
    timestamps: Path | None = None,
    fan: bool = False,
    span: Span = WHOLE,
) -> Stream:
    """A video, numbered images, raw ultrasound, a DICOM cine loop, a table of points or a NumPy array.

    `rate` times numbered images (60 a second without it), DICOM, and points or video that have no times;
    `timestamps` times numbered images; `fan` lays out raw ultrasound in space.
    Video may skip what is not in `span`.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    with accessing(path):
        if is_series(path):
            from silentspeech.corpus.images import Images

            return Images(path, rate, timestamps)
        file_size(path)
        if suffix in IMAGE_SUFFIXES:
            raise InputError(f"{path} is a single image. Name its folder, or write * for the frame number.")
        if suffix in POINT_SUFFIXES:
            from silentspeech.corpus.points import Points

            return Points(path, rate)
        if suffix == arrays.SUFFIX:
            return arrays.ArrayStream(path, arrays.read_array(path), rate)
        if suffix == ".ult":
            from silentspeech.corpus.ultrasound import Fan, ScanLines

            return Fan(ScanLines(path)) if fan else ScanLines(path)
        with path.open("rb", buffering=0) as file:
            is_dicom = file.read(132)[128:] == b"DICM"
        if is_dicom:
            from silentspeech.corpus.dicom import Cine

            return Cine(path, rate)
        from silentspeech.corpus.video import Video

        return Video(path, rate, span)


def file_size(path: Path) -> int:
    """The bytes of a file; an error if it is missing or has none, as a pipe or a device has."""
    with accessing(path):
        try:
            size = path.stat().st_size
        except FileNotFoundError as error:
            raise InputError(f"{path} is missing. Restore it, or correct its path.") from error
    if not size:
        raise InputError(f"{path} is empty. Copy or export it again.")
    return size


def recording_stream(recording: Recording, name: str) -> Stream:
    """A row's stream, as `start`, `end` and `NAME_rate`, `_times`, `_offset` and `_geometry` have it."""
    try:
        if name not in recording.streams:
            raise InputError(f"there is no '{name}' stream. Fill in that column.")
        geometry = recording.extra.get(f"{name}_geometry", "").lower()
        if geometry not in ("", "raw", "fan"):
            raise InputError(f"{name}_geometry is '{geometry}'. Write raw or fan.")
        rate = _rate(recording, name)
        path, span = recording.streams[name], span_of(recording)
        offset = _number(recording, f"{name}_offset", -_MAX_OFFSET, _MAX_OFFSET)
        timestamps, fan = _timestamps(recording, name), geometry == "fan"
        if name in recording.arrays:
            stream: Stream = arrays.ArrayStream(path, recording.arrays[name], rate)
        elif span and (is_series(path) or path.suffix.lower() in POINT_SUFFIXES):
            stream = _opened(path, rate, timestamps, _changed(path))
        else:
            own = Span(*(edge - (offset or 0) for edge in span)) if span else WHOLE
            stream = open_stream(path, rate=rate, timestamps=timestamps, fan=fan, span=own)
        if not stream.timed:
            raise InputError(
                f"{path} states no frame rate. Give it in the corpus table's column {name}_rate."
            )
        offset = _late_start(recording, name, stream) if offset is None else offset
        if span:
            return Part(stream, span, offset)
        stream.offset = offset
    except InputError as error:
        raise InputError(f"{recording.place}: {error}") from error
    return stream


@lru_cache(4)
def _opened(path: Path, rate: float | None, timestamps: Path | None, changed: int) -> Stream:
    """A long folder or table is slow to open, so its parts share one opening until it has `changed`."""
    return open_stream(path, rate=rate, timestamps=timestamps)


@lru_cache(1)
def _long_features(path: Path, changed: int) -> Parameters:
    return read_parameters(path)


def _changed(path: Path) -> int:
    with accessing(path):
        return (path.parent if "*" in path.name else path).stat().st_mtime_ns


def _late_start(recording: Recording, name: str, stream: Stream) -> float:
    """Images with the same number were taken together, so a series that lost its first ones starts late."""
    others = [other for other, path in recording.streams.items() if other != name and is_series(path)]
    if not others or not is_series(stream.path) or _rate(recording, others[0]) != _rate(recording, name):
        return 0.0
    with suppress(InputError):  # the other stream's faults are told when it is opened
        own, other = list_series(stream.path), list_series(recording.streams[others[0]])
        timed = (
            own.timestamps or other.timestamps or any(_timestamps(recording, n) for n in recording.streams)
        )
        if not timed and other.numbers[0] < own.numbers[0] <= other.numbers[-1]:
            return (own.numbers[0] - other.numbers[0]) / stream.rate
    return 0.0


def _timestamps(recording: Recording, name: str) -> Path | None:
    cell = recording.extra.get(f"{name}_times")
    return Path(cell) if cell else None


def _rate(recording: Recording, name: str) -> float | None:
    return _number(recording, f"{name}_rate", MIN_RATE, MAX_RATE)


def _number(recording: Recording, column: str, low: float, high: float) -> float | None:
    if not (cell := recording.extra.get(column)):
        return None
    value = parse_number(cell)
    if value is None or not low <= value <= high:
        raise InputError(f"{column} is '{cell}'. Write a number from {low:g} to {high:g}.")
    return value


def read_ready_features(recording: Recording) -> Parameters:
    """A row's `features`: an HTK parameter file, or a Kaldi or NumPy matrix at `features_rate` (else 60)."""
    try:
        if (path := recording.features) is None:
            raise InputError("there are no ready-made features. Fill in the 'features' column.")
        span, rate = span_of(recording), _rate(recording, "features") or DEFAULT_RATE
        if (values := recording.arrays.get("features")) is not None:
            whole = Parameters(arrays.feature_matrix(values, path), rate, recording.extra["features_kind"])
        elif path.suffix.lower() == arrays.SUFFIX:
            whole = Parameters(arrays.feature_matrix(arrays.read_array(path), path), rate, "USER")
        elif kaldi.is_kaldi(path):
            whole = Parameters(kaldi.read_matrix(kaldi.find_entry(path, recording.id)), rate, "USER")
        else:
            whole = _long_features(path, _changed(path)) if span else read_parameters(path)
        if not span:
            return whole
        span.require_within(_features_offset(recording) + len(whole.values) / whole.rate, path)
        return part_of_features(whole, span, _features_offset(recording))
    except InputError as error:
        raise InputError(f"{recording.place}: {error}") from error


def features_start(recording: Recording) -> float:
    """The time of the first frame that `read_ready_features` gives."""
    offset, span = _features_offset(recording), span_of(recording)
    return max(offset - span.start, 0.0) if span else offset


def _features_offset(recording: Recording) -> float:
    return _number(recording, "features_offset", -_MAX_OFFSET, _MAX_OFFSET) or 0.0


def stream_files(recording: Recording, name: str) -> list[StrPath]:
    """The files that hold a stream's frames, then those that describe them."""
    path = recording.streams[name]
    if is_series(path):
        series = list_series(path)
        timestamps = _timestamps(recording, name) or series.timestamps
        return [*series.files(), *([timestamps] if timestamps else [])]
    return [path, parameter_file(path)] if path.suffix.lower() == ".ult" and path.exists() else [path]


def source_files(recording: Recording) -> list[StrPath]:
    """Every file whose change changes the frames. The cells of `reading_options` do so too."""
    try:
        if recording.features and kaldi.is_kaldi(recording.features):
            archive = kaldi.find_entry(recording.features, recording.id).archive
            return [archive, recording.features] if recording.features.suffix.lower() == ".scp" else [archive]
        files = [file for name in recording.streams for file in stream_files(recording, name)]
    except InputError as error:
        raise InputError(f"{recording.place}: {error}") from error
    return [recording.features] if recording.features else files


def reading_options(recording: Recording) -> dict[str, str]:
    """What, beside the content of `source_files`, decides a row's frames: rates, offsets, the Kaldi entry."""
    prefixes = tuple(f"{name}_" for name in (*recording.streams, "features"))
    options = {
        column: cell
        for column, cell in recording.extra.items()
        if column.startswith(prefixes) or column in COLUMNS
    }
    if recording.features and kaldi.is_kaldi(recording.features):
        options["features"] = f"{recording.features.name} {recording.id}"
    return options


def content_digests(recording: Recording) -> list[str]:
    """A `sample_digest` for each stream of a recording, or for its features; none if one cannot be read."""
    try:
        parts = [stream_files(recording, name) for name in recording.streams] or [source_files(recording)]
        return [sample_digest(files) for files in parts if files]
    except InputError:
        return []  # reading the recording will tell the user
