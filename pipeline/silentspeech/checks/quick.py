"""The checks that decode no frame, with which a run starts."""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from silentspeech.corpus import kaldi
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.spans import span_of
from silentspeech.corpus.streams import file_size, read_ready_features, recording_stream, stream_files
from silentspeech.errors import InputError
from silentspeech.files import StrPath, sample_digest


class _Source(NamedTuple):
    """The bytes of one stream, or of ready-made features."""

    recording: Recording
    files: Sequence[StrPath]
    sketch: Hashable
    """Equal for copies, and seldom otherwise."""


def quick_problems(recordings: Sequence[Recording]) -> list[str]:
    """A message for each missing or empty file, and for each test recording that is also used before."""
    missing, shared = file_problems(recordings)
    return [*missing.values(), *shared]


def file_problems(recordings: Sequence[Recording]) -> tuple[dict[tuple[str, str], str], list[str]]:
    """The two kinds of `quick_problems`; the first by the id and the column that cannot be read."""
    missing: dict[tuple[str, str], str] = {}
    alike: defaultdict[Hashable, list[_Source]] = defaultdict(list)
    for recording in recordings:
        for column in recording.streams or ["features"]:
            try:
                source = _source(recording, column)
                alike[source.sketch].append(source)
            except InputError as error:
                missing[recording.id, column] = (
                    f"{recording.place}: {str(error).removeprefix(f'{recording.place}: ')}"
                )
    leaks = {pair[0].id: pair for sources in alike.values() for pair in _leaks(sources)}
    return missing, [
        f"{tested.place}: this test recording is the same as {other.place}, which is marked "
        f"{other.split or 'for training'}. Remove one of the two rows, or correct its path."
        for tested, other in leaks.values()
    ]


def _source(recording: Recording, column: str) -> _Source:
    if recording.features and kaldi.is_kaldi(recording.features):
        values = kaldi.read_matrix(kaldi.find_entry(recording.features, recording.id))
        return _Source(recording, [], hashlib.sha256(values.data).digest())
    files = [recording.features] if recording.features else stream_files(recording, column)
    file_size(Path(files[(len(files) - 1) // 2]))  # refuses an empty one
    if span := span_of(recording):  # opening a part refuses one that is out of range
        read_ready_features(recording) if recording.features else recording_stream(recording, column)
    return _Source(recording, files, (sample_digest(files), span))


def _leaks(sources: Sequence[_Source]) -> Iterator[tuple[Recording, Recording]]:
    tested = [source for source in sources if source.recording.split == "test"]
    if 0 < len(tested) < len(sources):
        used = {_digest(source): source.recording for source in sources if source.recording.split != "test"}
        for source in tested:
            if other := used.get(_digest(source)):
                yield source.recording, other


def _digest(source: _Source) -> bytes:
    digest = hashlib.sha256()
    for path in source.files:
        with Path(path).open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.digest()
