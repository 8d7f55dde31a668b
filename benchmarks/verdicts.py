"""What the verdicts let through on GRID and on MRI, in batch and live, and when a live sentence ends.

RECIPES names the recipes to try. The clips without speech, and the hesitations, are made from real pictures.
"""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import GRID, RECIPES, SHARED, Row, need, peer

import silentspeech
from silentspeech import LiveRecogniser, Model, read_corpus
from silentspeech.corpus.recording import Recording
from silentspeech.evaluation.calibration import calibration, sentence_calibration
from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.features.streams import Features
from silentspeech.language.ngram import restrict
from silentspeech.language.text import Normaliser
from silentspeech.live.recogniser import Result
from silentspeech.live.sources import recorded
from silentspeech.model.recogniser import Recogniser
from silentspeech.search.hypothesis import Hypothesis

MRI = SHARED / "data" / "mri-sentences"
SETTINGS = {
    GRID: {"lexicon": GRID / "lexicon.txt", "lips.region": [16, 8, 64, 48]},
    MRI: {"lexicon": MRI / "lexicon.txt", "lm_text": SHARED / "data" / "text" / "en.txt"},
}
HESITATION, REST = 1.5, 2.5
"""Seconds: inside a sentence, and after each clip."""
EVERY = 2
"""Live, the trials with a word removed and with a hesitation take one clip in so many."""
Words = tuple[str, ...]
Clip = list[dict[str, np.ndarray]]
"""For each frame, the image of each stream."""
Found = Hypothesis | Result


def measure(work: Path) -> Iterator[Row]:
    need()
    peer("not_speech.py", work / "not-speech")
    for corpus, recipe in [*((GRID, one) for one in RECIPES if one != "paper"), (MRI, "standard")]:
        folder = work / "verdicts" / f"{corpus.name}-{recipe}"
        if not folder.exists():
            silentspeech.train(corpus, folder, silentspeech.load_recipe(recipe, SETTINGS[corpus]), jobs=1)
        tests = [row for row in read_corpus(corpus) if row.split == "test"]
        others = read_corpus(work / "not-speech") if corpus == GRID else []
        model, name = Model.load(folder), f"{corpus.name}, {recipe}"
        yield from batch(f"{name}, batch", model, tests, others)
        yield from live(f"{name}, live", model, tests, others)


def batch(name: str, model: Model, rows: Sequence[Recording], others: Sequence[Recording]) -> Iterator[Row]:
    """Without `others`, the clips without speech are the sentences played backwards."""
    said, recogniser, lm = _references(model, rows), Recogniser(model), model.language_model()
    features = _read(model, rows)
    found = [recogniser.recognise(one, {lm: 0})[0] for one in features]
    silent = _read(model, others) if others else [one[::-1] for one in features]
    yield from _shares(
        name, said, [[one] for one in found], [recogniser.recognise(one, {lm: 0}) for one in silent]
    )
    lacking = [
        Recogniser(own).recognise(one, {own.language_model(): 0})
        for own, one in zip(_without_a_word(model, said), features, strict=True)
    ]
    yield _lacking(name, lacking)
    errors = (
        kind(zip(said, found, strict=True)).expected_error for kind in (calibration, sentence_calibration)
    )
    yield Row(f"{name}: calibration error of words; of sentences", "; ".join(f"{one:.3f}" for one in errors))


def live(name: str, model: Model, rows: Sequence[Recording], others: Sequence[Recording]) -> Iterator[Row]:
    """Each clip is followed by its last picture, and no key ends it."""
    said, random = _references(model, rows), np.random.default_rng(0)
    (rate, clips), recogniser = _film(rows), LiveRecogniser(model)
    timed = [_play(recogniser, clip, rate) for clip in clips]
    silent = _film(others)[1] if others else [clip[::-1] for clip in clips]
    found = [list(one.values()) for one in timed]
    yield from _shares(name, said, found, [list(_play(recogniser, one, rate).values()) for one in silent])
    lacking = zip(_without_a_word(model, said[::EVERY]), clips[::EVERY], strict=True)
    yield _lacking(name, [list(_play(LiveRecogniser(own), clip, rate).values()) for own, clip in lacking])

    ends = _word_ends(rows) if others else None
    waits = [
        max(results) - (ends[number][-1] if ends else len(clips[number]) / rate)
        for number, results in enumerate(timed)
        if results
    ]
    figures = "median {:.2f} s, nine in ten under {:.2f} s".format(*np.quantile(waits, [0.5, 0.9]))
    yield Row(f"{name}: the wait after the {'last word' if ends else 'clip'}", figures)
    split = []
    for number, clip in list(enumerate(clips))[::EVERY]:
        at = round(rate * random.choice(ends[number][:-1])) if ends else len(clip) // 2
        halting = clip[:at] + [clip[at]] * round(HESITATION * rate) + clip[at:]
        split.append(sum(bool(one.words) for one in _play(recogniser, halting, rate).values()) > 1)
    yield Row(f"{name}: split by a hesitation of {HESITATION} s", _share(split))


def _shares(
    name: str, said: Sequence[Words], found: Sequence[Sequence[Found]], silent: Sequence[Sequence[Found]]
) -> Iterator[Row]:
    """`found` and `silent` hold all that each clip gave."""
    pairs = list(zip(said, found, strict=True))
    figures = (
        _share([any(one.verdict in kinds for one in own) for own in silent])
        for kinds in ({"sure"}, {"sure", "unsure"})
    )
    yield Row(f"{name}: no speech, but `sure`; but not `nothing`", "; ".join(figures))
    lost = [all(one.verdict == "nothing" for one in own) for own in found]
    yield Row(f"{name}: sentences called `nothing`", _share(lost))
    judged = [(one.words == words, one.verdict == "sure") for words, own in pairs for one in own]
    yield Row(f"{name}: `sure` ones that are right", _share([right for right, sure in judged if sure]))
    yield Row(f"{name}: right ones that are `sure`", _share([sure for right, sure in judged if right]))
    counts = (count_errors(words, [word for one in own for word in one.words]) for words, own in pairs)
    yield Row(f"{name}: word accuracy", f"{sum(counts, Counts()).accuracy:.1f}%")


def _lacking(name: str, found: Sequence[Sequence[Found]]) -> Row:
    sure = [any(one.verdict == "sure" for one in own) for own in found]
    return Row(f"{name}: `sure` with a word removed from the vocabulary", _share(sure))


def _share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / max(len(outcomes), 1):.1%})"


def _references(model: Model, rows: Sequence[Recording]) -> list[Words]:
    normaliser = Normaliser(model.recipe.language, model.lexicon)
    return [normaliser.words(row.text) for row in rows]


def _without_a_word(model: Model, said: Sequence[Words]) -> Iterator[Model]:
    """For each sentence, the model without one of its words, drawn at random."""
    random, lm = np.random.default_rng(0), model.language_model()
    for words in said:
        kept = set(lm.vocabulary) - {random.choice(words)}
        yield replace(model, language_models={lm.name: replace(lm, source=restrict(lm.ngram, kept))})


def _read(model: Model, rows: Sequence[Recording]) -> list[Features]:
    placements = model.frontend.place(rows)
    return [model.frontend.read(row, placements[row.id], model.scorer.crop_size) for row in rows]


def _film(rows: Sequence[Recording]) -> tuple[float, list[Clip]]:
    """The frame rate, and the clips."""
    clips = []
    for row in rows:
        frames = list(zip(*(recorded(path, stream) for stream, path in row.streams.items()), strict=True))
        clips.append([{one.stream: one.image for one in frame} for frame in frames])
    return 1 / (frames[1][0].time - frames[0][0].time), clips


def _play(recogniser: LiveRecogniser, clip: Clip, rate: float) -> dict[float, Result]:
    """The final results, by the time of the frame that brought each."""
    recogniser.discard()
    return {
        number / rate: result
        for number, frame in enumerate(clip + clip[-1:] * round(REST * rate))
        for stream, image in frame.items()
        for result in recogniser.push(stream, number / rate, image)
        if result.final
    }


def _word_ends(rows: Sequence[Recording]) -> list[list[float]]:
    """Seconds, by GRID's own alignments."""
    ends: dict[str, list[float]] = {}
    with (GRID / "word-times.tsv").open() as file:
        for word in csv.DictReader(file, delimiter="\t"):
            if word["word"] not in ("sil", "sp"):
                ends.setdefault(word["id"], []).append(float(word["end"]))
    return [ends[row.id] for row in rows]
