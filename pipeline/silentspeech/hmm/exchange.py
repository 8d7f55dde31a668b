"""An acoustic model as HTK's files, and back."""

import zipfile
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from silentspeech.errors import InputError
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.models import ModelSet, encode_mmf, format_model_list
from silentspeech.formats.names import context_name, phone_alias, split_context
from silentspeech.hmm.model import PAUSES, SHORT_PAUSE, SILENCE, AcousticModel

MODELS, MODEL_LIST = "hmmdefs.mmf", "hmmlist"
TABLES = "contexts.npz"
_FORMAT = 1


def save_acoustic(model: AcousticModel, folder: Path) -> None:
    """Write a binary MMF and its model list, which HTK loads as they are.

    Beside them go what an MMF cannot hold: the phones' own spelling and order, and the transitions in double
    precision; and the list as a table, which loads many times faster than its text.
    """
    models, model_list = to_htk(model)
    (folder / MODELS).write_bytes(encode_mmf(models, binary=True))
    (folder / MODEL_LIST).write_bytes(format_model_list(model_list).encode())
    np.savez(
        folder / TABLES,
        format=_FORMAT,
        phones=np.array(model.phones),
        units=model.units,
        transitions=np.concatenate([matrix.ravel() for matrix in model.transitions]),
        cross_word=model.cross_word,
        digest=_digest(models),
    )


def load_acoustic(folder: Path) -> AcousticModel:
    """The model exactly as `save_acoustic` was given it."""
    models, path = read_mmf(folder / MODELS), folder / TABLES
    try:
        with np.load(path) as tables:
            if tables["format"] != _FORMAT:
                raise InputError(f"{path} is from another version of ssi. Use that version, or train again.")
            phones, units, exact = tuple(tables["phones"].tolist()), tables["units"], tables["transitions"]
            cross_word, digest = bool(tables["cross_word"]), int(tables["digest"])
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing or damaged. Copy the model's whole folder again.") from error
    if (
        digest != _digest(models)
        or models.variance_floor is None
        or units.shape != (len(phones),) * 3
        or units.max() >= len(models.names)
    ):
        raise InputError(
            f"{folder / MODELS} is not the file that was saved with {TABLES}. Copy the model again; "
            "to change it with HTK's tools, work on a copy from `ssi export`."
        )
    parts = np.split(exact, np.cumsum([matrix.size for matrix in models.transitions[:-1]], dtype=int))
    transitions = tuple(part.reshape(t.shape) for part, t in zip(parts, models.transitions, strict=True))
    return AcousticModel(
        phones,
        units,
        models.states,
        models.matrices,
        transitions,
        models.mixtures,
        models.variance_floor,
        cross_word,
    )


def depends_on_context(model: AcousticModel) -> NDArray[np.bool_]:
    """(phones,) whether the phone's unit changes with its neighbours."""
    contexts = np.delete(np.delete(model.units, SHORT_PAUSE, 0), SHORT_PAUSE, 2)
    return np.asarray(
        (contexts != contexts[:1, :, :1]).any(axis=(0, 2)) & (np.arange(len(model.phones)) >= len(PAUSES))
    )


def to_htk(model: AcousticModel, kind: str = "USER") -> tuple[ModelSet, dict[str, str]]:
    """The units in their order, and each logical model's physical one. Phones go by their aliases.

    A unit is named after the first context that it serves. Every state and matrix is a macro.
    """
    aliases, dependent = [phone_alias(phone) for phone in model.phones], depends_on_context(model)
    logical = {
        aliases[phone]: int(model.units[SILENCE, phone, SILENCE]) for phone in np.flatnonzero(~dependent)
    }
    if dependent.any():
        present = model.units >= 0
        present[SHORT_PAUSE] = present[:, : len(PAUSES)] = present[..., SHORT_PAUSE] = False
        sides = ["" if phone == SILENCE and not model.cross_word else a for phone, a in enumerate(aliases)]
        for (left, centre, right), unit in zip(
            np.argwhere(present).tolist(), model.units[present].tolist(), strict=True
        ):
            logical[context_name(sides[left], aliases[centre], sides[right])] = unit
    firsts = {unit: name for name, unit in reversed(logical.items())}
    names = tuple(firsts.get(unit, f"UNUSED{unit}") for unit in range(len(model.unit_states)))
    models = ModelSet(
        kind,
        names,
        model.unit_states,
        model.unit_transitions,
        model.transitions,
        model.mixtures,
        tuple(f"S{state}" for state in range(model.mixtures.states)),
        tuple(f"T{matrix}" for matrix in range(len(model.transitions))),
        model.variance_floor,
    )
    return models, {name: names[unit] for name, unit in logical.items() if unit >= 0}


def from_htk(models: ModelSet, model_list: Mapping[str, str], phones: Mapping[str, str]) -> AcousticModel:
    """The model of `phones`, which maps HTK's name of each to ours, starting with the pauses.

    As in HVite, a context without a model of its own gets the phone's monophone, if there is one. Triphones
    are taken for word-internal unless silence is among their contexts.
    """
    places = {name: place for place, name in enumerate(phones)}
    unit_of = {name: unit for unit, name in enumerate(models.names)}
    listed = [
        (left, centre, right, unit_of[physical])
        for name, physical in model_list.items()
        for left, centre, right in [(("", name, "") if name in places else split_context(name))]
        if centre in places and all(side in places for side in (left, right) if side)
    ]
    sides = {side for left, _, right, _ in listed for side in (left, right) if side}
    cross_word = not sides or next(iter(phones)) in sides
    triphones = any(left and right for left, _, right, _ in listed)
    units = np.full((len(phones),) * 3, -1, np.int32)
    # In a word-internal set a missing side is a word's edge; elsewhere it stands for every phone.
    open_side = SILENCE if triphones and not cross_word else slice(None)
    for left, centre, right, unit in sorted(listed, key=lambda entry: bool(entry[0]) + bool(entry[2])):
        if not left and not right:
            units[:, places[centre]] = unit
        elif places[centre] >= len(PAUSES):
            units[places.get(left, open_side), places[centre], places.get(right, open_side)] = unit
    units[SHORT_PAUSE] = units[SILENCE]
    units[..., SHORT_PAUSE] = units[..., SILENCE]
    floor = models.mixtures.variances.min(axis=0) if models.variance_floor is None else models.variance_floor
    return AcousticModel(
        tuple(phones.values()),
        units,
        models.states,
        models.matrices,
        models.transitions,
        models.mixtures,
        floor,
        cross_word,
    )


def phone_names(phones: Sequence[str]) -> dict[str, str]:
    """For `from_htk`: our phones by the names that `to_htk` gave them."""
    return {phone_alias(phone): phone for phone in phones}


def _digest(models: ModelSet) -> int:
    """A checksum of all that the tables depend on: the units' order, and the transitions."""
    matrices = b"".join(matrix.astype(">f4").tobytes() for matrix in models.transitions)
    return zlib.crc32(" ".join(models.names).encode() + matrices)
