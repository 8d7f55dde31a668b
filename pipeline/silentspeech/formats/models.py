"""A set of HTK's models as values, how it is written, and the lists that name its models."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from silentspeech.arrays import Doubles, Floats, Ints
from silentspeech.errors import InputError
from silentspeech.files import StrPath, read_text
from silentspeech.formats.mixtures import Mixtures
from silentspeech.formats.mmf_tokens import keyword, macro
from silentspeech.formats.names import escape, split_fields, unquote

FLOOR_MACRO = "varFloor1"


@dataclass(frozen=True, eq=False)
class ModelSet:
    """The physical HMMs of one or more MMFs. States and matrices are numbered as they are defined."""

    kind: str
    """The parameter kind of the frames, such as `USER_D_A`."""
    names: tuple[str, ...]
    states: Ints
    """(HMM, position) -> state of `mixtures`, padded with -1."""
    matrices: Ints
    """(HMM,) -> index into `transitions`."""
    transitions: tuple[Doubles, ...]
    mixtures: Mixtures
    state_names: tuple[str, ...]
    """Each state's `~s` macro; empty for one that stands inside its HMM."""
    transition_names: tuple[str, ...]
    """Each transition matrix's `~t` macro; empty for one that stands inside its HMM."""
    variance_floor: Floats | None = None


def encode_mmf(models: ModelSet, binary: bool = False) -> bytes:
    """One file that `read_mmf` reads back to the same float32 values."""
    mixtures, size = models.mixtures, models.mixtures.dimensions
    constants = size * np.log(2 * np.pi) + np.log(mixtures.variances, dtype=float).sum(axis=1)

    def state(index: int) -> bytes:
        gaussians = range(*mixtures.offsets[index : index + 2])
        parts = [keyword("<NUMMIXES>", binary, len(gaussians))] * (len(gaussians) > 1)
        for number, gaussian in enumerate(gaussians, 1):
            if len(gaussians) > 1:
                parts.append(keyword("<MIXTURE>", binary, number, floats=mixtures.weights[gaussian]))
            parts.append(keyword("<MEAN>", binary, size, floats=mixtures.means[gaussian]))
            parts.append(keyword("<VARIANCE>", binary, size, floats=mixtures.variances[gaussian]))
            parts.append(keyword("<GCONST>", binary, floats=constants[gaussian]))
        return b"".join(parts)

    def matrix(index: int) -> bytes:
        return keyword("<TRANSP>", binary, len(models.transitions[index]), floats=models.transitions[index])

    parts = [f"~o\n<STREAMINFO> 1 {size}\n<VECSIZE> {size}<NULLD><{models.kind}><DIAGC>\n".encode()]
    if models.variance_floor is not None:
        parts += [macro("v", FLOOR_MACRO), keyword("<VARIANCE>", binary, size, floats=models.variance_floor)]
    shared_matrices = [macro("t", name) if name else b"" for name in models.transition_names]
    shared_states = [macro("s", name) if name else b"" for name in models.state_names]
    parts += [head + matrix(index) for index, head in enumerate(shared_matrices) if head]
    parts += [head + state(index) for index, head in enumerate(shared_states) if head]
    begin, end = keyword("<BEGINHMM>", binary), keyword("<ENDHMM>", binary)
    heads = [keyword("<STATE>", binary, position + 2) for position in range(models.states.shape[1])]
    counts = [keyword("<NUMSTATES>", binary, len(transitions)) for transitions in models.transitions]
    for name, states, index in zip(
        models.names, models.states.tolist(), models.matrices.tolist(), strict=True
    ):
        parts += [macro("h", name), begin, counts[index]]
        parts += [h + (shared_states[s] or state(s)) for h, s in zip(heads, states, strict=True) if s >= 0]
        parts += [shared_matrices[index] or matrix(index), end]
    return b"".join(parts)


def read_model_list(path: StrPath) -> dict[str, str]:
    """Each logical model's physical one."""
    models = {}
    for row, line in enumerate(read_text(Path(path)).split("\n"), 1):
        if len(fields := split_fields(line)) > 2:
            raise InputError(f"{path}, row {row} is not one or two names of models. Name an HTK model list.")
        if fields:
            models[unquote(fields[0])] = unquote(fields[-1])
    return models


def format_model_list(models: Mapping[str, str]) -> str:
    """The text that `read_model_list` reads."""
    physicals = {name: escape(name) for name in set(models.values())}
    return "".join(
        f"{physicals[physical]}\n" if logical == physical else f"{escape(logical)} {physicals[physical]}\n"
        for logical, physical in models.items()
    )
