"""Teaching a trained model new words, from a few takes of sentences that hold them."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from silentspeech.arrays import Doubles, Floats, Longs
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.formats.dictionary import Lexicon
from silentspeech.hmm.alignment import Aligner
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.simd.blocks import pad
from silentspeech.hmm.trellis import TrellisSearch
from silentspeech.hmm.utterance import Alignment
from silentspeech.hmm.whole_words import (
    MOST_BONUS,
    MOST_STATES,
    MOST_WORDS,
    WordHmm,
    from_takes,
    with_word_hmms,
)
from silentspeech.language.lexicon import Phones
from silentspeech.language.phrases import add_uses
from silentspeech.language.text import Normaliser, Words
from silentspeech.model.language_model import by_name
from silentspeech.model.model import Model, sentence_digest
from silentspeech.model.names import language_of
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.transcripts import Transcripts
from silentspeech.model.vocabulary import transcripts_for
from silentspeech.training.feature_store import FeatureStore
from silentspeech.training.screening import copies, frame_faults, warn_left_out
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)

FEWEST_TAKES, _MOST_TAKES = 3, 20
_FRAMES_A_STATE, _PASSES = 2.5, 3
_LONGEST_RIVAL, _RIVALS_FROM = 3, 5
"""Rivals are stretches of up to so many words, from what the model made of so many takes."""
_TESTED = "it is one of the model's test sentences, which nothing may learn from."
_ODD_LENGTH = 2.5
"""A take in which the word lasts so many times more or less than usual is left out."""
_ALIKE = 0.5
"""The lead over a rival, for each value of each frame, under which the two look alike."""
_ALIKE_BONUS = 1.5
"""Times the usual, or the trained look-alike would often win. At 2 the name intrudes elsewhere."""


@dataclass(frozen=True)
class Lesson:
    """What became of one word."""

    word: str
    phones: Phones
    takes: int
    looks_like: str | None
    """The word that fits the takes nearly as well, so that the two may be confused."""

    def __str__(self) -> str:
        advice = f' It looks like "{self.looks_like}": add takes, or choose a longer form of the name.'
        learnt = f"{self.word} /{' '.join(self.phones)}/, learnt from {counted(self.takes, 'take')}."
        return learnt + advice * bool(self.looks_like)


class _Take(NamedTuple):
    words: Words
    frames: Floats


def teach_model(
    model: Model,
    rows: Sequence[Recording],
    features: FeatureStore,
    names: Sequence[str] = (),
    sounds: Mapping[str, str] | None = None,
) -> tuple[Model, list[Lesson]]:
    """`model` with the words of `names`, or else the new words of `rows`, learnt from those rows."""
    normaliser = Normaliser(language_of(model.recipe.language, model.acoustic), model.lexicon)
    words, place = {row.id: normaliser.words(row.text) for row in rows}, rows[0].place
    faults = {
        row.id: _TESTED
        for row in rows
        if row.split == "test"
        or (model.held_out_as(row) == "test" and sentence_digest(row) not in model.test_fingerprints)
    }
    rows = [row for row in rows if row.id not in faults]
    named = dict.fromkeys(chain.from_iterable(map(normaliser.words, names)))
    taught = list(named) or words_to_teach(model, [words[row.id] for row in rows])
    if not taught:
        raise InputError(
            f"{place} and the others have no new word in {FEWEST_TAKES} takes, test sentences apart. "
            "Record more sentences with it, or name it with --word."
        )
    rows = [row for row in rows if not set(taught).isdisjoint(words[row.id])]
    unknown = {word for row in rows for word in words[row.id]} - model.lexicon.keys()
    model = model.with_words(sorted({*unknown, *taught}), sounds)
    faults = {key: fault for key, fault in faults.items() if not set(taught).isdisjoint(words[key])}
    if rows and model.recipe.screening:
        placed = features.place(model.frontend, rows)
        transcripts = replace(transcripts_for(model, []), words=words)
        faults |= frame_faults(model.frontend, placed, transcripts, features)
        faults |= dict.fromkeys(copies(model.frontend, placed, model.test_fingerprints), _TESTED)
    warn_left_out(faults, "teaching")
    return teach_words(model, taught, [row for row in rows if row.id not in faults], words, features)


def with_new_words(
    model: Model, rows: Sequence[Recording], transcripts: Transcripts, features: FeatureStore
) -> Model:
    """After adaptation: `model` with every word of `rows`, and taught those that have enough takes."""
    said = [transcripts.words[row.id] for row in rows]
    vocabulary = set(model.language_model().vocabulary)
    absent = {word: transcripts.lexicon[word] for word in chain(*said) if word not in vocabulary}
    if absent:
        model = model.with_entries(absent)
        _log.info("Added %s: %s", counted(len(absent), "new word"), some(list(absent)))
    for word in words_to_teach(model, said, absent):
        try:
            model, [lesson] = teach_words(model, [word], rows, transcripts.words, features)
            _log.log(logging.WARNING if lesson.looks_like else logging.INFO, "%s", lesson)
        except InputError as error:
            _log.warning("%s", error)
    return model


def words_to_teach(model: Model, sentences: Iterable[Words], new: Collection[str] = ()) -> list[str]:
    """The words that training never saw, and that enough of `sentences` hold; the commonest first."""
    takes = Counter(word for sentence in sentences for word in dict.fromkeys(sentence))
    untrained = model.untrained(takes).union(new)
    return [word for word, count in takes.most_common() if count >= FEWEST_TAKES and word in untrained]


def teach_words(
    model: Model,
    taught: Collection[str],
    rows: Sequence[Recording],
    words: Mapping[str, Words],
    features: FeatureStore,
) -> tuple[Model, list[Lesson]]:
    """`model`, whose lexicon has all the `words` of `rows`, with an HMM for each of `taught`."""
    if len(model.word_hmms.keys() | taught) > MOST_WORDS:
        raise InputError(f"A model holds {MOST_WORDS} added words at most. Train it again with the takes.")
    placed = features.place(model.frontend, rows)
    lessons = []
    for word in taught:
        own = [one for one in placed if word in words[one.recording.id]][-_MOST_TAKES:]
        read = [one.read(model.frontend) for one in own]
        takes = [
            _Take(words[one.recording.id], model.frontend.frames(found.coefficients))
            for one, found in zip(own, read, strict=True)
        ]
        others = replace(model, word_hmms={key: hmm for key, hmm in model.word_hmms.items() if key != word})
        recogniser, lm = Recogniser(others), model.language_model()
        hypotheses = [recogniser.best_words(found, [lm])[0].words for found in read[:_RIVALS_FROM]]
        hmm, alike = _learn(others, word, takes, hypotheses)
        sentences = sorted({take.words for take in takes})
        change = partial(add_uses, word=word, sentences=sentences)
        model = replace(
            model,
            word_hmms={**others.word_hmms, word: hmm},
            language_models=by_name(one.changed(change) for one in model.language_models.values()),
        )
        lessons.append(Lesson(word, model.lexicon[word][0], hmm.takes, alike))
    return model, lessons


def _learn(
    model: Model, word: str, takes: Sequence[_Take], hypotheses: Sequence[Words]
) -> tuple[WordHmm, str | None]:
    """The word's HMM, and what it looks like. `model` has no HMM of it yet.

    The words that the model takes it for mark its start and end better than its own untrained triphones,
    and its neighbours have been trained in their context.
    """
    known = _Paths(*model.searched, word)
    takes = _enough(
        word, [take for take in takes if known.align(take, (word,))], "are too short for their texts"
    )
    stretches = {
        found[start : start + length]
        for found in hypotheses
        for length in range(1, _LONGEST_RIVAL + 1)
        for start in range(len(found))
    }
    rivals = sorted({(word,), *stretches})
    scores = np.array([_scores(known.align(take, rival) for take in takes) for rival in rivals])
    seed = rivals[np.median(scores - scores.max(axis=0), axis=1).argmax()]
    spans = {
        number: take.frames[path.words[at].start : path.words[at + len(seed) - 1].end]
        for number, take in enumerate(takes)
        if (path := known.align(take, seed))
        for at in [take.words.index(word)]
    }
    usual = np.median([len(frames) for frames in spans.values()])
    size = int(np.clip(round(usual / _FRAMES_A_STATE), 2, MOST_STATES))
    kept = [
        number for number, frames in spans.items() if 1 / _ODD_LENGTH <= len(frames) / usual <= _ODD_LENGTH
    ]
    fit = partial(from_takes, model.acoustic, edges=_edges(model, seed))
    while True:
        own = _enough(word, [takes[number] for number in kept], "do not show it, or show it too differently")
        parts = [(spans[n], np.linspace(0, size - 1, len(spans[n])).round().astype(np.int64)) for n in kept]
        for _ in range(_PASSES):
            paths = _with_hmm(model, word, fit(parts))
            parts = [paths.frames_of_hmm(take) or part for take, part in zip(own, parts, strict=True)]
        # Each take is scored by an HMM of the others, as a new sentence will be.
        new = _scores(
            _with_hmm(model, word, fit(parts[:at] + parts[at + 1 :])).align(take, (word,))
            for at, take in enumerate(own)
        )
        gains = new - _scores(known.align(take, ()) for take in own)
        if gains.min() > 0:
            break
        del kept[gains.argmin()]  # it fits its text as well without the word
    leads = np.median((new - scores[:, kept]) / [frames.size for frames, _ in parts], axis=1)
    single = {
        rival[0]: lead
        for rival, lead in zip(rivals, leads, strict=True)
        if len(rival) == 1 and rival != (word,)
    }
    hmm, alike = (
        fit(parts),
        min((one for one in single if single[one] < _ALIKE), key=single.__getitem__, default=None),
    )
    return replace(hmm, bonus=min(_ALIKE_BONUS * hmm.bonus, MOST_BONUS)) if alike else hmm, alike


def _enough(word: str, takes: list[_Take], others: str) -> list[_Take]:
    if len(takes) < FEWEST_TAKES:
        raise InputError(
            f"'{word}' needs {FEWEST_TAKES} takes, and has {len(takes)}; any others {others}. "
            "Check their texts, and record it in five sentences."
        )
    return takes


class _Paths:
    """Aligns takes, with other words in the place of `word`."""

    def __init__(self, acoustic: AcousticModel, lexicon: Lexicon, word: str) -> None:
        self._aligner, self._word = Aligner.prepare(acoustic, lexicon), word
        self._last_states = acoustic.unit_states[-1][acoustic.unit_states[-1] >= 0]

    def align(self, take: _Take, instead: Words) -> Alignment | None:
        words = list(chain.from_iterable(instead if one == self._word else (one,) for one in take.words))
        search = TrellisSearch.start(self._aligner.gaussians, viterbi=True)
        return self._aligner.align(search, words, pad(take.frames), len(take.frames))

    def frames_of_hmm(self, take: _Take) -> tuple[Floats, Longs] | None:
        """The frames that the last whole-word HMM takes, and the state of each within it."""
        if (path := self.align(take, (self._word,))) is None:
            return None
        inside = path.states >= self._last_states[0]
        return take.frames[inside], (path.states[inside] - self._last_states[0]).astype(np.int64)


def _with_hmm(model: Model, word: str, hmm: WordHmm) -> _Paths:
    hmms = {**model.word_hmms, word: hmm}
    return _Paths(*with_word_hmms(model.acoustic, {**model.lexicon, word: []}, hmms), word)


def _edges(model: Model, words: Words) -> tuple[int, int]:
    """The first and last phones of `words`, as contexts."""
    first, last = (
        model.word_hmms[words[side]].edges[side]
        if words[side] in model.word_hmms
        else model.acoustic.phones.index(model.lexicon[words[side]][0][side])
        for side in (0, -1)
    )
    return first, last


def _scores(paths: Iterable[Alignment | None]) -> Doubles:
    return np.array([path.log_likelihood if path else -1e30 for path in paths])
