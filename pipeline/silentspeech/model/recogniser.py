"""The recogniser, which testing, decoding and live input share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.engines.choice import open_engine
from silentspeech.engines.file_decoder import BuiltinFileDecoder
from silentspeech.engines.interface import FileDecoder
from silentspeech.errors import UsageError
from silentspeech.features.placed import PlacedRecording, read_all
from silentspeech.features.streams import Features
from silentspeech.formats.parameters import write_parameters
from silentspeech.hmm.utterance import Utterance
from silentspeech.model.evidence import EvidenceMeter
from silentspeech.model.language_model import LanguageModel
from silentspeech.model.model import Model
from silentspeech.model.verifier import Evidence, Verifier
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import scratch_folder
from silentspeech.search.decoder import Decoder
from silentspeech.search.hypothesis import Hypothesis
from silentspeech.search.sentence import Search

_LONG_REST = 4.0
"""Seconds."""
_PRIOR_SECONDS = 2.0
"""The running mean starts from the last sentence's, which counts for this long."""


@dataclass(frozen=True, eq=False)
class Recogniser:
    """A model, ready to search. Threads can share it."""

    model: Model
    _decoders: dict[int, Decoder] = field(default_factory=dict)
    """By the language model's order. They are slow to build, and serve any weights."""

    def decoder(self, lm: LanguageModel) -> Decoder:
        """The search over one of the model's language models."""
        if lm.order not in self._decoders:
            model = self.model
            self._decoders[lm.order] = Decoder(
                *model.searched, lm.ngram, model.recipe.search, model.rescorer(lm)
            )
        return self._decoders[lm.order]

    @cached_property
    def _meter(self) -> EvidenceMeter:
        return EvidenceMeter.prepare(self.model)

    def prepare(self, models: Iterable[LanguageModel], evidence: bool) -> None:
        """Build what searching, and measuring `evidence`, need: once, and not in each worker."""
        for lm in models:
            self.decoder(lm)
        if evidence:
            _ = self._meter

    def recognise(
        self,
        features: Features,
        wanted: Mapping[LanguageModel, int],
        mean: Floats | None = None,
        confidences: bool = True,
    ) -> list[Hypothesis]:
        """The best sentence under each language model, with as many alternatives as are `wanted` of it.

        It has its confidences and its verdict, and keeps its words even where that is `nothing`.
        Without `confidences` it needs no lattice, and is never `sure`.
        """
        mean = self._mean(features) if mean is None else mean
        observations, found = self.model.scorer.observe(features, mean), []
        for lm, alternatives in wanted.items():
            best = self._search(observations, lm, max(alternatives, confidences))
            best = self.verify(best, lm, features, observations, mean)
            found.append(best if alternatives else replace(best, n_best=()))
        return found

    def verify(
        self,
        best: Hypothesis,
        lm: LanguageModel,
        features: Features,
        observations: Floats,
        mean: Floats | None,
    ) -> Hypothesis:
        """What a search found in the `observations` of `features`, with its confidences and its verdict."""
        evidence = self._meter.measure(best, features, observations, mean) if lm.verifier.levels else None
        return lm.verifier.judge(best, evidence)

    def best_words(self, features: Features, models: Iterable[LanguageModel]) -> list[Hypothesis]:
        """As `recognise`, but faster: without alternatives, confidences or verdicts."""
        observations = self.model.scorer.observe(features, self._mean(features))
        return [self._search(observations, lm, 0) for lm in models]

    def examine(
        self, features: Features, models: Iterable[LanguageModel]
    ) -> list[tuple[Hypothesis, Evidence | None]]:
        """Under each language model, what its `Verifier` would be given."""
        mean = self._mean(features)
        observations = self.model.scorer.observe(features, mean)
        found = [self._search(observations, lm, 1) for lm in models]
        return [(best, self._meter.measure(best, features, observations, mean)) for best in found]

    def _mean(self, features: Features) -> Floats | None:
        """For CMN, where a long rest would spoil the plain mean."""
        movement, frontend = self.model.movement, self.model.frontend
        if not frontend.settings.normalise or len(features) <= _LONG_REST * frontend.rate:
            return None
        moves = np.flatnonzero(movement.moving(features.coefficients, frontend))
        longest = np.diff(moves, prepend=0, append=len(features)).max() / frontend.rate
        return movement.speech_mean(features.coefficients, frontend) if longest > _LONG_REST else None

    def _search(self, observations: Floats, lm: LanguageModel, alternatives: int) -> Hypothesis:
        return self.decoder(lm).decode(observations, self.model.scorer.emissions, lm.weights, alternatives)

    def recognise_all(
        self,
        placed: Sequence[PlacedRecording],
        wanted: Mapping[LanguageModel, int],
        workers: Workers,
        scratch: Path | None = None,
        verdicts: bool = True,
        confidences: bool = True,
    ) -> list[Sequence[Hypothesis]]:
        """As `recognise`, for each recording, with the recipe's engine; without `verdicts`, as `best_words`.

        The built-in one writes no file. HTK's go into `scratch`, or else the system's temporary folder.
        HTK gives no evidence, so its words are always `unsure`.
        """
        if self.model.recipe.engine == "htk":
            if any(lm.order > 2 or alternatives for lm, alternatives in wanted.items()):
                raise UsageError("A trigram and alternatives need --engine builtin.")
            with scratch_folder(scratch) as folder:
                utterances = [one for _, one in self.write_observations(placed, {}, folder, workers)]
                found = [
                    self.file_decoder(lm, folder, workers).decode(utterances, lm.weights) for lm in wanted
                ]
            return [[Verifier().judge(one, None) for one in own] for own in zip(*found, strict=True)]
        self.prepare(wanted, verdicts and any(lm.verifier.levels for lm in wanted))
        features = read_all(self.model.frontend, placed, workers, "Decoding")
        return list(workers.map(_recognise, (self, wanted, verdicts, confidences), features))

    def file_decoder(self, lm: LanguageModel, folder: Path, workers: Workers) -> FileDecoder:
        """The engine's search over the files of `write_observations`. HTK works in `folder`."""
        model, recipe = self.model, self.model.recipe
        if recipe.engine == "builtin":
            return BuiltinFileDecoder(self.decoder(lm), model.scorer.emissions, workers)
        engine = open_engine(recipe.engine, folder / "htk", workers, recipe.htk_path)
        return engine.file_decoder(model.acoustic, model.lexicon, lm.ngram, recipe.search)

    def write_observations(
        self,
        placed: Sequence[PlacedRecording],
        words: Mapping[str, tuple[str, ...]],
        folder: Path,
        workers: Workers,
        kind: str = "USER",
    ) -> Iterator[tuple[float, Utterance]]:
        """For each recording, the time of its first frame, and its observations as a file in `folder`."""
        frontend = self.model.frontend
        for number, features in enumerate(read_all(frontend, placed, workers, "Making features")):
            key, path = placed[number].recording.id, folder / f"{number}.htk"
            write_parameters(path, self.model.scorer.observe(features), frontend.rate, kind)
            yield float(features.times[0]), Utterance(key, words.get(key, ()), path, len(features))


class GrowingSentence:
    """Searches with a running mean while a sentence grows, and once more with the true mean at its end.

    The final words are thus those that batch decoding finds in the same frames.
    """

    def __init__(self, recogniser: Recogniser, lm: LanguageModel) -> None:
        self._recogniser, self._lm, self._scorer = recogniser, lm, recogniser.model.scorer
        self._last_mean: Floats | None = None
        self.reset()

    def reset(self) -> None:
        """Be ready for another sentence."""
        self._search, self._searched = self._start(), 0

    def follow(self, features: Features) -> tuple[str, ...]:
        """The words so far, given all features so far."""
        first, ahead = self._scorer.context(self._searched)
        ready = len(features) - ahead
        if ready > self._searched:
            observations = self._scorer.observe(features[first:], self._running_mean(features.coefficients))
            self._search.push(observations[self._searched - first : ready - first])
            self._searched = ready
        return tuple(self._search.partial())

    @property
    def completeness(self) -> float:
        """That of the sentence, as far as `follow` has searched it."""
        return self._search.completeness()

    def attempt(self, features: Features, mean: Floats) -> Hypothesis:
        """The sentence as if it ended here. If no path does, the search is not widened: more is to come."""
        observations = self._scorer.observe(features, mean)
        search = self._start()
        search.push(observations)
        return self._recogniser.verify(search.finish(1), self._lm, features, observations, mean)

    def finish(self, features: Features, alternatives: int, mean: Floats | None = None) -> Hypothesis:
        """Recognise the whole sentence. `mean` stands in for that of its statics."""
        self._last_mean = features.coefficients.mean(axis=0) if mean is None else mean
        self.reset()
        return self._recogniser.recognise(features, {self._lm: alternatives}, mean)[0]

    def _start(self) -> Search:
        return self._recogniser.decoder(self._lm).start(self._scorer.emissions, self._lm.weights)

    def _running_mean(self, statics: Floats) -> Floats:
        mean = statics.mean(axis=0)
        if self._last_mean is not None:
            prior = _PRIOR_SECONDS * self._recogniser.model.frontend.rate
            mean += (self._last_mean - mean) * prior / (prior + len(statics))
        return np.asarray(mean, np.float32)


def _recognise(
    shared: tuple[Recogniser, Mapping[LanguageModel, int], bool, bool], features: Features
) -> Sequence[Hypothesis]:
    recogniser, wanted, verdicts, confidences = shared
    if not verdicts:
        return recogniser.best_words(features, wanted)
    return recogniser.recognise(features, wanted, confidences=confidences)
