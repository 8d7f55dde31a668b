"""A trained model: one movable folder with all that decoding needs."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from silentspeech import __version__
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.speakers import DESCRIPTION, find_models, pick_model
from silentspeech.errors import InputError, UsageError
from silentspeech.features.frontend import Frontend
from silentspeech.features.movement import Movement
from silentspeech.files import StrPath, read_bytes, read_text
from silentspeech.formats.arpa import MAX_ORDER
from silentspeech.formats.arpa_arrays import SUFFIX as ARRAYS
from silentspeech.formats.dictionary import Lexicon, format_dictionary, read_dictionary
from silentspeech.hmm.exchange import load_acoustic, save_acoustic
from silentspeech.hmm.model import AcousticModel
from silentspeech.hmm.whole_words import WordHmm, with_word_hmms
from silentspeech.language.held_out import text_digest
from silentspeech.language.lexicon import Phones
from silentspeech.language.locales import base_language
from silentspeech.language.orders import BIGRAM, name_of, order_of
from silentspeech.language.phrases import add_words
from silentspeech.language.text import Words
from silentspeech.model.language_model import LanguageModel, by_name
from silentspeech.model.names import (
    WORD_HMMS,
    language_of,
    load_word_hmms,
    pronounce_phrases,
    save_word_hmms,
    with_broad_hmms,
)
from silentspeech.model.recipe import Recipe, load_recipe
from silentspeech.model.scorers import BlendScorer, GaussianScorer, NetworkScorer, Scorer, vector_columns
from silentspeech.model.verifier import Verifier, WordTerms
from silentspeech.neural import require_torch
from silentspeech.neural.pretrained import PretrainedModel
from silentspeech.search.hypothesis import Weights
from silentspeech.search.settings import FEW_PATHS

if TYPE_CHECKING:
    from silentspeech.neural.network import Network

FORMAT = 2
LEXICON, SENTENCES = "lexicon.txt", "sentences.txt"
_OPTIONAL = ".png", ARRAYS


@dataclass(frozen=True, eq=False)
class Model:
    """All that is known of one speaker's speech."""

    speaker: str
    recipe: Recipe
    frontend: Frontend
    acoustic: AcousticModel
    lexicon: Lexicon
    language_models: Mapping[str, LanguageModel]
    """By name: the loop, the bigram and perhaps higher orders, over one vocabulary."""
    movement: Movement
    held_out: Mapping[str, str] = field(default_factory=dict)
    """`dev` or `test` by `sentence_digest`, so that a drawn split can be found again."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """Digests of the files `lexicon` and `lm_text` that it was made from."""
    network: "Network | None" = None
    test_fingerprints: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By `sentence_digest`, those of the test recordings whose sentence was also in training."""
    best_lm: str = BIGRAM
    """The name of the language model that did best on the development sentences."""
    sentences: tuple[Words, ...] = ()
    """The speaker's own sentences that the n-grams hold, to be mixed with any new text."""
    word_hmms: Mapping[str, WordHmm] = field(default_factory=dict)
    """Of the words that were added after training."""
    adapted_to: frozenset[str] = frozenset()
    """The `words_digest` of each sentence that an adaptation has learnt from."""

    def language_model(self, name: str | None = None) -> LanguageModel:
        """The one of this name, or else the best that the recipe's engine can search."""
        name = name or name_of(min(order_of(self.best_lm), 2 if self.recipe.engine == "htk" else MAX_ORDER))
        if (found := self.language_models.get(name_of(order_of(name)))) is None:
            raise UsageError(f"The model has no {name}. Choose --lm {' or '.join(self.language_models)}.")
        return found

    def rescorer(self, lm: LanguageModel) -> PretrainedModel | None:
        """The recipe's pretrained language model, which serves the highest order."""
        name = self.recipe.lm.pretrained
        if not name or any(other.order > lm.order for other in self.language_models.values()):
            return None
        return PretrainedModel(
            name, base_language(language_of(self.recipe.language, self.acoustic)) in ("", "en")
        )

    def held_out_as(self, recording: Recording) -> str | None:
        """`dev` or `test` if training held the recording's sentence out."""
        # In format 1, a digest took in the letters of non-speech tags.
        digests = sentence_digest(recording), text_digest(recording.text, keep_tags=True)
        return next((self.held_out[one] for one in digests if one in self.held_out), None)

    @cached_property
    def searched(self) -> tuple[AcousticModel, Lexicon]:
        """The HMMs and pronunciations that the built-in search has: `word_hmms` are among them."""
        return with_word_hmms(self.acoustic, self.lexicon, self.word_hmms)

    @cached_property
    def scorer(self) -> Scorer:
        """What scores the features for a search."""
        gaussians = GaussianScorer(self.frontend, self.searched[0].mixtures)
        if not self.network:
            return gaussians
        return BlendScorer(NetworkScorer(self.frontend, self.network), gaussians, self.network.blend)

    def untrained(self, words: Iterable[str]) -> set[str]:
        """Those of `words` that no training sentence had, as far as the model can tell."""
        trained = set(chain.from_iterable(self.sentences)) or self.lexicon.keys() - self.word_hmms.keys()
        return set(words) - trained

    def pronounce(self, phrase: str, sounds: Mapping[str, str] | None = None) -> list[tuple[str, Phones]]:
        """Each word of `phrase` with its first pronunciation, as `with_words` would add it."""
        [words], found = self._pronounced([phrase], sounds)
        return [(word, found[word][0]) for word in words]

    def with_words(self, phrases: Sequence[str], sounds: Mapping[str, str] | None = None) -> Self:
        """The model with names or phrases added to its lexicon and language models, without takes.

        `sounds` corrects pronunciations: by word, a spelling of how it is said, or the model's phones with
        spaces between.
        """
        sentences, found = self._pronounced(phrases, sounds)
        return self.with_entries(found, sentences)

    def with_entries(self, found: Lexicon, sentences: Sequence[Words] = ()) -> Self:
        """The model with these pronunciations. Their new words, and `sentences`, become likely."""
        new = self.untrained(found)
        added = (new - self.word_hmms.keys()) | (found.keys() - self.language_model().vocabulary)
        change = partial(add_words, words=added, sentences=sentences)
        models = by_name(one.changed(change) for one in self.language_models.values())
        hmms = with_broad_hmms(self.word_hmms, new, found, self.acoustic)
        return replace(self, lexicon={**self.lexicon, **found}, language_models=models, word_hmms=hmms)

    def _pronounced(
        self, phrases: Sequence[str], sounds: Mapping[str, str] | None
    ) -> tuple[list[Words], Lexicon]:
        language = language_of(self.recipe.language, self.acoustic)
        return pronounce_phrases(phrases, sounds or {}, self.lexicon, self.acoustic, language)

    def save(self, folder: Path) -> None:
        """Fill an empty draft folder."""
        folder.mkdir(parents=True, exist_ok=True)
        save_acoustic(self.acoustic, folder)
        self.frontend.save(folder)
        if self.network:
            self.network.save(folder)
        (folder / LEXICON).write_bytes(format_dictionary(self.lexicon).encode())
        if self.word_hmms:
            save_word_hmms(self.word_hmms, folder)
        if self.sentences:
            (folder / SENTENCES).write_bytes("".join(f"{' '.join(one)}\n" for one in self.sentences).encode())
        for language_model in self.language_models.values():
            language_model.save(folder)
        for name, view in self.frontend.views.items():
            from silentspeech.features.region_picture import region_picture

            (folder / f"region-{name}.png").write_bytes(region_picture(view, name))
        description = {
            "format": FORMAT,
            "written_by": __version__,
            "speaker": self.speaker,
            "recipe": self.recipe.portable(),
            "weights": {name: asdict(one.weights) for name, one in self.language_models.items()},
            "best_lm": self.best_lm,
            "verifiers": {name: one.verifier.to_json() for name, one in self.language_models.items()},
            "movement": asdict(self.movement),
            "held_out": dict(sorted(self.held_out.items())),
            "test_fingerprints": dict(self.test_fingerprints),
            "adapted_to": sorted(self.adapted_to),
            "sources": dict(self.sources),
            "files": sorted(path.name for path in folder.iterdir() if not path.name.endswith(_OPTIONAL)),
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
            if stored["format"] < 2:
                stored["recipe"]["search"]["paths"], stored["best_lm"] = FEW_PATHS, BIGRAM
            recipe = load_recipe(stored["recipe"]["base"], stored["recipe"] | {"engine": "builtin"})
            models = by_name(_stored_language_model(path, name, stored) for name in stored["weights"])
            rest = Movement(**stored["movement"]), dict(stored["held_out"]), dict(stored["sources"])
            tested = {
                key: [f"{int(one, 16):x}" for one in own]
                for key, own in stored.get("test_fingerprints", {}).items()
            }
            name, best = str(stored["speaker"]), models[stored["best_lm"]].name
            adapted_to = frozenset(map(str, stored.get("adapted_to", ())))
            lines = read_text(path / SENTENCES).splitlines() if SENTENCES in stored["files"] else []
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError, UsageError) as error:
            raise InputError(f"{path / DESCRIPTION} is damaged ({error}). Copy or train it again.") from error
        acoustic = load_acoustic(path)
        parts = Frontend.load(path), acoustic, read_dictionary(path / LEXICON, acoustic.phones)
        sentences = tuple(tuple(line.split()) for line in lines)
        model = cls(
            name,
            recipe,
            *parts,
            models,
            *rest,
            test_fingerprints=tested,
            best_lm=best,
            sentences=sentences,
            adapted_to=adapted_to,
        )
        if WORD_HMMS in stored["files"]:
            model = replace(model, word_hmms=load_word_hmms(path, acoustic))
        return replace(model, network=_stored_network(model, path)) if recipe.network.enabled else model


def _stored_language_model(folder: Path, name: str, stored: Mapping[str, Any]) -> LanguageModel:
    weights = {key: float(value) for key, value in stored["weights"][name].items()}
    if "verifiers" not in stored:  # format 1 has no thresholds, and keeps the calibration with the weights
        verifier = Verifier(WordTerms(weights.pop("confidence_bias"), weights.pop("confidence_slope")))
    else:
        verifier = Verifier.from_json(stored["verifiers"][name])
    return LanguageModel.load(folder, name, Weights(**weights), verifier)


def _stored_network(model: Model, folder: Path) -> "Network":
    require_torch()
    from silentspeech.neural.network import FILE, Network

    network, frontend = Network.load(folder), model.frontend
    spec, values = network.spec, vector_columns(frontend).sum()
    found = spec.streams, spec.centre.shape, len(network.state_outputs)
    if found != (len(frontend.views), (values,), model.acoustic.mixtures.states):
        raise InputError(f"{folder / FILE} belongs to another model. Copy the whole model folder again.")
    return network


def sentence_digest(recording: Recording) -> str:
    """Stands for a sentence in a model folder, which does not keep what was held out."""
    return text_digest(recording.text)


def words_digest(words: Words) -> str:
    """Likewise, for a sentence as it is spelt out."""
    return text_digest(" ".join(words))


def held_out_digests(recordings: Iterable[Recording], words: Mapping[str, Words]) -> dict[str, str]:
    """See `Model.held_out`. A sentence has one as typed and one as spelt out, where the two differ."""
    return {
        digest: row.split
        for row in sorted(recordings, key=lambda row: row.split == "test")
        if words[row.id]
        for digest in (sentence_digest(row), words_digest(words[row.id]))
    }


def source_digests(recipe: Recipe) -> dict[str, str]:
    """See `Model.sources`."""
    paths = {"lexicon": recipe.lexicon, "lm_text": recipe.lm_text}
    return {name: hashlib.sha256(read_bytes(path)).hexdigest()[:24] for name, path in paths.items() if path}
