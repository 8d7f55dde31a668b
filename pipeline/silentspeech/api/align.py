"""Finding where the words and phones of known sentences lie."""

import logging
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from silentspeech.corpus.layouts.folders import VIDEO_SUFFIXES
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.spans import WHOLE, span_of
from silentspeech.corpus.table import read_corpus
from silentspeech.engines.builtin import BuiltinEngine
from silentspeech.engines.interface import TrainingSet
from silentspeech.errors import InputError, raise_all
from silentspeech.features.placed import PlacedRecording, place_all
from silentspeech.files import StrPath, safe_name
from silentspeech.formats.alignments import read_tiers, with_tiers, write_alignment
from silentspeech.formats.table import write_table
from silentspeech.hmm.utterance import Utterance
from silentspeech.language.lexicon import phones_of
from silentspeech.model.aligner import Aligned, Tiers, align_all
from silentspeech.model.model import Model
from silentspeech.model.selection import models_for
from silentspeech.model.transcripts import Transcripts
from silentspeech.model.vocabulary import transcripts_for
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import claim
from silentspeech.training.sound import FEWEST, align_sound, sound_utterances
from silentspeech.wording import some

_log = logging.getLogger(__name__)

POOR_FIT = 0.5


def align(
    model: StrPath,
    corpus: StrPath,
    out: StrPath,
    *,
    split: str | None = None,
    from_sound: bool = False,
    changes: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
) -> dict[str, Tiers]:
    """Align each recording that has a text. See `decode` for the arguments.

    `out` gets `ID.TextGrid`, `ID.eaf` and `ID.csv` for each, and `words.tsv`, `phones.tsv` and `fit.tsv`.
    Times are those of the recording's file. The tiers of a TextGrid or ELAN document beside it are kept.
    With `from_sound`, the rows that have sound are aligned by that, with a model that is trained on them now.
    """
    recordings = read_corpus(corpus)
    aligned: dict[str, Aligned] = {}
    failed = []
    with open_workers(jobs, cluster) as workers, claim(out, "align") as workspace:
        workspace.require_free([])
        for own, rows in models_for(model, recordings, split, changes):
            transcripts = transcripts_for(own, rows)
            raise_all(transcripts.missing_words(rows))
            failed += [row.id for row in rows]
            rows = [row for row in rows if transcripts.words[row.id]]
            lexicon = {word: transcripts.lexicon[word] for row in rows for word in transcripts.words[row.id]}
            placed = place_all(own.frontend, rows, workers, own.scorer.crop_size)
            aligned |= align_all(own, placed, transcripts.words, lexicon, workers)
            if from_sound:
                with workspace.draft() as folder:
                    aligned |= _by_sound(own, placed, transcripts, aligned, folder, workers)
        found = {
            row.id: _on_files_clock(aligned[row.id].tiers, row) for row in recordings if row.id in aligned
        }
        if not found:
            raise InputError(
                f"Nothing in {corpus} could be aligned. Check that each row's 'text' is filled in."
            )
        with workspace.outputs() as draft:
            annotations = lru_cache(4)(read_tiers)  # the parts of a long recording share one
            for row in recordings:
                if tiers := found.get(row.id):
                    _write(draft, workspace.root, row, tiers, annotations)
            for tier in ("word", "phone"):
                cells = [(key, label, a, b) for key in found for a, b, label in found[key][f"{tier}s"]]
                write_table(draft / f"{tier}s.tsv", ("id", tier, "start", "end"), cells)
            fits = [(key, round(one.fit, 2)) for key, one in aligned.items()]
            write_table(draft / "fit.tsv", ("id", "fit"), fits)
    if poor := [key for key, fit in fits if fit < POOR_FIT]:
        _log.warning("The text fits poorly, so check it before you use the times: %s", some(poor, 20))
    if failed := [key for key in failed if key not in found]:
        _log.warning("Not aligned, having no text or being too short for it: %s", some(failed, 20))
    return found


def _by_sound(
    model: Model,
    placed: Sequence[PlacedRecording],
    transcripts: Transcripts,
    aligned: Mapping[str, Aligned],
    folder: Path,
    workers: Workers,
) -> dict[str, Aligned]:
    """Those of `placed` that have sound, as `aligned` has them but for their times."""
    placed, words = [one for one in placed if one.recording.id in aligned], transcripts.words
    ids = [one.recording.id for one in placed]
    said = [Utterance(key, words[key], folder, aligned[key].frames) for key in ids]
    sounds = sound_utterances(model.frontend, placed, said, folder, workers)
    lexicon = {word: transcripts.lexicon[word] for one in sounds for word in one.words}
    taught = align_sound(
        BuiltinEngine(workers), TrainingSet(sounds, lexicon), sorted(phones_of(lexicon)), None
    )
    if taught is None:
        raise InputError(
            f"Aligning from sound needs it in {FEWEST} recordings of a speaker, with their right texts, and "
            f"{len(sounds)} have it. Add rows, or align without the sound."
        )
    if len(taught.alignments) < len(ids):
        _log.info("Aligned by their frames, for lack of sound: %d.", len(ids) - len(taught.alignments))
    return {
        one.id: aligned[one.id].along(path, model.frontend.rate) for one, path in taught.alignments.items()
    }


def _on_files_clock(tiers: Tiers, row: Recording) -> Tiers:
    origin = (span_of(row) or WHOLE).start
    return {
        name: [(round(origin + a, 6), round(origin + b, 6), label) for a, b, label in own]
        for name, own in tiers.items()
    }


def _write(
    draft: Path, folder: Path, row: Recording, tiers: Tiers, annotations: Callable[[Path], Tiers]
) -> None:
    files = [*row.streams.values(), *filter(None, [row.audio, row.features])]
    beside = (path.with_suffix(suffix) for path in files for suffix in (".TextGrid", ".textgrid", ".eaf"))
    own = next((path for path in beside if path.is_file() and path.parent != folder.resolve()), None)
    start, end = span_of(row) or WHOLE
    theirs = {
        name: [one for one in tier if (one[1] > start or one[0] == start) and one[0] < end]
        for name, tier in (annotations(own) if own else {}).items()
    }
    utterance = {"utterance": [(tiers["words"][0][0], tiers["words"][-1][1], row.text)]}
    media = {path: folder for path in files if path.suffix.lower() in VIDEO_SUFFIXES or path == row.audio}
    write_alignment(
        draft, safe_name(row.id), tiers, tiers["phones"][-1][1], with_tiers(utterance, theirs), media
    )
