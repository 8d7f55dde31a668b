"""Adapting only from takes that deserve it, and only where held-out takes show that it does no harm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.features.placed import PlacedRecording
from silentspeech.model.model import Model, sentence_digest
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.transcripts import Transcripts
from silentspeech.training.adaptation import adapt_model
from silentspeech.training.feature_store import FeatureStore
from silentspeech.training.screening import copies, frame_faults, text_faults, warn_left_out
from silentspeech.training.verification import HeldOutTake, examine_takes, refit_verifiers, with_verifiers

_FOLDS, _MOST_HELD_OUT = 4, 40
_ENOUGH_WORDS = 50
"""Held out. Once so many speak for adapting, the other folds are not tried."""
_TESTED = "it is one of the model's test sentences, which nothing may learn from."


@dataclass(frozen=True)
class AdaptationCheck:
    """What became of one speaker's adaptation."""

    speaker: str
    used: int
    """The recordings that the new model learnt from; 0 where the old model was kept."""
    left_out: dict[str, str]
    """By id, why."""
    held_out: int = 0
    """The recordings that were scored by a model that had not learnt from them."""
    before: float | None = None
    after: float | None = None
    """Their word accuracy in per cent."""
    kept_because: str = ""
    """Why the old model was kept, if it was."""


def adapt_checked(
    model: Model, rows: Sequence[Recording], transcripts: Transcripts, features: FeatureStore
) -> tuple[Model, AdaptationCheck]:
    """The adapted model or else the old one, and how that was decided."""
    speaker = rows[0].speaker
    if not model.recipe.screening:
        adapted, used = adapt_model(
            model, [row for row in rows if row.split != "test"], transcripts, features
        )
        return adapted, AdaptationCheck(speaker, used, {})
    faults = _faults(model, features.place(model.frontend, rows), transcripts, features)
    warn_left_out(faults, "adaptation")
    if len(faults) == len(rows):
        raise InputError(
            f"No recording is left to adapt from. {rows[0].place}, for one: {faults[rows[0].id]}"
        )
    rows = [row for row in rows if row.id not in faults]
    if len(rows) < 2:
        return model, AdaptationCheck(
            speaker, 0, faults, kept_because="one recording leaves none to check by"
        )

    references: list[tuple[str, ...]] = []
    old: list[tuple[str, ...]] = []
    takes: list[Mapping[str, HeldOutTake]] = []
    texts, folds = sorted({transcripts.words[row.id] for row in rows}), min(_FOLDS, len(rows))
    for fold in range(folds):
        held_out = rows[fold :: max(folds, len(rows) // _MOST_HELD_OUT)]
        adapted, _ = adapt_model(model, [row for row in rows if row not in held_out], transcripts, features)
        references += [transcripts.words[row.id] for row in held_out]
        old += _recognised(model, held_out, features)
        placed = features.place(adapted.frontend, held_out)
        takes += examine_takes(Recogniser(adapted), placed, transcripts.words, features.workers)
        new = [take[model.language_model().name].hypothesis.words for take in takes]
        before, after = (sum(map(count_errors, references, found), Counts()) for found in (old, new))
        objection = ""
        if not _above_chance(references, new, texts):
            objection = "the texts do not fit the recordings"
        elif after.errors > before.errors:
            objection = "the new one did worse"
        if after.n >= _ENOUGH_WORDS and not objection:
            break
    used = 0
    if not objection:
        adapted, used = adapt_model(model, rows, transcripts, features)
        model = with_verifiers(adapted, refit_verifiers(takes, model))
    scores = len(references), before.accuracy, after.accuracy
    return model, AdaptationCheck(speaker, used, faults, *scores, objection)


def _faults(
    model: Model, placed: Sequence[PlacedRecording], transcripts: Transcripts, features: FeatureStore
) -> dict[str, str]:
    frontend, digests = model.frontend, {one.recording.id: sentence_digest(one.recording) for one in placed}
    faults = frame_faults(frontend, placed, transcripts, features)
    only_tested = {key for key, split in model.held_out.items() if split == "test"} - {
        *model.test_fingerprints
    }
    faults |= {key: _TESTED for key, digest in digests.items() if digest in only_tested}
    faults |= {one.recording.id: _TESTED for one in placed if one.recording.split == "test"}
    faults |= dict.fromkeys(copies(frontend, placed, model.test_fingerprints), _TESTED)
    rest = [one for one in placed if one.recording.id not in faults]
    return faults | (text_faults(frontend, rest, transcripts, features) or {})


def _recognised(model: Model, rows: Sequence[Recording], features: FeatureStore) -> list[tuple[str, ...]]:
    placed = features.place(model.frontend, rows)
    found = Recogniser(model).recognise_all(
        placed, {model.language_model(): 0}, features.workers, verdicts=False
    )
    return [hypothesis.words for [hypothesis] in found]


def _above_chance(
    references: Sequence[tuple[str, ...]],
    hypotheses: Sequence[tuple[str, ...]],
    texts: Sequence[tuple[str, ...]],
) -> bool:
    """Whether clearly more words are right than would be if each row had another row's text."""

    def hits(reference: tuple[str, ...], hypothesis: tuple[str, ...]) -> int:
        counts = count_errors(reference, hypothesis)
        return counts.n - counts.substitutions - counts.deletions

    sample = texts[:: -(-len(texts) // 20)]
    chance = sum(
        float(np.mean([hits(text, hypothesis) for text in sample if text != reference] or [0]))
        for reference, hypothesis in zip(references, hypotheses, strict=True)
    )
    right, words = sum(map(hits, references, hypotheses)), sum(map(len, references))
    return right > min(chance + 2 * sqrt(chance + 1), 0.75 * words)
