"""A speaker's models: training, adapting, and which one talks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from silentspeech.api.adapt import adapt
from silentspeech.api.run import run
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.speakers import DESCRIPTION
from silentspeech.corpus.table import write_corpus
from silentspeech.errors import InputError
from silentspeech.files import read_text, write_text
from silentspeech.language.lexicon import map_to_phone_set
from silentspeech.model.language_model import by_name
from silentspeech.model.model import Model
from silentspeech.model.recipe import Recipe
from silentspeech.model.transcripts import transcribe
from silentspeech.runtime.workspace import claim
from silentspeech.studio.folder import PROMPT_TEXT, Folder

RUNS, MODELS, ADAPTED = "runs", "models", "adapted"


class Found(NamedTuple):
    """A model folder."""

    written: float
    origin: str
    path: Path


def newest_model(folder: Folder, *, adapted: bool = True) -> Found | None:
    """Among the speaker's trained and adapted models, and one that was copied to `model/`."""
    places = {"Brought": folder.root / "model", "Trained": folder.of_speaker(MODELS)}
    if adapted:
        places["Adapted"] = folder.of_speaker(ADAPTED)
    found = [
        Found(description.stat().st_mtime, origin, path)
        for origin, path in places.items()
        for name in (DESCRIPTION, "words.json")
        for description in (*path.glob(name), *path.glob(f"*/{name}"))
    ]
    return max(found, default=None)


def report(folder: Folder) -> Path:
    """Where the report of the speaker's last training lies."""
    return folder.of_speaker(RUNS) / "report.html"


def present_session(folder: Folder, rows: Sequence[Recording]) -> list[Recording]:
    """Those of `rows` that adaptation learns from."""
    return [row for row in rows if row.session == folder.settings.session and row.split != "test"]


def selection(folder: Folder, purpose: str, rows: Sequence[Recording]) -> Path:
    """A table of `rows` alone, which further takes leave as it is."""
    table = folder.private / f"{purpose}.tsv"
    write_corpus(table, rows)
    return table


def training(folder: Folder) -> Callable[[], str]:
    """The work of the Train button, for the speaker and settings of this moment."""
    rows, own = folder.sentences(), folder.recipe()
    out, model = folder.of_speaker(RUNS), folder.of_speaker(MODELS)
    if not rows:
        raise InputError("There is no sentence to learn from yet. Record some first.")

    def work() -> str:
        recipe = own if own.lm_text else own.model_copy(update={"lm_text": _all_text(folder, rows)})
        run(selection(folder, "training", rows), out, recipe)
        with claim(model, "studio") as workspace, workspace.outputs(last=DESCRIPTION) as draft:
            _with_every_sentence(Model.load(out), rows, recipe).save(draft)
        return "Trained. Go on to Talk."

    return work


def adaptation(folder: Folder) -> Callable[[], str]:
    """The work of the Adapt button. It always starts from the trained model, so errors do not pile up."""
    rows, base = present_session(folder, folder.sentences()), newest_model(folder, adapted=False)
    target = folder.of_speaker(ADAPTED)
    if base is None or not rows:
        raise InputError("Adapting needs a trained model, and sentences from this session.")

    def work() -> str:
        adapt(base.path, selection(folder, "training", rows), target)
        return "Adapted to this session. Go on to Talk."

    return work


def _all_text(folder: Folder, rows: Sequence[Recording]) -> Path:
    """The recorded sentences, and those that the prompts were picked from."""
    source, text = folder.root / PROMPT_TEXT, folder.private / "sentences.txt"
    lines = [*(row.text for row in rows), *(read_text(source).split("\n") if source.exists() else [])]
    write_text(text, "\n".join(dict.fromkeys(lines)))
    return text


def _with_every_sentence(model: Model, rows: Sequence[Recording], recipe: Recipe) -> Model:
    """A run keeps test sentences out of the language models, but their speaker must be able to say them."""
    language = transcribe(rows, recipe).language_models(rows, [])
    phones = set(model.acoustic.phones)
    nearest = map_to_phone_set(language.lexicon, phones, recipe.language)
    spelt = {word: [v for v in variants if set(v) <= phones] for word, variants in nearest.items()}
    lexicon = {word: variants for word, variants in spelt.items() if variants}
    models = by_name(
        replace(one, weights=model.language_model(one.name).weights) for one in language.models.values()
    )
    return replace(model, lexicon=lexicon, language_models=models, held_out={}, sentences=language.sentences)
