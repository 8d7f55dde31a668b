"""Recognising recordings with a trained model."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from silentspeech.corpus.recording import Recording
from silentspeech.errors import UsageError
from silentspeech.features.frontend import Placement
from silentspeech.files import StrPath, safe_name
from silentspeech.hmm.scoring import Scorer
from silentspeech.language.text import Normaliser
from silentspeech.model.model import Model
from silentspeech.model.selection import (
    Inputs,
    any_streams,
    models_for,
    observe,
    read_inputs,
    scratch_folder,
    written_utterances,
)
from silentspeech.runtime.execution import open_engine, open_workers
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import claim
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Hypothesis, Weights
from silentspeech.training.feature_store import for_each
from silentspeech.wording import some

_log = logging.getLogger(__name__)


def decode(
    model: StrPath,
    inputs: Inputs,
    *,
    split: str | None = None,
    lm: str = "bigram",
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
        lm: `bigram`, `trigram` or `loop`.
        alternatives: How many next best sentences to find; if any, words also get confidences.
        speak: A folder for `ID.wav`, each hypothesis read aloud.
        voice: A Piper voice file to speak with, instead of espeak-ng.
        changes: Settings that differ from the model's: `engine`, `search.beam`, `lexicon`, `lm_text`.
    """
    recordings = read_inputs(inputs, lambda: any_streams(model))
    decoded: dict[str, Hypothesis] = {}
    with open_workers(jobs, cluster) as workers:
        for own, rows in models_for(model, recordings, split, changes):
            found = decode_recordings(own, rows, lm, alternatives, workers)
            decoded |= found
            if speak is not None:
                _speak(found, own.recipe.language or "en", voice, Path(speak))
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


def decode_recordings(
    model: Model, recordings: Sequence[Recording], lm: str, alternatives: int, workers: Workers
) -> dict[str, Hypothesis]:
    """With one loaded model. The built-in engine writes no file."""
    language_model, ids = model.language_model(lm), [row.id for row in recordings]
    if model.recipe.engine == "htk":
        if lm == "trigram" or alternatives:
            raise UsageError("A trigram, alternatives and confidences need --engine builtin.")
        with scratch_folder() as folder:
            engine = open_engine(model.recipe, folder / "htk", workers)
            utterances = [one for _, one in written_utterances(model, recordings, {}, folder, workers)]
            recogniser = engine.recogniser(model.acoustic, model.lexicon, language_model, model.recipe.search)
            return dict(zip(ids, recogniser.decode(utterances, model.weights[lm]), strict=True))
    placements = model.frontend.place(recordings, workers)
    shared = model, model.decoder(lm), model.scorer(), model.weights[lm], alternatives
    items = [(row, placements[row.id]) for row in recordings]
    return dict(zip(ids, for_each(_decode, shared, items, workers, "Decoding"), strict=True))


def _decode(
    shared: tuple[Model, Decoder, Scorer, Weights, int], item: tuple[Recording, Placement]
) -> Hypothesis:
    model, decoder, scorer, weights, alternatives = shared
    return decoder.decode(observe(model, *item)[1], scorer, weights, alternatives)


def _speak(decoded: Mapping[str, Hypothesis], language: str, voice: StrPath | None, folder: Path) -> None:
    from silentspeech.synthesis.voice import Voice

    speaker = Voice(language, voice)
    with claim(folder, "decode") as workspace:
        names = [f"{safe_name(key)}.wav" for key in decoded]
        workspace.reserve(names)
        for name, hypothesis in zip(names, decoded.values(), strict=True):
            workspace.write_bytes(name, speaker.say(" ".join(hypothesis.words)))
