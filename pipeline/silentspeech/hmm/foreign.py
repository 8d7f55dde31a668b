"""A model that was trained with HTK elsewhere, fitted to the sentence `sil (word sp)* sil`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from silentspeech.errors import InputError
from silentspeech.formats.dictionary import Entry
from silentspeech.formats.models import ModelSet
from silentspeech.formats.names import SENTENCE_MARKS, phone_from_alias, split_context
from silentspeech.hmm.exchange import from_htk
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel

MAX_PHONES = 300
"""The table of contexts grows with the cube of their number."""

_SILENCES = ("sil", "silence", "pau", "#")
_NEVER_A_PAUSE = np.array([[0.0, 0, 1], [0, 0, 1], [0, 0, 0]])


def adopt(
    models: ModelSet, model_list: Mapping[str, str], entries: Sequence[Entry], place: str
) -> tuple[AcousticModel, dict[str, list[tuple[str, ...]]], list[str]]:
    """The model, the words of a dictionary's `entries` that it can say, and those that it cannot.

    `place` names the model in errors.
    """
    if absent := sorted(set(model_list.values()) - set(models.names)):
        raise InputError(f"{place} lacks '{absent[0]}' of its model list. Name the list that goes with it.")
    centres = sorted({split_context(name)[1] for name in model_list})
    by_case = {name.lower(): name for name in centres}
    edges = [entry.phones[0] for entry in entries if entry.word in SENTENCE_MARKS and len(entry.phones) == 1]
    silences = [
        name for name in (*edges, *(by_case.get(name, "") for name in _SILENCES)) if name in model_list
    ]
    if not silences:
        raise InputError(
            f"{place} has no model of silence, and ssi starts and ends each sentence with one. "
            "Call it 'sil', or decode with HVite."
        )
    pauses = silences[0], by_case.get(PAUSES[SHORT_PAUSE], PAUSES[SHORT_PAUSE])
    phones = dict(zip(pauses, PAUSES, strict=True))
    phones |= {name: phone_from_alias(name) for name in centres if name not in (*pauses, *PAUSES)}
    if len(phones) > MAX_PHONES:
        raise InputError(
            f"{place} has {len(phones)} phones; the limit is {MAX_PHONES}. Decode it with HVite."
        )
    spoken = [
        (entry, [split_context(name)[1] for name in entry.phones])
        for entry in entries
        if entry.word not in SENTENCE_MARKS and not set(entry.phones) <= set(pauses)
    ]
    paused = [names[-1] == pauses[SHORT_PAUSE] for _, names in spoken]
    models, model_list = _with_short_pause(models, dict(model_list), pauses, paused)
    model = from_htk(models, model_list, phones)

    places = {name: place for place, name in enumerate(phones)}
    lexicon: dict[str, list[tuple[str, ...]]] = {}
    unmodelled = set()
    for entry, names in spoken:
        # `ssi export` puts a second `!` before a word that starts with one.
        word = entry.word[1:] if entry.word == f"!{entry.output}" else entry.word
        indices = [places.get(name, -1) for name in names if name not in pauses]
        if min(indices) < 0 or not model.can_say(indices):
            unmodelled.add(word)
        elif (pronunciation := tuple(model.phones[phone] for phone in indices)) not in lexicon.setdefault(
            word, []
        ):
            lexicon[word].append(pronunciation)
    return model, lexicon, sorted(unmodelled - lexicon.keys())


def _with_short_pause(
    models: ModelSet, model_list: dict[str, str], pauses: tuple[str, str], paused: Sequence[bool]
) -> tuple[ModelSet, dict[str, str]]:
    """The models with an `sp` for every word's end, which can be skipped if the dictionary lacks it."""
    name = pauses[SHORT_PAUSE]
    if name in model_list and any(paused):
        unit = models.names.index(model_list[name])
        states, matrix = models.states[unit], models.transitions[models.matrices[unit]].copy()
        if all(paused) or matrix[0, -1] > 0:
            return models, model_list
        matrix[0] /= 2
        matrix[0, -1] = 0.5
    else:
        states, matrix = np.full_like(models.states[0], -1), _NEVER_A_PAUSE
        states[0] = models.states[models.names.index(model_list[pauses[SILENCE]]), 0]
    added = replace(
        models,
        names=(*models.names, ""),
        states=np.vstack([models.states, states]),
        matrices=np.append(models.matrices, np.int32(len(models.transitions))),
        transitions=(*models.transitions, matrix),
    )
    return added, model_list | {name: ""}
