"""Recognising recordings with a trained model."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentspeech.corpus.inputs import Inputs, read_inputs
from silentspeech.errors import UsageError
from silentspeech.features.placed import place_all
from silentspeech.files import StrPath
from silentspeech.language.text import Normaliser
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.selection import any_frontend, models_for
from silentspeech.runtime.execution import open_workers
from silentspeech.search.hypothesis import Hypothesis
from silentspeech.wording import some
from silentspeech.words.folder import PHRASES, is_enrolled

_log = logging.getLogger(__name__)


def decode(
    model: StrPath,
    inputs: Inputs,
    *,
    split: str | None = None,
    lm: str | None = None,
    alternatives: int = 0,
    confidences: bool = True,
    speak: StrPath | None = None,
    voice: StrPath | None = None,
    changes: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    rate: float | None = None,
) -> dict[str, Hypothesis]:
    """A hypothesis for every recording, by id, in the order of `inputs`.

    One whose verdict is `nothing` has no words, except under `split`, where accuracy is being measured.

    Args:
        model: The folder of `train`, `run` or `enrol`. With several speakers, each row gets its own.
            Phrases that are enrolled in its `phrases/` are recognised beside the sentences.
        inputs: A corpus table, or bare stream files; for a model of two streams, tongue and lips in turn.
            Also rows of `read_corpus`, or arrays, which get the ids `0`, `1`, ...; for two streams, by name.
        rate: Frames a second of arrays, and of bare files that state none.
        split: Only the rows of `train`, `dev` or `test`, as marked or as training drew them.
        lm: `loop`, `bigram`, `trigram`, `4-gram`...; by default the best on the development sentences.
        alternatives: How many next best sentences to find.
        confidences: False saves time where only the words are wanted; no sentence is then `sure`.
        speak: A folder for `ID.wav`, each hypothesis read aloud, unless it is `nothing`.
        voice: A folder of `learn_voice`, or a Piper voice file, to speak with instead of espeak-ng.
        changes: Settings that differ from the model's: `engine`, `search.beam`, `lexicon`, `lm_text`.
    """
    if is_enrolled(model):
        from silentspeech.api.enrol import recognise_words

        if cluster or changes:
            raise UsageError("Enrolled words take no cluster and no settings. Drop them.")
        ranked = recognise_words(model, inputs, rate=rate, split=split, speak=speak, voice=voice, jobs=jobs)
        return _shown({key: ranking.hypothesis(alternatives) for key, ranking in ranked.items()}, split)
    recordings = read_inputs(inputs, lambda: any_frontend(model), rate)
    decoded: dict[str, Hypothesis] = {}
    with open_workers(jobs, cluster) as workers:
        for own, rows in models_for(model, recordings, split, changes):
            wanted = {own.language_model(lm): alternatives}
            placed = place_all(own.frontend, rows, workers, own.scorer.crop_size)
            phrases = None
            if Path(model, PHRASES).exists():
                from silentspeech.words.beside import choose, phrases_beside, recognise_all

                phrases = phrases_beside(model, rows[0].speaker)
            weighed = confidences or bool(phrases)
            judged = weighed or split is None or alternatives > 0 or speak is not None
            best = Recogniser(own).recognise_all(
                placed, wanted, workers, verdicts=judged, confidences=weighed
            )
            found = {row.id: hypothesis for row, [hypothesis] in zip(rows, best, strict=True)}
            if phrases:
                for row, phrase in zip(
                    rows, recognise_all(phrases, rows, alternatives, workers), strict=True
                ):
                    found[row.id] = choose(found[row.id], phrase, alternatives)
            decoded |= found
            if speak is not None:
                from silentspeech.api.speaking import speak_recordings
                from silentspeech.synthesis.voice import Voice

                speaker = Voice(own.recipe.language or "en", voice, speaker=rows[0].speaker)
                spoken = list(zip(placed, found.values(), strict=True))
                speak_recordings(spoken, own.frontend, speaker, speak, workers)
    return _shown({row.id: decoded[row.id] for row in recordings if row.id in decoded}, split)


def _shown(decoded: dict[str, Hypothesis], split: str | None) -> dict[str, Hypothesis]:
    if split is None:
        silent = Hypothesis(verdict="nothing", confidence=0.0)
        decoded |= {
            key: replace(silent, found=one.found) for key, one in decoded.items() if one.verdict == "nothing"
        }
    if lost := [key for key, hypothesis in decoded.items() if not hypothesis.words]:
        _log.warning(
            "No speech was found in %s. If there is some, check that the sentence is whole and that the "
            "camera or probe sits as in training, or use 'ssi adapt'.",
            some(lost),
        )
    return decoded


def references(
    model: StrPath, corpus: StrPath, *, split: str | None = None, changes: Mapping[str, Any] | None = None
) -> dict[str, tuple[str, ...]]:
    """By id, the text of the rows that `decode` takes, in the words that the model would print."""
    said: dict[str, tuple[str, ...]] = {}
    for own, rows in models_for(model, read_inputs(corpus, lambda: any_frontend(model)), split, changes):
        normaliser = Normaliser(own.recipe.language, own.lexicon)
        said |= {row.id: normaliser.words(row.text) for row in rows}
    return said
