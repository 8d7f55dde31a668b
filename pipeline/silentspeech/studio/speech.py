"""The voice in which a speaker is heard, and making their own."""

import functools
from collections import deque
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from silentspeech.api.voice import learn_voice
from silentspeech.corpus.recording import Recording
from silentspeech.live.recogniser import Result
from silentspeech.studio import models
from silentspeech.studio.assessment import FIRST_SENTENCES
from silentspeech.studio.enrolment import phrase_model, phrase_takes
from silentspeech.studio.job import Work
from silentspeech.studio.layout import PHRASES, VOICE, VOICES
from silentspeech.studio.messages import Message, Refusal, message
from silentspeech.studio.speaker import MATERIAL, Speaker
from silentspeech.studio.training import training, unpronounceable, with_readable
from silentspeech.synthesis.folder import DESCRIPTION, VoiceRecord
from silentspeech.synthesis.takes import GOOD_MINUTES, LEAST_MINUTES, TooLittleSound
from silentspeech.synthesis.voice import Voice

ESPEAK = "espeak-ng"
"""As `Profile.voice`, it is used even where there is a voice of the speaker's own."""

_LETTERS_A_MINUTE = 720
_SAMPLES = 2

_mouthed: deque[tuple[Speaker, str, Result]] = deque(maxlen=8)


def remember(speaker: Speaker, key: str, result: Result) -> None:
    """Keep a sentence's timing and articulation for `say`, which another request calls."""
    _mouthed.append((speaker, key, replace(result, frames=())))


def say(speaker: Speaker, text: str, key: str = "", *, own: bool = False) -> bytes:
    """`text` as the content of a WAV file, timed like the sentence `key` if that is what was mouthed."""
    found = [result for whose, its, result in list(_mouthed) if (whose, its) == (speaker, key)]
    timing = (found[0].segments, found[0].features) if found and found[0].text == text else ((), None)
    return voice_of(speaker, own=own).say(text, *timing)


def voice_of(speaker: Speaker, *, own: bool = False) -> Voice:
    """The chosen voice, or with `own` the speaker's own. It is loaded once."""
    folder, profile = speaker.folder, speaker.profile
    if (own or not profile.voice) and (made := _made(speaker)):
        return _load(profile.language, speaker.home / VOICE, made)
    piper = profile.voice not in ("", ESPEAK)
    return _load(profile.language, folder.inside(folder.root / VOICES / profile.voice) if piper else None, 0)


def voice_state(speaker: Speaker) -> dict[str, Any]:
    """For the page. The minutes of speech are estimated from the texts."""
    sentences, phrases = _aloud(speaker.sentences()), _aloud(phrase_takes(speaker))
    minutes = sum(sum(map(str.isalnum, row.text)) for row in sentences + phrases) / _LETTERS_A_MINUTE
    return {
        "made": _made(speaker),
        "takes": len(sentences) + len(phrases),
        "minutes": round(minutes, 1),
        "least": LEAST_MINUTES,
        "good": GOOD_MINUTES,
        "samples": list(dict.fromkeys(row.text for row in sentences[:_SAMPLES] + phrases[:_SAMPLES])),
    }


def voice_making(speaker: Speaker) -> Work:
    """The work of "Make my voice". A voice learns through a model, so one is trained if none will do."""
    sentences, phrases = _aloud(speaker.sentences()), _aloud(phrase_takes(speaker))
    if not sentences and len({row.text for row in phrases}) < 2:
        raise Refusal("nothing-aloud")

    def learn(model: Path, table: Path, **options: Any) -> VoiceRecord:
        try:
            [record] = learn_voice(model, table, speaker.home / VOICE, **options).values()
        except TooLittleSound as error:
            raise Refusal("too-little-sound", least=LEAST_MINUTES) from error
        return record

    def work() -> Message:
        if sentences and _needs_training(speaker):
            training(speaker)()
        if sentences and (talking := models.talking(speaker)):
            rows, left_out = sentences, unpronounceable(sentences, speaker.recipe())
            played = speaker.selection("phrases-aloud", phrases) if phrases else None
            use = functools.partial(learn, talking.path, phrases=played)
        else:
            phrase_model(speaker)
            rows, left_out = phrases, {}
            use = functools.partial(
                learn, speaker.home / PHRASES, changes={"language": speaker.profile.language}
            )
        record = with_readable(speaker, "voice", rows, left_out, use)
        speaker.change({"voice": ""})
        unused = [row.text for row in rows if row.id in left_out or row.id in record.left_out]
        key = "job.voice" if record.recordings else "job.voice-of-phrases"
        return message(key, minutes=round(record.minutes, 1)) | {"left_out": unused}

    return work


def _needs_training(speaker: Speaker) -> bool:
    """A voice has only its model's phones, so it must not go by a first trial on a few sentences."""
    talking = models.talking(speaker)
    return not talking or 0 < talking.notes.sentences < min(FIRST_SENTENCES, len(speaker.sentences()))


def _aloud(rows: list[Recording]) -> list[Recording]:
    """A table from elsewhere may name no mode, and have its sound in the videos."""
    return [row for row in rows if row.mode in ("vocalized", "") and (row.audio or MATERIAL not in row.extra)]


def _made(speaker: Speaker) -> float:
    with suppress(OSError):
        return (speaker.home / VOICE / DESCRIPTION).stat().st_mtime
    return 0.0


@functools.lru_cache(maxsize=2)
def _load(language: str, path: Path | None, made: float) -> Voice:
    return Voice(language, path)
