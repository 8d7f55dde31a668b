"""What a job searches, and with what: features and its engine, or a network's scores and the decoder."""

from collections.abc import Sequence
from functools import cached_property

from silentspeech.engines.interface import Engine, Recogniser
from silentspeech.engines.recogniser import BuiltinRecogniser
from silentspeech.hmm.utterance import Utterance
from silentspeech.model.model import Model
from silentspeech.runtime.cache import digest
from silentspeech.search.decoder import Decoder
from silentspeech.training.feature_store import Take
from silentspeech.training.job import Job


def searched_utterances(job: Job, model: Model, takes: Sequence[Take]) -> list[Utterance]:
    """The files that a `Searcher` decodes."""
    if not model.network:
        return job.features.utterances(model.frontend, takes, job.transcripts.words)
    from silentspeech.training.network import scored_utterances

    return scored_utterances(model, takes, job.transcripts.words, job.features)


class Searcher:
    """A model under one of its language models. Tuning and testing share it, as it is slow to prepare."""

    def __init__(self, job: Job, engine: Engine, model: Model, lm: str) -> None:
        self._workers, self._engine, self._model, self.lm = job.workers, engine, model, lm
        self._parts = model.acoustic, model.lexicon, model.language_models[lm], job.recipe.search
        self.key = digest(job.recipe.engine, self._parts)
        """Of all that decides a search, beside its frames and weights."""

    @cached_property
    def recogniser(self) -> Recogniser:
        """Made only if some work is not found done."""
        if self._model.network:
            return BuiltinRecogniser(Decoder(*self._parts), self._model.scorer(), self._workers)
        return self._engine.recogniser(*self._parts)
