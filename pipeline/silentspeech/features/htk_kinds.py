"""Ready-made features as an HTK model wants them, converted as HTK's tools do while they read a file."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.errors import InputError
from silentspeech.features.deltas import derivative
from silentspeech.features.frontend import Frontend
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import ReadyMade
from silentspeech.formats.parameters import qualifiers


@dataclass(frozen=True, eq=False)
class HtkFrontend(Frontend):
    """Adds or drops derivatives (`_D`, `_A`, `_T`), removes the mean (`_Z`) and the static energy (`_N`)."""

    target: str = "USER"

    @classmethod
    def between(cls, files: ReadyMade, kind: str, dimensions: int, place: str) -> "HtkFrontend":
        """For a model of this `kind`; `place` names one of the files, in case they do not suit it."""
        frontend = cls(FeatureSettings.preset("paper"), ready=files, target=kind)
        has, wants = set(qualifiers(files.kind)), set(qualifiers(kind))
        if (
            files.kind.split("_")[0] != kind.split("_")[0]
            or has & {"E", "0"} != wants & {"E", "0"}
            or "Z" in has - wants
            or ("N" in has and has != wants)
            or frontend.dimensions != dimensions
        ):
            raise InputError(
                f"{place} holds {files}, and the HTK model takes {dimensions} {kind} values. "
                "Give the files that it was trained on, or convert these with HCopy."
            )
        return frontend

    @property
    def dimensions(self) -> int:
        """See `Frontend.dimensions`."""
        return len(self.frames(np.zeros((1, self.width), np.float32))[0])

    @property
    def kind(self) -> str:
        """See `Frontend.kind`."""
        return "USER" if self.projection else self.target

    @cached_property
    def key(self) -> str:
        """See `Frontend.key`."""
        return f"{super().key} {self.target}"

    def frames(self, statics: Floats, mean: Floats | None = None) -> Floats:
        """See `Frontend.frames`."""
        if not len(statics):
            return np.empty((0, self.dimensions), np.float32)
        converted = self._converted(statics)
        return self.projection(converted) if self.projection else converted

    def _converted(self, statics: Floats) -> Floats:
        assert self.ready is not None
        has, wants = set(qualifiers(self.ready.kind)), set(qualifiers(self.target))
        if has == wants:
            return statics
        blocks = np.split(np.array(statics), 1 + self.ready.order, axis=1)
        order = len(wants & {"D", "A", "T"})
        while len(blocks) <= order:
            blocks.append(derivative(blocks[-1]))
        if "Z" in wants - has:
            centred = blocks[0][:, : blocks[0].shape[1] - ("E" in has)]
            centred -= centred.mean(axis=0, dtype=np.float64).astype(np.float32)
        if "N" in wants:
            blocks[0] = blocks[0][:, :-1]
        return np.concatenate(blocks[: 1 + order], axis=1)
