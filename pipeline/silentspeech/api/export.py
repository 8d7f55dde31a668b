"""Leaving a model as the files that plain HVite decodes with."""

import logging
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import yaml

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.spans import WHOLE, span_of
from silentspeech.corpus.speakers import find_models, pick_model
from silentspeech.corpus.table import read_corpus
from silentspeech.engines.htk.decoding import is_large, search_options
from silentspeech.engines.htk.grammar import hvite_configuration, hvite_dictionary, word_network
from silentspeech.engines.htk.programs import template
from silentspeech.errors import InputError
from silentspeech.features.placed import place_all
from silentspeech.files import StrPath
from silentspeech.formats.arpa import format_arpa
from silentspeech.formats.models import encode_mmf, format_model_list
from silentspeech.formats.parameters import kind_code, kind_name, qualifiers
from silentspeech.formats.slf import format_slf
from silentspeech.formats.table import format_table
from silentspeech.hmm.exchange import to_htk
from silentspeech.language.orders import BIGRAM, LOOP
from silentspeech.model.htk_model import SETTINGS
from silentspeech.model.language_model import LanguageModel
from silentspeech.model.model import Model
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.selection import models_for
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import claim

_log = logging.getLogger(__name__)

_SCRIPT = "files.scp"


def export(
    model: StrPath,
    folder: StrPath,
    corpus: StrPath | None = None,
    *,
    split: str | None = None,
    speaker: str | None = None,
    jobs: int | None = None,
) -> list[str]:
    """Write a text MMF, its list, a dictionary, word networks and a configuration into `folder`.

    Args:
        model: The folder of `train` or `run`.
        folder: Where to write. Its `README.txt` explains each file.
        corpus: A table whose recordings are also written, as the model sees them, with their `files.scp`.
        split: Only these rows of `corpus`.
        speaker: Whose model, where `model` holds several.

    Returns:
        HVite's command line for the bigram, to run in `folder`.
    """
    path = pick_model(find_models(model), speaker, model)
    own = Model.load(path)
    if own.recipe.network.enabled:
        raise InputError(
            f"{path} scores frames with a network, which HTK cannot. Train with --recipe standard."
        )
    kind = _kind(own)
    models, model_list = to_htk(own.acoustic, kind)
    # To HTK, a word that starts with `!` is a mark such as `!NULL`.
    names = {word: f"!{word}" if word[0] == "!" else word for word in sorted(own.lexicon)}
    bigram, loop = own.language_model(BIGRAM), own.language_model(LOOP)
    commands, weights = {lm.name: _command(own, lm) for lm in (bigram, loop)}, bigram.weights
    texts = {
        "hmmlist": format_model_list(model_list),
        "dict": hvite_dictionary(own.lexicon, names, silences=not is_large(bigram.ngram)),
        "hvite.cfg": f"TARGETKIND = {kind}\n{hvite_configuration(own.acoustic)}",
        "bigram.arpa": format_arpa(bigram.ngram),
        **{f"{lm.name}.slf": format_slf(word_network(lm.ngram, names)) for lm in (bigram, loop)},
        SETTINGS: yaml.safe_dump(
            {"base": "paper", "htk_weights": [weights.lm_factor, weights.insertion_penalty]}
        ),
        "README.txt": template(
            "export.txt",
            kind=kind,
            size=models.mixtures.dimensions,
            rate=f"{own.frontend.rate:g}",
            **{lm: shlex.join(command) for lm, command in commands.items()},
        ),
    }
    with claim(folder, "export") as workspace, workspace.outputs() as draft:
        workspace.require_free([*texts, "hmmdefs"])
        (draft / "hmmdefs").write_bytes(encode_mmf(models))
        if corpus is not None:
            recordings = read_corpus(corpus)
            recordings = [row for row in recordings if row.speaker == own.speaker] or recordings
            rows = [row for _, chosen in models_for(path, recordings, split, None) for row in chosen]
            with open_workers(jobs, None) as workers:
                texts |= _write_features(own, rows, draft, kind, workers)
        for name, text in texts.items():
            (draft / name).write_bytes(text.encode())
    if corpus is None:
        _log.warning(
            "HVite also needs %s, a list of parameter files. %s",
            _SCRIPT,
            "This model takes transformed frames, which only 'ssi export --corpus TABLE' writes."
            if own.frontend.projection
            else "Write it yourself, or add --corpus TABLE.",
        )
    return commands[BIGRAM]


def _kind(model: Model) -> str:
    """With `_Z` where each recording's mean is removed, so that HTK does the same to files that keep it."""
    frontend = model.frontend
    if (
        frontend.settings.normalise
        and not frontend.projection
        and not {"E", "N"} & {*qualifiers(frontend.kind)}
    ):
        return kind_name(kind_code(f"{frontend.kind}_Z") or 0)
    return frontend.kind


def _command(model: Model, lm: LanguageModel) -> list[str]:
    options = search_options(lm.weights, model.recipe.search.beam, is_large(lm.ngram))
    files = f"-C hvite.cfg -H hmmdefs -S {_SCRIPT} -i {lm.name}.mlf -w {lm.name}.slf"
    return ["HVite", *files.split(), *options, "dict", "hmmlist"]


def _write_features(
    model: Model, recordings: Sequence[Recording], folder: Path, kind: str, workers: Workers
) -> dict[str, str]:
    """The texts that list them. A file is named after its id, where that is safe in HTK's hands."""
    (folder / "features").mkdir()
    rows, taken = [], set()
    placed = place_all(model.frontend, recordings, workers)
    files = list(Recogniser(model).write_observations(placed, {}, folder, workers, kind))
    for number, (row, (start, written)) in enumerate(zip(recordings, files, strict=True), 1):
        plain = re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", row.id, re.A) and row.id.lower() not in taken
        taken.add(row.id.lower())
        name = f"features/{row.id if plain else f'_{number}'}.htk"
        written.features.replace(folder / name)
        rows.append((row.id, row.text, name, f"{(span_of(row) or WHOLE).start + start:.6f}"))
    script = "".join(f"{name}\n" for _, _, name, _ in rows)
    return {
        _SCRIPT: script,
        "recordings.tsv": format_table(("id", "text", "features", "features_offset"), rows),
    }
