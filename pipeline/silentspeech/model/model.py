"""A trained model: one movable folder with all that decoding needs."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from silentspeech import __version__
from silentspeech.arrays import Floats
from silentspeech.corpus.recording import POOLED, Recording
from silentspeech.errors import InputError, UsageError
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import Movement
from silentspeech.files import StrPath, read_bytes, read_text, safe_name
from silentspeech.formats.arpa import NgramModel, format_arpa, read_arpa
from silentspeech.formats.dictionary import Lexicon, format_dictionary, read_dictionary
from silentspeech.hmm.exchange import load_acoustic, save_acoustic
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.scoring import GaussianScorer, GivenScores, Scorer
from silentspeech.language.ngram import word_loop
from silentspeech.language.text import sentence_key
from silentspeech.model.network_rows import network_inputs
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.neural import require_torch
from silentspeech.neural.inputs import PICTURE, Inputs
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Weights

if TYPE_CHECKING:
    from silentspeech.neural.network import Network

FORMAT = 1
DESCRIPTION = "model.json"
"""Written last: a folder without it is no model."""
LEXICON = "lexicon.txt"


@dataclass(frozen=True, eq=False)
class Model:
    """One speaker's recogniser."""

    speaker: str
    recipe: Recipe
    frontend: Frontend
    acoustic: AcousticModel
    lexicon: Lexicon
    language_models: Mapping[str, NgramModel]
    """`loop`, `bigram` and perhaps `trigram`, over one vocabulary."""
    weights: Mapping[str, Weights]
    """As tuned for each language model."""
    movement: Movement
    held_out: Mapping[str, str] = field(default_factory=dict)
    """`dev` or `test` by `sentence_digest`, so that a drawn split can be found again."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """Digests of the files `lexicon` and `lm_text` that it was made from."""
    network: "Network | None" = None

    @property
    def best_lm(self) -> str:
        """The language model of the highest order."""
        return "trigram" if "trigram" in self.weights else "bigram"

    @property
    def picture(self) -> tuple[int, int] | None:
        """For `Frontend.statics` and `live`: the size at which a network sees each region."""
        return PICTURE if self.network else None

    def decoder(self, lm: str) -> Decoder:
        """Build the search for one of the language models."""
        return Decoder(self.acoustic, self.lexicon, self.language_model(lm), self.recipe.search)

    def language_model(self, lm: str) -> NgramModel:
        """The model named `lm`, or an error that names those there are."""
        if lm not in self.weights:
            raise UsageError(f"The model has no {lm}. Choose --lm {' or '.join(self.weights)}.")
        return self.language_models[lm]

    @cached_property
    def gaussians(self) -> GaussianScorer:
        """Scores `Frontend.frames`."""
        return GaussianScorer(self.acoustic.mixtures)

    def scorer(self) -> Scorer:
        """What scores the `observations` for a decoder."""
        return GivenScores() if self.network else self.gaussians

    def observations(self, statics: Floats, mean: Floats | None = None) -> Floats:
        """`Frontend.statics` as the scorer takes them; `mean` stands in for an unfinished recording's.

        With a network, each row goes on with its pictures: see `picture`.
        """
        if not self.network:
            return self.frontend.frames(statics, mean)
        own = slice(self.frontend.width)
        frames = self.frontend.frames(statics[:, own], None if mean is None else mean[own])
        return self.blended(network_inputs(self.frontend, statics, mean), frames)

    def blended(self, inputs: Inputs, frames: Floats) -> Floats:
        """(frames, states) scores: the network's of `inputs` with the Gaussians' of `frames`."""
        assert self.network
        return self.network.blend(self.network.scores(inputs), self.gaussians.scores(frames))

    def context(self, row: int) -> tuple[int, int]:
        """The first row of statics to observe `row` from, and how many rows after it are needed."""
        reach = self.frontend.reach
        if not self.network:
            return max(0, row - reach), reach
        behind, ahead = self.network.context
        first = max(0, row - max(behind, reach))
        return first - first % self.network.layout.stride, max(ahead, reach)

    def with_words(self, phrases: Sequence[str]) -> Self:
        """The model with names or phrases added to its lexicon and language models, without retraining."""
        from silentspeech.language.lexicon import map_to_phone_set
        from silentspeech.language.phrases import add_phrases

        lexicon, models = self.lexicon, {}
        for name, model in self.language_models.items():
            lexicon, models[name] = add_phrases(lexicon, model, phrases, self.recipe.language)
        lexicon = map_to_phone_set(lexicon, self.acoustic.phones, self.recipe.language)
        return replace(self, lexicon=lexicon, language_models=models | {"loop": _loop(models["bigram"])})

    def save(self, folder: Path) -> None:
        """Fill an empty draft folder."""
        folder.mkdir(parents=True, exist_ok=True)
        save_acoustic(self.acoustic, folder)
        self.frontend.save(folder)
        if self.network:
            self.network.save(folder)
        (folder / LEXICON).write_bytes(format_dictionary(self.lexicon).encode())
        for name in self.weights.keys() - {"loop"}:
            (folder / f"{name}.arpa").write_bytes(format_arpa(self.language_models[name]).encode())
        for name, view in self.frontend.views.items():
            from silentspeech.report.region import region_picture

            (folder / f"region-{name}.png").write_bytes(region_picture(view))
        description = {
            "format": FORMAT,
            "written_by": __version__,
            "speaker": self.speaker,
            "recipe": self.recipe.portable(),
            "weights": {name: asdict(weights) for name, weights in self.weights.items()},
            "movement": asdict(self.movement),
            "held_out": dict(sorted(self.held_out.items())),
            "sources": dict(self.sources),
            "files": sorted(path.name for path in folder.iterdir() if path.suffix != ".png"),
        }
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=1) + "\n")

    @classmethod
    def load(cls, folder: StrPath, speaker: str | None = None) -> Self:
        """The model in `folder`; where that holds several speakers' models, the one of `speaker`."""
        path = pick_model(find_models(folder), speaker, folder)
        try:
            stored: dict[str, Any] = json.loads(read_text(path / DESCRIPTION))
            if stored["format"] > FORMAT:
                raise InputError(f"{path} was written by a later release, {stored['written_by']}. Upgrade.")
            absent = [name for name in stored["files"] if not (path / name).exists()]
            if absent:
                raise InputError(f"{path} lacks {', '.join(absent)}. Copy the whole model folder again.")
            recipe = load_recipe(stored["recipe"]["base"], stored["recipe"] | {"engine": "builtin"})
            weights = {
                name: Weights(**{key: float(value) for key, value in values.items()})
                for name, values in stored["weights"].items()
            }
            rest = Movement(**stored["movement"]), dict(stored["held_out"]), dict(stored["sources"])
            name = str(stored["speaker"])
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, UsageError) as error:
            raise InputError(f"{path / DESCRIPTION} is damaged ({error}). Copy or train it again.") from error
        acoustic = load_acoustic(path)
        parts = Frontend.load(path), acoustic, read_dictionary(path / LEXICON, acoustic.phones)
        model = cls(name, recipe, *parts, _StoredModels(path, tuple(weights)), weights, *rest)
        if not recipe.network.enabled:
            return model
        require_torch()
        from silentspeech.training.network import stored_network

        return replace(model, network=stored_network(model, path))


class _StoredModels(Mapping[str, NgramModel]):
    """Read when first used: a decode needs only one of them."""

    def __init__(self, folder: Path, names: tuple[str, ...]) -> None:
        self._folder, self._names = folder, names
        self._read: dict[str, NgramModel] = {}

    def __getitem__(self, name: str) -> NgramModel:
        if name not in self._names:
            raise KeyError(name)
        if name not in self._read:
            loop = name == "loop"
            self._read[name] = _loop(self["bigram"]) if loop else read_arpa(self._folder / f"{name}.arpa")
        return self._read[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def _loop(model: NgramModel) -> NgramModel:
    return word_loop(model.words[2:])


def find_models(folder: StrPath, description: str = DESCRIPTION) -> dict[str, Path]:
    """By speaker, the models in the folder of `ssi train` or `ssi run`; a lone model's key is empty."""
    root = Path(folder).absolute()
    lone = [path for path in (root, root / "model") if (path / description).is_file()][:1]
    trained, run = (
        {unquote(path.relative_to(root).parts[0]): path.parent for path in sorted(root.glob(pattern))}
        for pattern in (f"*/{description}", f"*/model/{description}")
    )
    found = {"": lone[0]} if lone else trained | run
    if (run and (lone or trained)) or (POOLED in found and len(found) > 1):
        raise InputError(f"{folder} holds the models of different jobs. Name the folder of the one to use.")
    if not found:
        raise InputError(f"{folder} holds no model. Name a folder that 'ssi train' or 'ssi run' wrote.")
    return found


def speaker_folders(speakers: Collection[str]) -> dict[str, str]:
    """Where each speaker's model goes, as the start of a path: a lone one fills the folder itself."""
    return {speaker: f"{safe_name(speaker)}/" if len(speakers) > 1 else "" for speaker in speakers}


def pick_model(models: Mapping[str, Path], speaker: str | None, folder: StrPath) -> Path:
    """Among `find_models(folder)`, the model of `speaker`, or the only one."""
    if speaker in models or len(models) == 1:
        return models.get(speaker or "") or next(iter(models.values()))
    raise InputError(
        f"{folder} has models for {', '.join(models)}, but none for {speaker or 'an unnamed speaker'}. "
        "Fill in the 'speaker' column, or name one speaker's folder."
    )


def sentence_digest(recording: Recording) -> str:
    """Stands for a sentence in a model folder, which does not keep what was held out."""
    return hashlib.sha256(sentence_key(recording.text).encode()).hexdigest()[:12]


def held_out_digests(recordings: Iterable[Recording]) -> dict[str, str]:
    """See `Model.held_out`."""
    return {sentence_digest(row): row.split for row in recordings if row.text and row.split != "train"}


def source_digests(recipe: Recipe) -> dict[str, str]:
    """See `Model.sources`."""
    paths = {"lexicon": recipe.lexicon, "lm_text": recipe.lm_text}
    return {name: hashlib.sha256(read_bytes(path)).hexdigest()[:24] for name, path in paths.items() if path}
