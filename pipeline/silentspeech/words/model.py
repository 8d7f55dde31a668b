"""Enrolled words: a movable model folder of references, with which a new take is recognised."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from silentspeech import __version__
from silentspeech.arrays import Floats
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.speakers import find_models, pick_model
from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import Movement
from silentspeech.features.placed import place_all, read_all
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.streams import Features
from silentspeech.files import StrPath, read_text, write_text
from silentspeech.formats.parameters import read_parameters, write_parameters
from silentspeech.hmm.utterance import Segment
from silentspeech.language.sentences import guess_language
from silentspeech.runtime.workers import Workers
from silentspeech.search.hypothesis import Candidate, Hypothesis, Verdict
from silentspeech.wording import some
from silentspeech.words.exemplar import MAX_FRAMES, Exemplar, Statics
from silentspeech.words.folder import DESCRIPTION
from silentspeech.words.lists import require_word_length
from silentspeech.words.motion_matcher import active_span
from silentspeech.words.recogniser import Match, WordRecogniser
from silentspeech.words.settings import WordSettings
from silentspeech.words.uses import Uses
from silentspeech.words.verdicts import PhraseVerifier

_log = logging.getLogger(__name__)

FORMAT = 2
"""Format 1 has no `flows`, and no method `motion`."""
_REFERENCES = "references.htk"
_KEPT_REST = 1.0
"""Seconds on each side of a phrase, from which its noise is told."""
_LIVE_REST = 0.5
"""Seconds on each side that live input hands over. Flow has no mean that would depend on it."""
_HIDDEN_NEAR = 0.4
"""A mouth that was hidden within this many seconds of a phrase may have said more."""


class Ranking(list[Match]):
    """Every word, the nearest first, and what to do with that one."""

    verdict: Verdict = "unsure"
    confidence: float | None = None
    """The probability that the nearest word was meant; None where the references cannot tell."""

    def hypothesis(self, alternatives: int) -> Hypothesis:
        """As a sentence of one word."""
        return Hypothesis(
            (Segment(self[0].word, 0, 0),),
            confidences=() if self.confidence is None else (self.confidence,),
            n_best=tuple(Candidate((word,), -distance, 0.0) for word, distance in self[: alternatives + 1]),
            is_phrase=True,
            verdict=self.verdict,
            confidence=self.confidence,
        )


class WordModel:
    """One speaker's enrolled words or phrases, with their confirmed uses. Threads can share it."""

    def __init__(
        self,
        uses: Uses,
        movement: Movement,
        settings: WordSettings,
        takes: Sequence[tuple[str, Floats]],
        language: str | None = None,
    ) -> None:
        self.speaker, self.frontend, self.movement = uses.speaker, uses.frontend, movement
        self.words = tuple(dict.fromkeys(word for word, _ in takes))
        """In the order of enrolment."""
        self._language = language
        self._uses, self._settings, self._takes = uses, settings, takes
        self._fit()

    @property
    def language(self) -> str | None:
        """That which was named at enrolment, or else the one that the words plainly are in."""
        return self._language or guess_language(self.words)

    def rank(self, statics: Floats, in_view: NDArray[np.bool_] | None = None) -> Ranking:
        """Every word, the nearest first, for one take's (T, d) `Frontend.statics`. Rest around it is fine.

        `in_view`, (T,), is that of its `Features`: a phrase that was partly hidden is never `sure`.
        """
        recogniser, verifier = self._fitted
        kept, near = (_phrase_span(self.frontend, statics, rest) for rest in (_KEPT_REST, _HIDDEN_NEAR))
        require_word_length(len(statics[kept]), "The take")
        streams = _by_stream(self.frontend, statics[kept])
        ranking = Ranking(recogniser.rank(streams))
        if verifier:
            ranking.verdict, ranking.confidence = verifier.judge(streams, ranking[0].word)
        if in_view is not None and not in_view.any():
            ranking.verdict, ranking.confidence = "nothing", 0.0
        elif in_view is not None and ranking.verdict == "sure" and not in_view[near].all():
            ranking.verdict, ranking.confidence = "unsure", None
        return ranking

    def recognise(self, features: Features, alternatives: int = 0) -> Hypothesis:
        """The nearest word to one take, as `frontend` reads it, with its verdict."""
        statics = features.coefficients
        if not len(statics) or len(statics[_phrase_span(self.frontend, statics)]) > MAX_FRAMES:
            return Hypothesis(verdict="nothing", confidence=0.0)
        return self.rank(statics, features.in_view).hypothesis(alternatives)

    def confirm(self, word: str, statics: Floats) -> None:
        """Keep a take that the speaker has confirmed to be `word` as a further reference, also on disk.

        `statics` are those of `rank`, or a live result's `take`. Each word keeps its newest `MAX_USES`.
        """
        if word not in self.words:
            raise InputError(f"'{word}' is not enrolled. Enrol it first.")
        if statics.shape[1:] != (self.frontend.width,) or not len(statics) or not np.isfinite(statics).all():
            raise InputError("The take was not read by these phrases' front end. Mouth the phrase again.")
        if not self.movement.moving(statics, self.frontend).any():
            raise InputError("No movement was seen in the take. Mouth the phrase again.")
        statics = statics[_phrase_span(self.frontend, statics)]
        require_word_length(len(statics), "The take")
        self._uses.add(word, statics)
        self._fit()

    def withdraw(self, word: str) -> None:
        """Take back the last `confirm` of `word`, which was a slip."""
        self._uses.drop_newest(word)
        self._fit()

    @classmethod
    def load(cls, folder: StrPath, speaker: str | None = None) -> Self:
        """The words in `folder`; where that holds several speakers' words, those of `speaker`."""
        path = pick_model(find_models(folder, DESCRIPTION), speaker, folder)
        try:
            stored = json.loads(read_text(path / DESCRIPTION))
            if stored["format"] > FORMAT:
                raise InputError(f"{path} was written by a later release, {stored['written_by']}. Upgrade.")
            frontend, values = Frontend.load(path), read_parameters(path / _REFERENCES).values
            if stored["format"] > 1 and stored["flows"]:
                from silentspeech.words.flow import FlowFrontend  # other models need no OpenCV

                frontend = FlowFrontend.of(frontend)
            lengths = [int(take["frames"]) for take in stored["references"]]
            if min(lengths) < 1 or values.shape != (sum(lengths), frontend.width):
                raise ValueError(f"it does not fit {_REFERENCES}")
            require_word_length(max(lengths), f"A reference in {path}")
            words = [str(take["word"]) for take in stored["references"]]
            takes = list(zip(words, np.split(values, np.cumsum(lengths)[:-1]), strict=True))
            settings, movement = WordSettings(**stored["settings"]), Movement(**stored["movement"])
            name, language = str(stored["speaker"]), str(stored.get("language") or "") or None
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            fault = str(error).partition("\n")[0]
            raise InputError(f"{path / DESCRIPTION} is damaged ({fault}). Copy or enrol it again.") from error
        return cls(Uses(path, name, frontend), movement, settings, takes, language)

    def _fit(self) -> None:
        frontend, takes = self.frontend, [*self._takes, *self._uses.read(self.words)]
        references = [Exemplar(word, "", _by_stream(frontend, statics)) for word, statics in takes]
        recogniser = WordRecogniser(references, self._settings, frontend.rate, frontend.flows)
        judges = self._settings.method == "motion"
        self._fitted = recogniser, PhraseVerifier(recogniser, references, frontend.rate) if judges else None


def enrol_speaker(
    rows: Sequence[Recording],
    folder: Path,
    features: FeatureSettings,
    settings: WordSettings,
    seed: int,
    workers: Workers,
    language: str | None = None,
) -> None:
    """Fill a draft `folder` with these recordings as references."""
    from silentspeech.words.flow import films_lips, fit_flow

    if settings.method == "motion" and films_lips(rows):
        frontend: Frontend = fit_flow(rows, features, seed, workers)
    else:
        frontend = Frontend.fit(rows, features, seed, workers)
    takes = [take.coefficients for take in read_words(frontend, rows, workers)]
    references = [
        Exemplar(row.text, f"{row.system} {row.mode} {row.repetition}", _by_stream(frontend, statics))
        for row, statics in zip(rows, takes, strict=True)
    ]
    recogniser = WordRecogniser(references, settings, frontend.rate, frontend.flows)
    if settings.method == "motion":
        is_still = PhraseVerifier(recogniser, references, frontend.rate).is_still
        if still := [row.id for row, one in zip(rows, references, strict=True) if is_still(one.statics)]:
            _log.warning(
                "Hardly any movement is seen in %s. Record again, with the mouth in view.", some(still)
            )
    movement = Movement.measure(takes, frontend)
    description = {
        "format": FORMAT,
        "written_by": __version__,
        "speaker": rows[0].speaker,
        "language": language,
        "settings": settings.model_dump() | {"tongue_weight": recogniser.weight},
        "flows": frontend.flows,
        "movement": asdict(
            replace(movement, lead=_LIVE_REST, tail=_LIVE_REST) if frontend.flows else movement
        ),
        "references": [{"word": row.text, "frames": len(x)} for row, x in zip(rows, takes, strict=True)],
    }
    frontend.save(folder)
    write_parameters(folder / _REFERENCES, np.concatenate(takes), frontend.rate)
    write_text(folder / DESCRIPTION, json.dumps(description, ensure_ascii=False, indent=1) + "\n")


def read_words(frontend: Frontend, rows: Sequence[Recording], workers: Workers) -> list[Features]:
    """The features of each recording, without long rests. None may be too long for a word."""
    found = read_all(frontend, place_all(frontend, rows, workers), workers, "Reading")
    takes = [one[_phrase_span(frontend, one.coefficients)] for one in found]
    for row, take in zip(rows, takes, strict=True):
        require_word_length(len(take), row.place)
    return takes


def _phrase_span(frontend: Frontend, statics: Floats, rest: float = _KEPT_REST) -> slice:
    """The rows of a take that are worth keeping: where the lips are flow, the phrase and `rest` seconds."""
    if not frontend.flows:
        return slice(None)
    return active_span(statics[:, frontend.columns[frontend.flows[0]]], frontend.rate, rest)


def _by_stream(frontend: Frontend, statics: Floats) -> Statics:
    return {name: statics[:, columns] for name, columns in frontend.columns.items()}
