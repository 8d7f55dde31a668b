"""Finding where the words and phones of known sentences lie."""

import logging
from collections.abc import Mapping
from typing import Any

from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, raise_all
from silentspeech.features.placed import place_all
from silentspeech.files import StrPath, safe_name
from silentspeech.formats.alignments import SUFFIXES, write_alignment
from silentspeech.formats.table import format_table
from silentspeech.hmm.utterance import Alignment
from silentspeech.model.recogniser import Recogniser
from silentspeech.model.selection import models_for
from silentspeech.model.vocabulary import transcripts_for
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workspace import claim
from silentspeech.wording import some

_log = logging.getLogger(__name__)

Tiers = dict[str, list[tuple[float, float, str]]]
"""`words` and `phones`, each as (start, end, label), in seconds from the start of the recording."""


def align(
    model: StrPath,
    corpus: StrPath,
    out: StrPath,
    *,
    split: str | None = None,
    changes: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> dict[str, Tiers]:
    """Align each recording that has a text. See `decode` for the arguments.

    `out` gets `ID.TextGrid`, `ID.eaf` and `ID.csv` for each, and `words.tsv` and `phones.tsv` for all.
    """
    recordings = read_corpus(corpus)
    found: dict[str, Tiers] = {}
    failed = []
    with open_workers(jobs, cluster) as workers, claim(out, "align") as workspace:
        for own, rows in models_for(model, recordings, split, changes):
            transcripts = transcripts_for(own, rows)
            raise_all(transcripts.missing_words(rows))
            failed += [row.id for row in rows if not transcripts.words[row.id]]
            rows = [row for row in rows if transcripts.words[row.id]]
            lexicon = {word: transcripts.lexicon[word] for row in rows for word in transcripts.words[row.id]}
            placed = place_all(own.frontend, rows, workers, own.scorer.crop_size)
            paths = Recogniser(own).align_all(placed, transcripts.words, lexicon, workers) if rows else []
            for row, (start, path) in zip(rows, paths, strict=True):
                if path is None:
                    failed.append(row.id)
                else:
                    found[row.id] = _tiers(path, start, own.frontend.rate)
        if not found:
            raise InputError(
                f"Nothing in {corpus} could be aligned. Check that each row's 'text' is filled in."
            )
        with workspace.outputs(editable=(*SUFFIXES, ".tsv")) as draft:
            for key, tiers in found.items():
                write_alignment(draft, safe_name(key), tiers, tiers["phones"][-1][1])
            for tier in ("word", "phone"):
                cells = [(key, label, a, b) for key in found for a, b, label in found[key][f"{tier}s"]]
                table = format_table(("id", tier, "start", "end"), cells)
                (draft / f"{tier}s.tsv").write_bytes(table.encode())
    if failed:
        _log.warning("Not aligned, having no text or being too short for it: %s", some(failed, 20))
    return found


def _tiers(path: Alignment, start: float, rate: float) -> Tiers:
    return {
        name: [(round(start + s.start / rate, 6), round(start + s.end / rate, 6), s.label) for s in segments]
        for name, segments in (("words", path.words), ("phones", path.phones))
    }
