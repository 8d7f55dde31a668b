"""What a job searches, and with what: features and its engine, or a network's scores and the decoder."""

from collections.abc import Sequence

from silentspeech.engines.interface import Engine, Recogniser
from silentspeech.engines.recogniser import BuiltinRecogniser
from silentspeech.experiment.extraction import Take
from silentspeech.experiment.job import Job
from silentspeech.experiment.model import Model
from silentspeech.hmm.utterance import Utterance
from silentspeech.search.decoder import Decoder


def searched_utterances(job: Job, model: Model, takes: Sequence[Take]) -> list[Utterance]:
    """The files that `recogniser_for` decodes."""
    if not model.network:
        return job.features.utterances(model.frontend, takes, job.script.words)
    from silentspeech.experiment.network import scored_utterances

    return scored_utterances(model, takes, job.script.words, job.features)


def recogniser_for(job: Job, engine: Engine, model: Model, lm: str) -> Recogniser:
    """For one of the model's language models."""
    parts = model.acoustic, model.lexicon, model.language_models[lm], job.recipe.search
    if model.network:
        return BuiltinRecogniser(Decoder(*parts), model.scorer(), job.workers)
    return engine.recogniser(*parts)
