"""Training under one condition, such as a mode or session, and testing under the others."""

import logging
from collections.abc import Sequence

from silentspeech.corpus.recording import Recording, group_by
from silentspeech.evaluation.results import Transfer
from silentspeech.evaluation.statistics import Score
from silentspeech.features.sessions import draw
from silentspeech.language.lexicon import phones_of
from silentspeech.model.model import Model
from silentspeech.model.recogniser import Recogniser
from silentspeech.training.adaptation import adapt_model
from silentspeech.training.job import Job, part
from silentspeech.training.speaker import train_speaker
from silentspeech.training.splits import assign_splits
from silentspeech.training.testing import decode_tests, word_score

_log = logging.getLogger(__name__)


def transfers(job: Job, speaker: str, column: str) -> list[Transfer]:
    """The bigram's accuracy for each pair of values of `column`, before and after adaptation."""
    recordings, recipe = job.speakers[speaker], job.recipe
    conditions = dict(sorted(group_by([row for row in recordings if row.value(column)], column).items()))
    if len(conditions) < 2:
        _log.warning("%s has fewer than two values in '%s', so there is nothing to cross.", speaker, column)
        return []
    cells = []
    for source, own in conditions.items():
        if not part(own, "train"):
            continue
        _log.info("Training on %s %s alone", column, source)
        rows = [row for row in own if row.split != "test"] + part(recordings, "test")
        rows = assign_splits(rows, job.transcripts.keys, recipe)
        recogniser, _ = train_speaker(job, speaker, rows, only_bigram=True)
        model = recogniser.model
        for target, theirs in conditions.items():
            if not (tests := [row for row in part(theirs, "test") if job.transcripts.words[row.id]]):
                continue
            usable = [row for row in theirs if row.split != "test" and _can_say(model, job, row)]
            few = draw(usable, recipe.adaptation_sentences, recipe.seed) if target != source else []
            after, used = None, 0
            if few:
                adapted, used = adapt_model(model, few, job.transcripts, job.features)
                after = _score(job, Recogniser(adapted), tests)
            cells.append(Transfer(source, target, _score(job, recogniser, tests), after, used))
    return cells


def _can_say(model: Model, job: Job, row: Recording) -> bool:
    lexicon, words = job.transcripts.lexicon, job.transcripts.words[row.id]
    known = {word: lexicon[word] for word in words if word in lexicon}
    return len(known) == len({*words}) and phones_of(known) <= {*model.acoustic.phones}


def _score(job: Job, recogniser: Recogniser, tests: Sequence[Recording]) -> Score:
    [decoded] = decode_tests(job, recogniser, tests).values()
    return word_score(job, tests, decoded)
