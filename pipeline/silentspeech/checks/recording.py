"""Everything that can be checked on one recording by itself."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from silentspeech.checks.frames import content_problems, timing_problems, trace
from silentspeech.checks.problem import Problem
from silentspeech.checks.views import CameraView, mouth_problems
from silentspeech.checks.voice import HOP, listen
from silentspeech.corpus.frames import LONG_GAP, Region, require_inside, size_text
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.sound import recording_sound, sound_track
from silentspeech.corpus.streams import file_size, read_ready_features, recording_stream
from silentspeech.errors import InputError

_SCANNER_SLACK = 0.5
"""Seconds between the ends of two streams, where one is AAA's. That starts its scanner late on purpose."""
_BREATH = 0.6
"""Seconds of unvoiced sound that a breath can explain."""


@dataclass
class Examination:
    """What was learnt of a recording. What could not be read is absent."""

    problems: list[Problem] = field(default_factory=list)
    sizes: dict[str, str] = field(default_factory=dict)
    """In words, by column."""
    seconds: float | None = None
    """During which all streams run, from the first frame to the last."""
    rate: float | None = None
    """Of ready-made features, which are not resampled."""
    heard: bool = False
    """Whether its sound was listened to."""


def examine(
    recording: Recording,
    regions: Mapping[str, Region | None] | None = None,
    *,
    decode: bool = True,
    skip: Collection[str] = (),
    cameras: Mapping[str, CameraView] | None = None,
) -> Examination:
    """Check a recording, but for the columns in `skip`. Without `decode`, only headers and times are read."""
    found = Examination()
    spans: dict[str, tuple[float, float]] = {}
    for column in recording.streams or ["features"]:
        try:
            if column in skip:
                continue
            if column == "features":
                ready = read_ready_features(recording)
                found.sizes[column] = (
                    f"{ready.values.shape[1]} {ready.kind} values at {ready.rate:g} a second"
                )
                found.seconds, found.rate = (len(ready.values) - 1) / ready.rate, ready.rate
            elif span := _examine_stream(
                recording, column, (regions or {}).get(column), (cameras or {}).get(column), decode, found
            ):
                spans[column] = span
        except InputError as error:
            place = "" if str(error).startswith(recording.place) else f"{recording.place}: "
            found.problems.append(Problem("error", f"{place}{error}"))
    if decode and cameras:
        found.problems += mouth_problems(recording, cameras)
    if spans and len(spans) == len(recording.streams):
        shared = min(end for _, end in spans.values()) - max(start for start, _ in spans.values())
        found.seconds = shared if shared >= 0 else None
        found.problems += _step_problems(recording, spans, shared)
    try:
        if recording.audio:
            file_size(recording.audio)
        if decode and recording.mode in ("silent", "whispered") and (sound := sound_track(recording)):
            found.problems += _sound_problems(recording, sound)
            found.heard = True
    except InputError as error:
        found.problems.append(Problem("warning", f"{recording.place}: {error}"))
    return found


def _examine_stream(
    recording: Recording,
    name: str,
    region: Region | None,
    camera: CameraView | None,
    decode: bool,
    found: Examination,
) -> tuple[float, float] | None:
    """The times of the first and last frame, if they are known."""
    stream, place = recording_stream(recording, name), f"{recording.place}: the {name} stream"
    images = stream.kind == "images"
    found.sizes[name] = camera.size(stream.shape) if camera else size_text(stream.shape)
    if camera and region:
        region = camera.region(region, stream.shape)
    if region and images:
        try:
            require_inside(region, stream.shape, f"{recording.place}, {name}")
        except InputError as error:
            found.problems.append(Problem("error", str(error)))
            region = None
    if loss := stream.tracking_loss:
        found.problems.append(Problem("error" if loss.is_most else "warning", loss.message(place)))
    times = None if stream.times is None else stream.times + stream.offset
    if times is not None:
        found.problems += timing_problems(times, place)
    if decode:
        traced = trace(stream.blocks(region))
        if times is None:
            times = traced.times
            found.problems += timing_problems(times, place)
        found.problems += content_problems(traced, images, place)
    return None if times is None else (float(times[0]), float(times[-1]))


def _step_problems(
    recording: Recording, spans: Mapping[str, tuple[float, float]], shared: float
) -> Iterator[Problem]:
    starts, ends = zip(*spans.values(), strict=True)
    early, late = max(starts) - min(starts), max(ends) - min(ends)
    scanner = any(path.suffix.lower() == ".ult" for path in recording.streams.values())
    if shared < 0 or (late > _SCANNER_SLACK if scanner else max(early, late) > LONG_GAP):
        told = " and ".join(f"{name} from {start:.2f} to {end:.2f} s" for name, (start, end) in spans.items())
        yield Problem(
            "error" if 2 * shared < max(end - start for start, end in spans.values()) else "warning",
            f"{recording.place}: the streams are out of step, {told}; only the time that they share is used. "
            "Check for lost frames, or give their true timing in a column such as lips_rate or lips_offset.",
            "out-of-step",
        )


def _sound_problems(recording: Recording, path: Path) -> Iterator[Problem]:
    voiced, whispered = listen(recording_sound(recording, path))
    if len(voiced):
        times, what, sure = voiced, "voicing", True
    elif len(whispered) and recording.mode == "silent":
        sure = len(whispered) * HOP > _BREATH
        times, what = whispered, "whisper" if sure else "whisper or breath"
    else:
        return
    yield Problem(
        "error" if sure else "warning",
        f"{recording.place} is marked {recording.mode}, but {path.name} has {len(times) * HOP:.2f} s of "
        f"{what} between {times[0]:.2f} and {times[-1]:.2f} s. "
        "Listen to it; record it again, or correct its mode.",
        "voiced",
    )
