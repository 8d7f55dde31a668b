"""`ssi voice`."""

import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording, group_by
from silentspeech.corpus.speakers import speaker_folders
from silentspeech.corpus.table import read_corpus
from silentspeech.errors import InputError, UsageError, raise_all
from silentspeech.features.frontend import Frontend
from silentspeech.files import StrPath
from silentspeech.language.text import sentence_key
from silentspeech.model.recipe import load_recipe
from silentspeech.model.selection import models_for
from silentspeech.model.transcripts import Transcripts, transcribe
from silentspeech.model.vocabulary import transcripts_for
from silentspeech.neural import require_torch
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.execution import open_workers
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import OWNER_ONLY, claim
from silentspeech.synthesis.folder import DESCRIPTION, StoredVoice, VoiceRecord
from silentspeech.synthesis.phrases import recorded_phrases
from silentspeech.synthesis.takes import GOOD_MINUTES, Takes, TooLittleSound
from silentspeech.words.folder import is_enrolled
from silentspeech.words.model import WordModel

if TYPE_CHECKING:
    from silentspeech.synthesis.learnt import LearntVoice

_log = logging.getLogger(__name__)

MAX_EFFORT = 20


@dataclass(frozen=True)
class _Material:
    """What one speaker's voice is made from."""

    rows: Sequence[Recording]
    frontend: Frontend
    transcripts: Transcripts | None
    """None where no language or lexicon is known, as for enrolled words."""
    phrases: Sequence[Recording]


def learn_voice(
    model: StrPath,
    corpus: StrPath,
    voice: StrPath,
    *,
    phrases: StrPath | None = None,
    effort: float = 1.0,
    changes: Mapping[str, Any] | None = None,
    jobs: int | None = None,
) -> dict[str, VoiceRecord]:
    """Learn each speaker's voice from the rows with sound that are not test rows. A stopped job resumes.

    Args:
        model: A trained model, which gives pronunciations and reads the articulation; or enrolled phrases,
            which then play their own recordings.
        voice: The folder to write to, with a subfolder for each speaker if there are several.
        phrases: A table of further recordings, each of which is played when its text is said.
        effort: Scales the length of the training.
        changes: Settings that differ from the model's, such as `language` or `lexicon`.

    Raises:
        InputError: There is too little usable sound, and no phrase. It says how much more is needed.
    """
    if not 0 < effort <= MAX_EFFORT:
        raise UsageError(f"The effort is {effort}. Give more than 0 and at most {MAX_EFFORT}.")
    recordings, records = read_corpus(corpus), {}
    further = [row for row in read_corpus(phrases) if row.split != "test"] if phrases else []
    folders = speaker_folders(group_by(recordings, "speaker"))
    with open_workers(jobs) as workers, claim(voice, "voice", OWNER_ONLY) as workspace:
        workspace.require_free(f"{folder}{DESCRIPTION}" for folder in folders.values())
        cache = Cache(workspace.work)
        with workspace.outputs(last=DESCRIPTION) as draft:
            for speaker, material in _materials(model, recordings, changes or {}):
                own = [
                    row
                    for row in further
                    if row.speaker == speaker or DEFAULT_SPEAKER in (row.speaker, speaker)
                ]
                takes = Takes(material.rows, cache, workers)
                sounds = recorded_phrases([*material.phrases, *own], known=takes.left_out)
                learnt = _learn(takes, material, bool(sounds), effort, cache, workers)
                if not learnt and any((workspace.root / folders[speaker]).glob("*.safetensors")):
                    raise InputError(
                        f"{voice} holds a learnt voice, which recorded phrases alone would replace. "
                        "Choose another folder, or give them as --phrases beside that voice's corpus."
                    )
                amount = (len(takes.usable), round(takes.minutes, 2)) if learnt else (0, 0.0)
                records[speaker] = VoiceRecord(*amount, tuple(sounds), takes.left_out)
                StoredVoice(speaker, learnt, sounds).save(draft / folders[speaker], records[speaker])
        shutil.rmtree(workspace.work)
    return records


def _materials(
    model: StrPath, recordings: Sequence[Recording], changes: Mapping[str, Any]
) -> Iterator[tuple[str, _Material]]:
    def allowed(rows: Sequence[Recording]) -> list[Recording]:
        return [
            row for row in rows if row.split != "test" and row.mode != "whispered" and sentence_key(row.text)
        ]

    if not is_enrolled(model):
        for own, rows in models_for(model, recordings, None, changes, adapting=True):
            yield (
                rows[0].speaker,
                _Material(allowed(rows), own.frontend, transcripts_for(own, allowed(rows)), []),
            )
        return
    recipe = load_recipe("standard", changes)
    for speaker, rows in group_by(recordings, "speaker").items():
        words, rows = WordModel.load(model, speaker), allowed(rows)
        enrolled = set(map(sentence_key, words.words))
        transcripts = transcribe(rows, recipe) if recipe.language or recipe.lexicon else None
        phrases = [row for row in rows if sentence_key(row.text) in enrolled]
        yield speaker, _Material(rows, words.frontend, transcripts, phrases)


def _learn(
    takes: Takes, material: _Material, has_phrases: bool, effort: float, cache: Cache, workers: Workers
) -> "LearntVoice | None":
    """None where the voice can only play its phrases."""
    transcripts = material.transcripts
    try:
        takes.require_enough()
        if transcripts is None:
            _log.warning("Only the enrolled phrases are kept. To learn to say any text, pass --language.")
            return None
        raise_all(transcripts.missing_words(take.recording for take in takes.usable.values()))
        require_torch("Learning a voice")
        from silentspeech.synthesis.learning import learn

        learnt = learn(takes, transcripts, material.frontend, effort, cache, workers)
    except TooLittleSound as error:
        if not has_phrases:
            raise
        _log.warning("Only the recorded phrases are kept; espeak-ng says all else. %s", error)
        return None
    if takes.minutes < GOOD_MINUTES:
        _log.info("The voice would be clearer with %s.", takes.more_for(GOOD_MINUTES))
    return learnt
