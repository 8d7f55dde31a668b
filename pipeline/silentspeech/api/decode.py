"""Recognising recordings with a trained model."""

import logging
from collections.abc import Mapping
from typing import Any

from silentspeech.corpus.inputs import Inputs, read_inputs
from silentspeech.features.placed import place_all
from silentspeech.files import StrPath
from silentspeech.language.text import Normaliser
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.selection import any_streams, models_for
from silentspeech.runtime.execution import open_workers
from silentspeech.search.hypothesis import Hypothesis
from silentspeech.wording import some

_log = logging.getLogger(__name__)


def decode(
    model: StrPath,
    inputs: Inputs,
    *,
    split: str | None = None,
    lm: str | None = None,
    alternatives: int = 0,
    speak: StrPath | None = None,
    voice: StrPath | None = None,
    changes: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> dict[str, Hypothesis]:
    """A hypothesis for every recording, by id, in the order of `inputs`.

    Args:
        model: The folder of `train` or `run`. With several speakers, each row gets its speaker's model.
        inputs: A corpus table, or bare stream files; for a model of two streams, tongue and lips in turn.
        split: Only the rows of `train`, `dev` or `test`, as marked or as training drew them.
        lm: `loop`, `bigram`, `trigram`, `4-gram`...; by default the best on the development sentences.
        alternatives: How many next best sentences to find; if any, words also get confidences.
        speak: A folder for `ID.wav`, each hypothesis read aloud.
        voice: A folder of `learn_voice`, or a Piper voice file, to speak with instead of espeak-ng.
        changes: Settings that differ from the model's: `engine`, `search.beam`, `lexicon`, `lm_text`.
    """
    recordings = read_inputs(inputs, lambda: any_streams(model))
    decoded: dict[str, Hypothesis] = {}
    with open_workers(jobs, cluster) as workers:
        for own, rows in models_for(model, recordings, split, changes):
            wanted = {own.language_model(lm): alternatives}
            placed = place_all(own.frontend, rows, workers, own.scorer.crop_size)
            best = Recogniser(own).recognise_all(placed, wanted, workers)
            found = {row.id: hypothesis for row, [hypothesis] in zip(rows, best, strict=True)}
            decoded |= found
            if speak is not None:
                from silentspeech.api.speaking import speak_recordings
                from silentspeech.synthesis.voice import Voice

                speaker = Voice(own.recipe.language or "en", voice, speaker=rows[0].speaker)
                spoken = list(zip(placed, found.values(), strict=True))
                speak_recordings(spoken, own.frontend, speaker, speak, workers)
    if lost := [key for key, hypothesis in decoded.items() if not hypothesis.words]:
        _log.warning(
            "No path with a word was found for %s. Check that they hold a whole sentence.", some(lost)
        )
    return {row.id: decoded[row.id] for row in recordings if row.id in decoded}


def references(
    model: StrPath, corpus: StrPath, *, split: str | None = None, changes: Mapping[str, Any] | None = None
) -> dict[str, tuple[str, ...]]:
    """By id, the text of the rows that `decode` takes, in the words that the model would print."""
    said: dict[str, tuple[str, ...]] = {}
    for own, rows in models_for(model, read_inputs(corpus, lambda: any_streams(model)), split, changes):
        normaliser = Normaliser(own.recipe.language, own.lexicon)
        said |= {row.id: normaliser.words(row.text) for row in rows}
    return said
