"""Judging each recording before anything learns from it: by its frames, and by how well its text aligns."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from silentspeech.arrays import Longs
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.errors import InputError
from silentspeech.features.fingerprint import fingerprint, is_copy
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import speed
from silentspeech.features.placed import PlacedRecording
from silentspeech.model.model import sentence_digest
from silentspeech.model.transcripts import Transcripts
from silentspeech.runtime.each import for_each
from silentspeech.runtime.workers import SERIAL
from silentspeech.training.feature_store import FeatureStore
from silentspeech.training.text_fit import TextFit, judge_texts
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)

_MOVING = 0.1
"""A frame moves above this share of the speed of the speaker's speech."""
_STILL = 0.35
"""A stream is frozen or blank where it moves for under this share of the usual time for each phone."""
_STEADY, _BURSTS = 1.5, 2.2
"""Fast frames over slow ones, in speed: under the first in sensor noise, and over the second in speech."""
_LONG, _SPARE_SECONDS = 4.0, 5.0
"""A recording is too long past this many times the usual time for each phone, and these seconds more."""
_APART = 0.5
"""Seconds by which the starts of two streams may differ from what is usual for them."""
_SPEEDS = np.linspace(0, 1, 51)
"""The quantiles that stand for a stream's speeds."""
COPY = "it is a copy of a test recording. Remove one of the two rows."
_WRONG_TEXT = (
    "its text does not fit its frames. Check that the text is what was said, and that none of it is cut."
)


@dataclass(frozen=True)
class _Summary:
    seconds: float
    speeds: list[list[float]]
    """For each stream, the `_SPEEDS`."""
    lag: float
    """Seconds from the start of the first stream to that of the last."""


def frame_faults(
    frontend: Frontend, placed: Sequence[PlacedRecording], transcripts: Transcripts, features: FeatureStore
) -> dict[str, str]:
    """By id, why a recording's frames are of no use. Each is measured against the speaker's others."""
    said = [transcripts.words[one.recording.id] for one in placed]
    utterances = features.utterances(frontend, placed, transcripts.words)

    def compute() -> dict[str, str]:
        found = list(
            for_each(
                _summarise,
                frontend,
                placed,
                features.workers if len(frontend.streams) > 1 else SERIAL,
                "Screening",
            )
        )
        phones = [sum(len(transcripts.lexicon.get(word, [word])[0]) for word in words) for words in said]
        faults = _faults(list(frontend.columns), found, np.maximum(phones, 1))
        return {placed[number].recording.id: fault for number, fault in faults}

    return dict(features.cache.value("frame-faults", utterances, compute)) if placed else {}


def text_faults(
    frontend: Frontend, placed: Sequence[PlacedRecording], transcripts: Transcripts, features: FeatureStore
) -> dict[str, str] | None:
    """By id, those whose text does not fit. None where too few do for the others to be told."""
    lexicon = transcripts.lexicon
    utterances = features.utterances(frontend, placed, transcripts.words)
    utterances = [one for one in utterances if all(word in lexicon for word in one.words)]
    inputs = utterances, [lexicon[word][0] for one in utterances for word in one.words]
    jobs = features.workers.jobs
    found = TextFit(*features.cache.value("text-fit", inputs, lambda: judge_texts(utterances, lexicon, jobs)))
    return dict.fromkeys(found.wrong, _WRONG_TEXT) if found.usable else None


def copies(
    frontend: Frontend, placed: Sequence[PlacedRecording], fingerprints: Mapping[str, Sequence[str]]
) -> list[str]:
    """The ids of the recordings that have one of these `fingerprints`, which go by `sentence_digest`."""
    known = ((one, fingerprints.get(sentence_digest(one.recording))) for one in placed)
    return [one.recording.id for one, own in known if own and is_copy(one.read(frontend), own)]


def screen(
    frontend: Frontend, recordings: Sequence[Recording], transcripts: Transcripts, features: FeatureStore
) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Which of a speaker's training and development rows to leave out and why, and `Model.test_fingerprints`.

    A test recording is read only if its sentence is also among those rows.
    """
    rows = {split: [row for row in recordings if row.split == split] for split in ("train", "dev", "test")}
    placed = features.place(frontend, rows["train"]) + features.place(frontend, rows["dev"])
    learnt = {sentence_digest(one.recording) for one in placed}
    fingerprints: dict[str, list[str]] = {}
    if any(sentence_digest(row) in learnt for row in rows["test"]):
        for one in features.place(frontend, rows["test"]):
            if (key := sentence_digest(one.recording)) in learnt:
                fingerprints.setdefault(key, []).append(fingerprint(one.read(frontend)))
    faults = frame_faults(frontend, placed, transcripts, features)
    faults |= dict.fromkeys(copies(frontend, placed, fingerprints), COPY)
    placed = [one for one in placed if one.recording.id not in faults]
    wrong = text_faults(frontend, placed, transcripts, features)
    if wrong is None:
        raise InputError(
            f"Most texts of {recordings[0].speaker} fit their recordings no better than other texts do. "
            "Check that the 'text' column has not slipped against the files, and that the frames show the "
            "mouth. To train all the same, add --set screening=false."
        )
    faults |= wrong
    if all(row.id in faults for row in rows["train"]):
        first = rows["train"][0]
        raise InputError(f"No recording is left to train on. {first.place}, for one: {faults[first.id]}")
    warn_left_out(faults, "training")
    return faults, fingerprints


def warn_left_out(faults: Mapping[str, str], work: str) -> None:
    """Name every recording that is left out of `work`, with one warning for each cause."""
    for fault in dict.fromkeys(faults.values()):
        ids = [key for key in faults if faults[key] == fault]
        _log.warning(
            "Left out of %s, %s (%s): %s", work, counted(len(ids), "recording"), some(ids, 500), fault
        )


def _summarise(frontend: Frontend, placed: PlacedRecording) -> _Summary:
    statics, row = placed.read(frontend).coefficients, placed.recording
    ordered = (np.sort(speed(statics[:, part], frontend.rate)) for part in frontend.columns.values())
    speeds = [np.interp(_SPEEDS * (len(one) - 1), np.arange(len(one)), one) for one in ordered]
    # AAA starts its scanner late on purpose, by a time that differs with each recording.
    timed = [name for name in frontend.streams if row.streams[name].suffix.lower() != ".ult"]
    starts = (
        [next(recording_stream(row, name).blocks()).times[0] for name in timed] if len(timed) > 1 else [0]
    )
    return _Summary(
        len(statics) / frontend.rate, [one.tolist() for one in speeds], float(starts[-1] - starts[0])
    )


def _faults(streams: Sequence[str], found: Sequence[_Summary], phones: Longs) -> Iterator[tuple[int, str]]:
    """Recordings by their place in `found`, each with a cause and remedy. A later cause is the likelier."""
    seconds, speeds = np.array([one.seconds for one in found]), np.array([one.speeds for one in found])
    for number in np.flatnonzero(seconds > _LONG * np.median(seconds / phones) * phones + _SPARE_SECONDS):
        yield (
            int(number),
            "it is many times longer than its text. Cut it to its sentence, or complete its text.",
        )
    for place, name in enumerate(streams):
        own = speeds[:, place]
        speech = np.quantile(own[:, round(0.8 * len(_SPEEDS))], 0.75)
        moving = seconds * (own > _MOVING * speech).mean(axis=1)
        # A long sentence takes longer, and a short one has more of the rest's own movement.
        still = (moving < _STILL * np.median(moving / phones) * phones) & (
            moving < _STILL * 2 * np.median(moving)
        )
        # A dark picture's noise moves as much as speech does, once light is evened out, but never rests.
        slow, fast = (own[:, round(share * (len(_SPEEDS) - 1))] for share in (0.2, 0.9))
        still |= (fast < _STEADY * slow) & ((fast > _BURSTS * slow).mean() > 0.5)
        for number in np.flatnonzero(still | (own[:, -1] < _MOVING * speech) | (own[:, -1] == 0)):
            if own[:, -1].any():  # a stream that never moves in any recording is no fault of one of them
                yield int(number), f"its {name} stream is frozen or blank, or ends early. Record it again."
    lags = np.array([one.lag for one in found])
    usual = 0 if (abs(lags) < _APART).mean() > 0.2 else np.median(lags)
    for number in np.flatnonzero(abs(lags - usual) > _APART):
        yield (
            int(number),
            "its streams are out of step. Give their true timing in a column such as lips_offset.",
        )
