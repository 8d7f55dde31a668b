"""The stages from a speaker's takes to a learnt voice."""

import logging
from collections.abc import Sequence
from pathlib import Path

from silentspeech.errors import InputError
from silentspeech.features.frontend import Frontend
from silentspeech.features.placed import PlacedRecording, place_all
from silentspeech.hmm.model import PAUSES
from silentspeech.language.lexicon import phones_of
from silentspeech.language.phones import identify
from silentspeech.model.transcripts import Transcripts
from silentspeech.neural.layers import one_thread
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.each import for_each
from silentspeech.runtime.workers import Workers
from silentspeech.runtime.workspace import scratch_folder
from silentspeech.synthesis.articulation import Articulation
from silentspeech.synthesis.learnt import LearntVoice
from silentspeech.synthesis.screening import in_step, strangers
from silentspeech.synthesis.segmentation import SegmentedTake, align_takes, segmented
from silentspeech.synthesis.spelling import VoiceLexicon
from silentspeech.synthesis.takes import Takes
from silentspeech.synthesis.training import VoiceExample, train_acoustic, train_articulation
from silentspeech.wording import some

_log = logging.getLogger(__name__)

_SCREENING, _ARTICULATION, _ACOUSTIC = 500, 2000, 2500
"""Updates for `_FULL_MINUTES` of speech or more. Less gets fewer, as its square root."""
_FULL_MINUTES = 20


def learn(
    takes: Takes, transcripts: Transcripts, frontend: Frontend, effort: float, cache: Cache, workers: Workers
) -> LearntVoice:
    """Train on `takes`, from which those that prove faulty are taken out. `effort` scales the updates."""
    takes.require_enough()
    segments, phones = _segment(takes, transcripts, cache.root, workers)
    takes.leave_out(strangers(segments))
    takes.require_enough()
    examples = _examples([take for take in segments if take.recording.id in takes.usable], frontend, workers)

    share = effort * min(1, takes.minutes / _FULL_MINUTES) ** 0.5
    screening, articulating, sounding = (
        max(1, round(share * n)) for n in (_SCREENING, _ARTICULATION, _ACOUSTIC)
    )
    stage, inputs = (
        cache.stage("networks", __name__),
        [(e.take.acoustics, e.take.sequence, e.take.boundaries, e.articulation) for e in examples],
    )
    key = stage.entry([inputs, share]).path
    with one_thread():
        rough = train_articulation(
            examples, len(phones), screening, key.with_suffix(".1"), "Comparing sound and articulation"
        )
        examples, faults = in_step(examples, rough)
        takes.leave_out(faults)
        takes.require_enough()
        articulation = train_articulation(
            examples, len(phones), articulating, key.with_suffix(".2"), "Learning the timing"
        )
        acoustic = train_acoustic(examples, articulation, sounding, key.with_suffix(".3"))

    notation = identify(phones_of(transcripts.lexicon))
    language = transcripts.recipe.language or (notation.language if notation else "en")
    lexicon = VoiceLexicon(phones, transcripts.lexicon, language)
    if unheard := lexicon.unheard():
        _log.warning(
            "No recording has the phones %s, so the voice says their nearest. Record sentences with them.",
            " ".join(unheard),
        )
    return LearntVoice(lexicon, acoustic, articulation)


def _segment(
    takes: Takes, transcripts: Transcripts, scratch: Path, workers: Workers
) -> tuple[list[SegmentedTake], tuple[str, ...]]:
    """The takes that fit their texts, and the pause and the phones that they hold."""
    with scratch_folder(scratch) as folder:
        found = align_takes(
            list(takes.usable.values()), transcripts.words, transcripts.lexicon, folder, workers
        )
    aligned = {key: alignment for key, alignment in zip(takes.usable, found, strict=True) if alignment}
    cause = "its sound does not fit its text. Check that the text is what was said."
    takes.leave_out({key: cause for key in takes.usable if key not in aligned})
    takes.require_enough()
    said = {phone.label for alignment in aligned.values() for phone in alignment.phones}
    phones = (PAUSES[0], *sorted(said - {*PAUSES}))
    return [segmented(takes.usable[key], alignment, phones) for key, alignment in aligned.items()], phones


def _examples(takes: Sequence[SegmentedTake], frontend: Frontend, workers: Workers) -> list[VoiceExample]:
    """A take whose articulation the model cannot read still teaches how the speaker sounds."""
    rows = [take.recording for take in takes if {*frontend.streams} <= {*take.recording.streams}]
    read = for_each(_read, frontend, place_all(frontend, rows, workers), workers, "Reading the articulation")
    found = dict(zip((row.id for row in rows), read, strict=True))
    if unread := [take.recording.id for take in takes if not found.get(take.recording.id)]:
        _log.warning(
            "The model cannot read the articulation of %s, so only the sound is learnt from. "
            "'ssi decode' gives the cause.",
            some(unread),
        )
    own = (found.get(take.recording.id) for take in takes)
    return [VoiceExample(take, one and one.centred(*take.span)) for take, one in zip(takes, own, strict=True)]


def _read(frontend: Frontend, placed: PlacedRecording) -> Articulation | None:
    try:
        return Articulation.of(placed.read(frontend))
    except InputError:
        return None
