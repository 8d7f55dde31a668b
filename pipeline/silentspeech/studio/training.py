"""The work of the Train and Adapt buttons."""

import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from silentspeech.api.adapt import adapt
from silentspeech.api.run import run
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.speakers import find_models
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError
from silentspeech.evaluation.results import SpeakerResult
from silentspeech.files import write_text
from silentspeech.language.lexicon import map_to_phone_set
from silentspeech.model.language_model import by_name
from silentspeech.model.model import Model
from silentspeech.model.recipe import Recipe
from silentspeech.model.transcripts import transcribe
from silentspeech.studio import assessment, models, prompts
from silentspeech.studio.job import Work
from silentspeech.studio.layout import RUNS
from silentspeech.studio.messages import Message, Refusal, message
from silentspeech.studio.models import ModelNotes
from silentspeech.studio.settings import distinct
from silentspeech.studio.speaker import Speaker
from silentspeech.training.adaptation_check import AdaptationCheck

Outcome = TypeVar("Outcome")


def report(speaker: Speaker) -> Path:
    """Where the report of the speaker's last training lies."""
    return speaker.place(RUNS) / "report.html"


def present_session(speaker: Speaker) -> list[Recording]:
    """The sentences that adaptation learns from."""
    session = speaker.profile.session
    return [row for row in speaker.sentences() if row.session == session and row.split != "test"]


def training(speaker: Speaker) -> Work:
    """Train on the speaker's sentences and settings of this moment."""
    sentences, own, out = speaker.sentences(), speaker.recipe(), speaker.place(RUNS)
    if not sentences:
        raise Refusal("no-sentences")
    if not any(row.split == "test" for row in sentences):  # the run then draws some, to tell how well it does
        sentences = [replace(row, split="") for row in sentences]

    def work() -> Message:
        left_out = unpronounceable(sentences, own)
        usable = [row for row in sentences if row.id not in left_out]
        recipe = own if own.lm_text else own.model_copy(update={"lm_text": _all_text(speaker, usable)})
        results = with_readable(
            speaker, "training", sentences, left_out, lambda table: run(table, out, recipe)
        )
        [(name, result)] = results.speakers.items()
        for former, path in find_models(out).items():
            if former != name:  # the speaker has been renamed since
                shutil.rmtree(path.parent)
        model = _with_every_sentence(Model.load(out), usable, recipe)
        left_out |= dict.fromkeys(result.training.skipped, "misfit")
        with models.draft(speaker) as made:
            model.save(made)
            models.install(speaker, made, _notes(speaker, model, result, sentences, left_out))
        return message("job.trained")

    return work


def adaptation(speaker: Speaker) -> Work:
    """Adapt to the present session. It always starts from the trained model, so errors do not pile up."""
    rows, base = present_session(speaker), models.talking(speaker, adapted=False)
    if base is None or not rows:
        raise Refusal("nothing-to-adapt")

    def work() -> Message:
        left_out = unpronounceable(rows, speaker.recipe())
        checks: list[AdaptationCheck] = []
        with models.draft(speaker) as made:
            use = partial(adapt, base.path, new_model=made, on_check=checks.append)
            with_readable(speaker, "adaptation", rows, left_out, use)
            check = checks[-1]
            left_out |= dict.fromkeys(check.left_out, "misfit")
            if check.used:
                changed = {
                    "origin": "adapted",
                    "made": time.time(),
                    "left_out": base.notes.left_out | left_out,
                }
                models.install(speaker, made, base.notes.model_copy(update=changed))
        unused = {"left_out": [row.text for row in rows if row.id in left_out]}
        if check.before is None or check.after is None:
            return message("job.adapted-unchecked" if check.used else "job.too-few-to-adapt") | unused
        figures = {"before": round(max(0, check.before)), "after": round(max(0, check.after))}
        return message("job.adapted" if check.used else "job.not-adapted", **figures) | unused

    return work


def with_readable(
    speaker: Speaker,
    purpose: str,
    rows: Sequence[Recording],
    left_out: dict[str, str],
    use: Callable[[Path], Outcome],
) -> Outcome:
    """`use` a table of the rows that are not `left_out`, to which those that it refuses are added.

    A command stops at a damaged recording, for its user to mend the table. Here that would end all training.
    """
    while usable := [row for row in rows if row.id not in left_out]:
        table = speaker.selection(purpose, usable)
        try:
            return use(table)
        except InputError as error:
            lines = str(error).split("\n")
            refused = [
                row.id for row in read_corpus(table) if any(one.startswith(row.place) for one in lines)
            ]
            if len(refused) in (0, len(usable)):  # the fault is not that of some takes
                raise
            left_out |= dict.fromkeys(refused, "damaged")
    raise Refusal("no-usable-take")


def unpronounceable(rows: Sequence[Recording], recipe: Recipe) -> dict[str, str]:
    """The start of a `left_out`: the rows whose text has no word, or one without a pronunciation."""
    transcripts = transcribe(rows, recipe.model_copy(update={"lm_text": None}))
    spoken = {
        key for key, words in transcripts.words.items() if words and transcripts.lexicon.keys() >= {*words}
    }
    return {row.id: "unpronounceable" for row in rows if row.id not in spoken}


def _all_text(speaker: Speaker, rows: Sequence[Recording]) -> Path:
    """The recorded sentences, and those that the speaker's prompts were picked from."""
    lines = dict.fromkeys([*(row.text for row in rows), *prompts.own_text(speaker)])
    write_text(text := speaker.scratch("sentences.txt"), "\n".join(lines))
    return text


def _with_every_sentence(model: Model, rows: Sequence[Recording], recipe: Recipe) -> Model:
    """A run keeps test sentences out of the language models, but their speaker must be able to say them."""
    language = transcribe(rows, recipe).language_models(rows, [])
    phones = set(model.acoustic.phones)
    nearest = map_to_phone_set(language.lexicon, phones, recipe.language)
    spelt = {word: [v for v in variants if set(v) <= phones] for word, variants in nearest.items()}
    lexicon = {word: variants for word, variants in spelt.items() if variants}
    tuned = by_name(
        replace(one, source=language.models[name].source) for name, one in model.language_models.items()
    )
    return replace(model, lexicon=lexicon, language_models=tuned, held_out={}, sentences=language.sentences)


def _notes(
    speaker: Speaker, model: Model, result: SpeakerResult, rows: Sequence[Recording], left_out: dict[str, str]
) -> ModelNotes:
    notes = ModelNotes(origin="trained", made=time.time(), sentences=len(rows), left_out=left_out)
    if not result.sentences or (lm := model.language_model().name) not in result.language_models:
        return notes
    recorded, scored = {row.text for row in rows}, result.language_models[lm]
    # Where the text has run out, the recorded sentences follow, for the next repetition.
    texts = distinct(
        [
            *prompts.picked(speaker),
            *prompts.own_text(speaker),
            *(row.text for row in speaker.rows("sentences")),
        ]
    )
    best = assessment.most_instructive(texts, scored.phone_confusions, model.lexicon, model.recipe.language)
    best.sort(key=recorded.__contains__)
    measured = {
        "tested": len(result.sentences),
        "accuracy": max(0.0, scored.scores["word"].accuracy),
        "mistaken": assessment.mistaken_words(result, lm),
        "next_sentences": best[: assessment.wanted(len(rows))],
    }
    return notes.model_copy(update=measured)
