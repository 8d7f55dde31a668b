"""Ready-made features as an HTK model wants them, converted as HTK's tools do while they read a file."""

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.errors import InputError
from silentspeech.features.deltas import derivative
from silentspeech.features.sources import ReadyMade
from silentspeech.formats.parameters import qualifiers


def require_convertible(files: ReadyMade, kind: str, dimensions: int, place: str) -> None:
    """Refuse `files` that do not suit a model of this `kind`; `place` names one of them."""
    has, wants = set(qualifiers(files.kind)), set(qualifiers(kind))
    if (
        files.kind.split("_")[0] != kind.split("_")[0]
        or has & {"E", "0"} != wants & {"E", "0"}
        or "Z" in has - wants
        or ("N" in has and has != wants)
        or convert_kind(np.zeros((1, files.dimensions), np.float32), files, kind).size != dimensions
    ):
        raise InputError(
            f"{place} holds {files}, and the HTK model takes {dimensions} {kind} values. "
            "Give the files that it was trained on, or convert these with HCopy."
        )


def convert_kind(values: Floats, files: ReadyMade, kind: str) -> Floats:
    """Add or drop derivatives (`_D`, `_A`, `_T`), remove the mean (`_Z`) and the static energy (`_N`)."""
    has, wants = set(qualifiers(files.kind)), set(qualifiers(kind))
    if has == wants:
        return values
    blocks = np.split(np.array(values), 1 + files.order, axis=1)
    order = len(wants & {"D", "A", "T"})
    while len(blocks) <= order:
        blocks.append(derivative(blocks[-1]))
    if "Z" in wants - has:
        centred = blocks[0][:, : blocks[0].shape[1] - ("E" in has)]
        centred -= centred.mean(axis=0, dtype=np.float64).astype(np.float32)
    if "N" in wants:
        blocks[0] = blocks[0][:, :-1]
    return np.concatenate(blocks[: 1 + order], axis=1)
