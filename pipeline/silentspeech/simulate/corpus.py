"""Whole simulated corpora: sentences for `ssi demo`, and word lists for `ssi demo --words`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from silentspeech.corpus.recording import STREAMS, Recording
from silentspeech.corpus.table import write_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.files import StrPath, read_text, write_text
from silentspeech.formats.dictionary import Lexicon, format_dictionary, read_dictionary
from silentspeech.language.lexicon import pronounce
from silentspeech.language.phones import to_ipa
from silentspeech.language.text import Normaliser, sentence_key
from silentspeech.progress import track
from silentspeech.resources import data_folder
from silentspeech.runtime.workers import SERIAL, Workers
from silentspeech.simulate.articulation import seeded
from silentspeech.simulate.gestures import Gesture, gestures_of
from silentspeech.simulate.images import Size
from silentspeech.simulate.recorder import Layout, Recorder, record

MODES = ("vocalized", "silent")
SMALL: Mapping[str, Size] = {"tongue": (88, 64), "lips": (88, 64)}
FULL: Mapping[str, Size] = {"tongue": (320, 240), "lips": (640, 480)}
"""As Ultraspeech records."""


def demo_sentences() -> list[str]:
    """The demo's French sentences."""
    return read_text(data_folder("corpora") / "demo-sentences.txt").splitlines()


def study_word_list() -> list[str]:
    """The 50 words of the isolated-word paper."""
    return read_text(data_folder("corpora") / "fifty-words.txt").split()


def simulate_corpus(
    folder: StrPath,
    sentences: Sequence[str] | None = None,
    lexicon: Lexicon | None = None,
    *,
    speakers: int = 2,
    sessions: int = 2,
    modes: Sequence[str] = MODES,
    repeat: bool = False,
    held_out: tuple[float, float] | None = (0.1, 0.15),
    language: str = "fr",
    seed: int = 0,
    sizes: Mapping[str, Size] | None = None,
    layout: Layout = "video",
    variability: float = 0.2,
    workers: Workers = SERIAL,
) -> Path:
    """Draw a corpus into `folder`, and return its table. `lexicon.txt` and `lm.txt` lie beside it.

    Args:
        sentences: As typed; by default the demo's.
        lexicon: In IPA or a known phone set; by default the demo's. Words that it lacks are pronounced
            by the rules of `language`.
        repeat: Each speaker says each sentence in every session and mode, instead of in one of them.
        held_out: The shares of the sentences marked `dev` and `test`; None for no `split` column.
        sizes: (width, height), both even, for each stream that is wanted; by default `SMALL` for videos
            and `FULL` for Ultraspeech's layout.
        variability: How far a take misses its targets, as a share of each articulator's range.
    """
    sentences = demo_sentences() if sentences is None else sentences
    splits = _draw_splits(sentences, held_out, seed)
    conditions = list(product(range(1, sessions + 1), modes))
    rows = [
        Recording(
            f"s{speaker}_{session}_{mode[:3]}_{number + 1:04}",
            text,
            speaker=f"s{speaker}",
            split=splits.get(sentence_key(text), ""),
            session=str(session),
            mode=mode,
        )
        for speaker in range(1, speakers + 1)
        for turn, (session, mode) in enumerate(conditions)
        for number, text in enumerate(sentences)
        if repeat or number % len(conditions) == turn
    ]
    sizes = sizes or (SMALL if layout == "video" else FULL)
    recorder = Recorder(Path(folder).absolute(), sizes, layout, seed, variability)
    return _record_all(recorder, rows, lexicon, language, workers)


def simulate_words(
    folder: StrPath,
    words: Sequence[str] | None = None,
    lexicon: Lexicon | None = None,
    *,
    speakers: int = 1,
    systems: Sequence[str] = ("portable", "fixed"),
    modes: Sequence[str] = MODES,
    repetitions: int = 3,
    language: str = "fr",
    seed: int = 0,
    sizes: Mapping[str, Size] = SMALL,
    variability: float = 0.2,
    workers: Workers = SERIAL,
) -> Path:
    """Draw lists of isolated words (by default the paper's 50) into `folder`, and return their table.

    Each speaker says `repetitions` lists in each mode on each system. See also `simulate_corpus`.
    """
    rows = [
        Recording(
            "_".join(filter(None, [f"s{speaker}", system, mode[:3], str(repetition), f"{number:02}"])),
            word,
            speaker=f"s{speaker}",
            mode=mode,
            system=system,
            repetition=str(repetition),
        )
        for speaker, system, mode, repetition in product(
            range(1, speakers + 1), systems, modes, range(1, repetitions + 1)
        )
        for number, word in enumerate(study_word_list() if words is None else words, 1)
    ]
    recorder = Recorder(Path(folder).absolute(), sizes, "video", seed, variability)
    return _record_all(recorder, rows, lexicon, language, workers)


def _draw_splits(sentences: Sequence[str], shares: tuple[float, float] | None, seed: int) -> dict[str, str]:
    if shares is None:
        return {}
    keys = sorted({sentence_key(text) for text in sentences})
    dev, test = (max(1, round(share * len(keys))) if share else 0 for share in shares)
    order = seeded(seed, "split").permutation(len(keys))
    names = ["test"] * test + ["dev"] * dev + ["train"] * len(keys)
    return {keys[index]: name for index, name in zip(order, names, strict=False)}


def _record_all(
    recorder: Recorder, rows: Sequence[Recording], lexicon: Lexicon | None, language: str, workers: Workers
) -> Path:
    for stream, size in recorder.sizes.items():
        if stream not in STREAMS or min(size) < 16 or size[0] % 2 or size[1] % 2:
            raise InputError(f"Cannot draw {stream} at {size}. Give tongue or lips even sides of 16 or more.")
    rows = [replace(row, streams=recorder.paths(row.id), extra={"simulated": "yes"}) for row in rows]
    table, dictionary, text = (recorder.folder / name for name in ("recordings.tsv", "lexicon.txt", "lm.txt"))
    for path in (table, dictionary, text, *(path for row in rows for path in row.streams.values())):
        if path.exists():
            raise InputError(f"{path} exists already. Simulate into a new folder.")

    if lexicon is None:
        lexicon = read_dictionary(data_folder("corpora") / "demo-lexicon.txt") if language == "fr" else {}
    normaliser = Normaliser(language, lexicon)
    sentences = {row.text: normaliser.words(row.text) for row in rows}
    words = sorted({word for words in sentences.values() for word in words})
    if missing := [word for word in words if word not in lexicon]:
        lexicon = {**lexicon, **pronounce(missing, language, lexicon)}
    lexicon = {word: lexicon[word] for word in words}
    spoken = _gestures(lexicon)

    def variant(row: Recording, word: str) -> list[Gesture]:
        return spoken[word][seeded(recorder.seed, row.id, word).integers(len(spoken[word]))]

    takes = ((row, [variant(row, word) for word in sentences[row.text]]) for row in rows)
    for _ in track(workers.map(record, recorder, takes), "Simulating", len(rows)):
        pass
    write_text(dictionary, format_dictionary(lexicon))
    write_text(text, "".join(f"{sentence}\n" for sentence in sentences))
    write_corpus(table, rows)
    return table


def _gestures(lexicon: Lexicon) -> dict[str, list[list[Gesture]]]:
    phones = sorted({phone for variants in lexicon.values() for variant in variants for phone in variant})
    ipa = to_ipa(phones) or {}
    known = {phone: gestures_of(ipa.get(phone, phone)) or [] for phone in phones}
    raise_all([f"The simulator has no phone '{p}'. Give a lexicon in IPA." for p in phones if not known[p]])
    return {
        word: [[gesture for phone in variant for gesture in known[phone]] for variant in variants]
        for word, variants in lexicon.items()
    }
