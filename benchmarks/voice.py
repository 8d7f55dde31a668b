"""A learnt voice: how well it is understood, how like the speaker it is, and what it costs.

`voice.py WORK PART...` runs some of the parts `grid`, `amounts`, `emg` and `new_words`. The listeners need
pystoi and transformers, which fetches facebook/wav2vec2-base-960h and openai/whisper-base.
"""

import io
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import av
import numpy as np
import soundfile
from common import GRID, SHARED, SSI, Missing, Row, accuracy, fresh, need, peer, timed
from dtaidistance import dtw_ndim

import silentspeech
from silentspeech import LiveRecogniser, Model, Voice, read_corpus
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.sound import read_sound
from silentspeech.corpus.table import write_corpus
from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.language.text import Normaliser
from silentspeech.live.sources import recorded
from silentspeech.synthesis.vocoder import BANDS, analyse, envelope_cepstra, loudness

EMG = SHARED / "data" / "emg-uka"
LIKENESS_CLIPS = 50


def measure(work: Path) -> Iterator[Row]:
    need()
    if absent := [name for name in ("pystoi", "transformers") if not find_spec(name)]:
        raise Missing(", ".join(absent))
    for part in (grid, amounts, emg, new_words):
        yield from part(work)


def grid(work: Path) -> Iterator[Row]:
    """The 200 test clips. Their sound is withheld from decoding."""
    model, rows, voice = _grid_model(work), _grid_rows(), work / "grid-voice"
    made = timed(*SSI, "voice", model, _table(work, rows), fresh(voice), "--jobs", 1)
    yield Row(f"GRID, {made.output.strip()}", f"{made.cpu:.0f} s, {made.megabytes:.0f} MB")
    test = [row for row in rows if row.split == "test"]
    silent = _table(work, [_muted(row, work) for row in test])
    own, espeak = fresh(work / "own"), fresh(work / "espeak")
    decoded = timed(*SSI, "decode", model, silent, "--speak", own, "--voice", voice, "--jobs", 1)
    timed(*SSI, "decode", model, silent, "--speak", espeak, "--jobs", 1)
    (work / "said.tsv").write_text("".join(f"{row.id}\t{row.text}\n" for row in test))
    right = accuracy(work / "said.tsv", decoded.output)
    yield Row(f"from hypotheses that are {right:.1f}% right", _judged(own), f"espeak-ng {_judged(espeak)}")
    say = Voice("en", voice).say
    text = _spoken(work / "text", test, lambda row: say(row.text))
    yield Row("from the true texts", _judged(text), f"the real sound {_judged(text, '--real')}")
    yield from _likeness("GRID", test, own, espeak)
    yield _delay(model, voice, test[:LIKENESS_CLIPS])


def amounts(work: Path) -> Iterator[Row]:
    """The 50 development clips, which these voices do not learn from. The model is always the same."""
    model, rows = _grid_model(work), _grid_rows()
    train, dev = ([row for row in rows if row.split == split] for split in ("train", "dev"))
    for count in (100, 300, len(train)):
        chosen = [train[place] for place in np.random.default_rng(0).permutation(len(train))[:count]]
        folder = fresh(work / f"voice-{count}")
        made = timed(*SSI, "voice", model, _table(work, chosen), folder, "--jobs", 1)
        yield Row(f"{count / 20:.0f} minutes, in {made.cpu:.0f} s", follow(work, model, folder, dev))
    yield Row(
        "the same from words and their times alone", follow(work, model, folder, dev, articulated=False)
    )


def follow(work: Path, model: Path, folder: Path, rows: Sequence[Recording], articulated: bool = True) -> str:
    """The judge's figures for the recognised `rows`."""
    voice, frontend = Voice("en", folder), Model.load(model).frontend
    decoded, placements = silentspeech.decode(model, _table(work, rows), jobs=1), frontend.place(rows)

    def say(row: Recording) -> bytes:
        found, features = decoded[row.id], frontend.read(row, placements[row.id])
        if not articulated:  # as from a model with other features
            features = replace(features, coefficients=features.coefficients[:, :1])
        return voice.say(" ".join(found.words), found.segments, features, on_clock=True)

    return _judged(_spoken(work / "dev", rows, say))


def emg(work: Path) -> Iterator[Row]:
    """Test texts with an open vocabulary, read from text."""
    model, voice, table = fresh(work / "emg-model"), fresh(work / "emg-voice"), EMG / "recordings.tsv"
    timed(*SSI, "train", table, model, "--lexicon", EMG / "lexicon.txt", "--recipe", "paper", "--jobs", 1)
    made = timed(*SSI, "voice", model, table, voice, "--jobs", 1)
    yield Row(f"EMG, {made.output.strip()}", f"{made.cpu:.0f} s, {made.megabytes:.0f} MB")
    test, own, espeak = (
        [row for row in read_corpus(table) if row.split == "test"],
        Voice("en", voice),
        Voice("en"),
    )
    said = _spoken(work / "emg-own", test, lambda row: own.say(row.text))
    ours, real = (
        _whisper(test, [said / f"{row.id}.wav" for row in test]),
        _whisper(test, [r.audio for r in test]),
    )
    yield Row(
        f"{len(test)} test texts, words that whisper-base gets",
        f"{ours:.1%}",
        f"the real sound {real:.1%}",
        f"{ours / real:.0%}",
    )
    yield from _likeness(
        "EMG", test, said, _spoken(work / "emg-espeak", test, lambda row: espeak.say(row.text))
    )


def new_words(work: Path) -> Iterator[Row]:
    """The voice of the part `grid` on texts far from its own."""
    voice, rows = Voice("en", work / "grid-voice"), read_corpus(EMG / "recordings.tsv")
    rows = [row for row in rows if row.split == "test"][:30]
    said = _spoken(work / "new-words", rows, lambda row: voice.say(row.text))
    understood = _whisper(rows, [said / f"{row.id}.wav" for row in rows])
    yield Row("30 of those texts in GRID's voice, which heard 51 words", f"{understood:.1%}")


def _grid_rows() -> list[Recording]:
    return [replace(row, audio=row.streams["lips"]) for row in read_corpus(GRID / "faces.tsv")]


def _grid_model(work: Path) -> Path:
    if not (model := work / "grid-model").exists():
        timed(*SSI, "train", GRID / "faces.tsv", model, "--lexicon", GRID / "lexicon.txt", "--jobs", 1)
    return model


def _muted(row: Recording, work: Path) -> Recording:
    """With a copy of its video that has no sound track."""
    copy = work / f"muted-{row.id}.mp4"
    with av.open(row.streams["lips"]) as source, av.open(copy, "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(video=0):
            if packet.dts is not None:
                packet.stream = stream
                target.mux(packet)
    return replace(row, streams={"lips": copy}, audio=None)


def _table(work: Path, rows: Sequence[Recording]) -> Path:
    write_corpus(work / "voice-rows.tsv", rows)
    return work / "voice-rows.tsv"


def _spoken(folder: Path, rows: Sequence[Recording], say: Callable[[Recording], bytes]) -> Path:
    fresh(folder).mkdir()
    for row in rows:
        (folder / f"{row.id}.wav").write_bytes(say(row))
    return folder


def _judged(folder: Path, *options: str) -> str:
    return peer("speech_judge.py", folder, *options).output.strip()


def _whisper(rows: Sequence[Recording], files: Sequence[Path]) -> float:
    """The share of the rows' words that are transcribed, whatever is inserted."""
    import torch
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    name, normaliser, counts = "openai/whisper-base", Normaliser("en"), Counts()
    listener = WhisperForConditionalGeneration.from_pretrained(name, dtype=torch.bfloat16)
    processor = WhisperProcessor.from_pretrained(name)
    for start in range(0, len(rows), 10):
        sounds = [read_sound(path) for path in files[start : start + 10]]
        spectra = processor(sounds, sampling_rate=16000, return_tensors="pt").input_features.bfloat16()
        tokens = listener.generate(spectra, language="en", task="transcribe", max_new_tokens=40)
        for row, text in zip(
            rows[start:], processor.batch_decode(tokens, skip_special_tokens=True), strict=False
        ):
            counts += count_errors(normaliser.words(row.text), normaliser.words(text))
    return 1 - (counts.substitutions + counts.deletions) / counts.n


def _likeness(corpus: str, rows: Sequence[Recording], own: Path, espeak: Path) -> Iterator[Row]:
    """Mel-cepstral distortion (coefficients 1 to 24, frames within 30 dB of the loudest, DTW), and pitch."""
    rows = [row for row in rows if (own / f"{row.id}.wav").exists()][:LIKENESS_CLIPS]

    def speech(path: Path) -> tuple[np.ndarray, np.ndarray]:
        envelope, pitch, voicing = analyse(read_sound(path))
        loud = loudness(envelope) > loudness(envelope).max() - np.log(10**1.5)
        return envelope_cepstra(envelope[loud], 25)[:, 1:].astype(float), np.exp(pitch[loud & (voicing > 0)])

    def distortion(first: np.ndarray, second: np.ndarray) -> float:
        left, right = np.transpose(dtw_ndim.warping_path(first, second, use_c=True))
        return 20 / np.log(10) * np.linalg.norm(first[left] - second[right], axis=1).mean() / BANDS**0.5

    def pitch_range(clips: list[tuple[np.ndarray, np.ndarray]]) -> str:
        return "{:.0f}, {:.0f}, {:.0f} Hz".format(
            *np.quantile(np.concatenate([p for _, p in clips]), [0.05, 0.5, 0.95])
        )

    real = [speech(row.audio) for row in rows]
    made = [[speech(folder / f"{row.id}.wav") for row in rows] for folder in (own, espeak)]
    ours, theirs = (
        np.mean([distortion(a[0], b[0]) for a, b in zip(real, each, strict=True)]) for each in made
    )
    yield Row(f"{corpus}, mel-cepstral distortion", f"{ours:.1f} dB", f"espeak-ng {theirs:.1f} dB")
    peers = f"the speaker {pitch_range(real)}; espeak-ng {pitch_range(made[1])}"
    yield Row(f"{corpus}, pitch: 5th, 50th and 95th percentile", pitch_range(made[0]), peers)


def _delay(model: Path, folder: Path, rows: Sequence[Recording]) -> Row:
    """CPU time for the final search and the whole WAV, and the WAV's silence before its first sound."""
    recogniser, voice, delays, leads = (
        LiveRecogniser(Model.load(model), end_at_rest=False),
        Voice("en", folder),
        [],
        [],
    )
    for number, row in enumerate(rows):
        for at, stream, image in recorded(row.streams["lips"], "lips"):
            recogniser.push(stream, 10 * number + at, image)
        start = time.process_time()
        if (result := recogniser.end()).words:
            wav = voice.say(result.text, result.segments, result.features)
            delays.append(1000 * (time.process_time() - start))
            sound, rate = soundfile.read(io.BytesIO(wav))
            leads.append(1000 * np.argmax(abs(sound) > 0.01) / rate)
    figures = f"median {np.median(delays):.0f} ms, longest {max(delays):.0f} ms"
    return Row(
        "end of the sentence to its WAV",
        f"{figures}; sound after {np.median(leads):.0f} ms of it",
    )


if __name__ == "__main__":
    for name in sys.argv[2:]:
        for line in globals()[name](Path(sys.argv[1]).resolve()):
            print(line, flush=True)
