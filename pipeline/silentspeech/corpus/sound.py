"""The sound of a recording: a file of its own, or the track of a video."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import av
import numpy as np

from silentspeech.arrays import Floats
from silentspeech.corpus.container import open_container
from silentspeech.corpus.frames import MAX_SECONDS
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.spans import span_of
from silentspeech.corpus.streams import file_size
from silentspeech.errors import InputError

SOUND_RATE = 16_000
MIN_SOUND_RATE, MAX_SOUND_RATE = 4000, 384_000


def sound_track(recording: Recording) -> Path | None:
    """A row's `audio`, or else the first of its videos that has a sound track."""
    for path in () if recording.audio else filter(Path.is_file, recording.streams.values()):
        with suppress(InputError), open_container(path) as container:
            if container.streams.audio:
                return path
    return recording.audio


def recording_sound(recording: Recording, path: Path) -> Floats:
    """A row's part of the sound in `path`, as `read_sound` gives it. A file's parts share one decoding."""
    if not (span := span_of(recording)):
        return read_sound(path)
    sound = _long_sound(path, file_size(path), path.stat().st_mtime_ns)
    span.require_within(len(sound) / SOUND_RATE, path)
    return sound[round(span.start * SOUND_RATE) : round(min(span.end * SOUND_RATE, len(sound)))].copy()


@lru_cache(1)
def _long_sound(path: Path, size: int, changed: int) -> Floats:
    return read_sound(path)


def read_sound(path: Path) -> Floats:
    """The first channel at `SOUND_RATE`, from -1 to 1. A second may hold synchronisation pulses."""
    file_size(path)
    resampler = av.AudioResampler("fltp", rate=SOUND_RATE)
    parts: list[Floats] = []
    count = 0
    with open_container(path) as container:
        if not container.streams.audio:
            raise InputError(f"{path} holds no sound. Name a WAV file, or a video with a sound track.")
        try:
            for frame in container.decode(audio=0):
                if not MIN_SOUND_RATE <= frame.sample_rate <= MAX_SOUND_RATE:
                    raise InputError(
                        f"{path} has {frame.sample_rate:,} samples a second, outside the limits of "
                        f"{MIN_SOUND_RATE:,} to {MAX_SOUND_RATE:,}. Export it again."
                    )
                for part in resampler.resample(frame):
                    parts.append(np.frombuffer(part.planes[0], np.float32, part.samples).copy())  # type: ignore[call-overload]
                    count += part.samples
                if count > MAX_SECONDS * SOUND_RATE:
                    raise InputError(f"{path} is longer than the limit of {MAX_SECONDS:,} seconds. Cut it.")
        except (av.FFmpegError, ValueError) as error:
            raise InputError(f"{path} is truncated or damaged. Copy or export it again.") from error
    if not count:
        raise InputError(f"{path} holds no sound. Copy or export it again.")
    return np.nan_to_num(np.concatenate(parts), copy=False).clip(-1, 1)
