"""The numbered folders in which HTK works, and the files that its programs read there.

Programs see only relative paths and ASCII names of our own, whatever the user's paths and ids hold.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from silentspeech.engines.htk.programs import Call, Programs
from silentspeech.formats.labels import Label, format_mlf
from silentspeech.formats.mmf import read_mmf
from silentspeech.formats.models import ModelSet, encode_mmf, format_model_list
from silentspeech.formats.parameters import read_header, read_parameters, write_parameters
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.utterance import Utterance

MODELS, MODEL_LIST, RESULT = "models.mmf", "models.list", "result.mmf"


class FeatureFiles:
    """Each utterance's frames as a plain `USER` file in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._known: dict[Utterance, tuple[str, float]] = {}

    def name(self, utterance: Utterance) -> str:
        """The file's name, without `.htk`: what is left of the id, and a digest that tells ids apart."""
        return self._file(utterance)[0]

    def rate(self, utterance: Utterance) -> float:
        """The utterance's frames a second."""
        return self._file(utterance)[1]

    def _file(self, utterance: Utterance) -> tuple[str, float]:
        if utterance not in self._known:
            source, header = utterance.features, read_header(utterance.features)
            status = source.stat()
            identity = ascii((utterance.id, str(source), status.st_size, status.st_mtime_ns))
            readable = re.sub("[^A-Za-z0-9]+", "_", utterance.id)[:32]
            name = f"u{readable}_{hashlib.sha256(identity.encode()).hexdigest()[:12]}"
            path = self.folder / f"{name}.htk"
            self.folder.mkdir(parents=True, exist_ok=True)
            if (header.kind, header.byte_order) == ("USER", ">"):
                with suppress(OSError):  # a link saves a second copy of the corpus
                    path.hardlink_to(source.resolve())
            if not path.exists():
                write_parameters(path, read_parameters(source).values, header.rate)
            self._known[utterance] = name, header.rate
        return self._known[utterance]


class Step:
    """A new folder under `work`, such as `007-reestimate`, from which each call can be repeated by hand."""

    def __init__(self, work: Path, verb: str, programs: Programs, frames: FeatureFiles) -> None:
        taken = [int(path.name.partition("-")[0]) for path in work.glob("[0-9][0-9][0-9]*-*")]
        self.folder = work / f"{max(taken, default=0) + 1:03}-{verb}"
        self.folder.mkdir(parents=True)
        self.programs, self.frames = programs, frames

    def write(self, name: str, text: str) -> str:
        """Write a file, and return its name for a command line."""
        (self.folder / name).write_bytes(text.encode())
        return name

    def write_models(self, models: ModelSet, model_list: Mapping[str, str] | None = None) -> None:
        """Write `MODELS` and `MODEL_LIST`; without a list, each physical model stands for itself."""
        (self.folder / MODELS).write_bytes(encode_mmf(models, binary=True))
        self.write(MODEL_LIST, format_model_list(model_list or {name: name for name in models.names}))

    def write_script(self, name: str, utterances: Iterable[Utterance]) -> str:
        """Write a list of the utterances' files."""
        folder = self.frames.folder.name
        return self.write(name, "".join(f"../{folder}/{self.frames.name(one)}.htk\n" for one in utterances))

    def write_labels(self, name: str, labels: Mapping[Utterance, Iterable[Label]]) -> str:
        """Write an MLF."""
        return self.write(name, format_mlf({self.frames.name(one): own for one, own in labels.items()}))

    def run(self, *calls: Call) -> list[str]:
        """See `Programs.run`."""
        return self.programs.run(self.folder, *calls)

    def edit(self, models: ModelSet, script: str) -> ModelSet:
        """`models` after HHEd has carried out `script`."""
        self.write_models(models)
        options = ("-T", 1, "-B", "-H", MODELS, "-w", RESULT)
        self.run(Call("HHEd", "HHEd", (*options, self.write("edit.hed", script), MODEL_LIST)))
        return self.take_models()

    def take_models(self, name: str = RESULT) -> ModelSet:
        """Read the models that a program wrote. Their file goes: the next step's `MODELS` holds them."""
        models = read_mmf(self.folder / name)
        (self.folder / name).unlink()
        return models


def parts(utterances: Sequence[Utterance], count: int) -> list[Sequence[Utterance]]:
    """At most `count` shares of about the same size, none of them empty."""
    return [utterances[start::count] for start in range(min(count, len(utterances)))]


def updated(model: AcousticModel, given: ModelSet, returned: ModelSet) -> AcousticModel:
    """`model`, which HTK was `given`, with the values that it `returned` in an order of its own."""
    state_of = {name: state for state, name in enumerate(returned.state_names)}
    matrix_of = dict(zip(returned.transition_names, returned.transitions, strict=True))
    mixtures = returned.mixtures.select([state_of[name] for name in given.state_names])
    transitions = tuple(matrix_of[name] for name in given.transition_names)
    return replace(model, mixtures=mixtures, transitions=transitions)
