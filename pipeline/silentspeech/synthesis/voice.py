"""The voice that says a recognised sentence. It is made on this machine."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from silentspeech.corpus.recording import DEFAULT_SPEAKER
from silentspeech.errors import InputError
from silentspeech.features.streams import Features
from silentspeech.files import StrPath
from silentspeech.hmm.utterance import Segment
from silentspeech.language import espeak
from silentspeech.language.text import sentence_key
from silentspeech.synthesis.folder import StoredVoice
from silentspeech.synthesis.spelling import Unpronounceable
from silentspeech.synthesis.wav import encode_wav

_log = logging.getLogger(__name__)

MAX_CHARACTERS = 20_000
"""Of one text: some twenty minutes of speech."""


class Voice:
    """espeak-ng in `language`, or the voice at `piper_file`.

    That is a folder of `learn_voice`, or a Piper voice (NAME.onnx, beside NAME.onnx.json). `speaker` chooses
    in a folder of several speakers' voices. A learnt voice speaks the language that it was made in.
    """

    def __init__(
        self, language: str = "en", piper_file: StrPath | None = None, *, speaker: str | None = None
    ) -> None:
        self._language, self._piper, self._own = language, None, StoredVoice("", None, {})
        if piper_file is not None and Path(piper_file).suffix != ".onnx" and not Path(piper_file).is_file():
            self._own, piper_file = StoredVoice.load(piper_file, speaker), None
            owner = self._own.speaker
            if speaker and speaker != owner and DEFAULT_SPEAKER not in (speaker, owner):
                _log.warning("The voice of %s is used for %s; make their own.", owner, speaker)
        if self._own.learnt:
            self._own.learnt.prepare()
            return
        if piper_file is None:
            espeak.speak("", language)  # refuses an unknown language now, not at the first sentence
            return
        try:
            from piper import PiperVoice
        except ImportError as error:
            raise InputError(
                'A Piper voice needs piper-tts. In the project folder: pip install ".[voice]"'
            ) from error
        try:
            self._piper = PiperVoice.load(piper_file)
        except Exception as error:  # onnxruntime's errors have no narrower base in common
            raise InputError(
                f"{piper_file} is not a usable Piper voice ({error}). "
                "Name the .onnx file, and keep its .onnx.json beside it."
            ) from error

    @property
    def follows_articulation(self) -> bool:
        """Whether `say` makes use of `segments` and `features`."""
        return self._own.learnt is not None

    def say(
        self,
        text: str,
        segments: Sequence[Segment] = (),
        features: Features | None = None,
        *,
        on_clock: bool = False,
    ) -> bytes:
        """`text` as the content of a 16-bit mono WAV file.

        Given the `segments` and `features` in which the text was recognised, as a live result has them, a
        learnt voice keeps the speaker's timing. `on_clock` then starts the sound at the recording's time 0,
        and not at the first word. Without them, a phrase that the voice holds plays its own recording.
        """
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"The text to speak is longer than {MAX_CHARACTERS} characters. Shorten it.")
        if not segments and (take := self._own.phrases.get(sentence_key(text))):
            return take
        if learnt := self._own.learnt:
            try:
                if segments and features and text.split() == " ".join(s.label for s in segments).split():
                    return encode_wav(learnt.follow(segments, features, on_clock=on_clock))
                return encode_wav(learnt.read(text))
            except Unpronounceable as error:  # whoever has no other voice must not be left mute
                _log.warning("%s espeak-ng says the sentence instead.", error)
        # A transcript writes an elided word apart ("l' eau"); read so, it would be spelt out.
        text = text.replace("' ", "'") if self._language.lower().startswith(("fr", "it")) else text
        if self._piper is None:
            return encode_wav(*espeak.speak(text, self._language))
        chunks = [chunk.audio_int16_array for chunk in self._piper.synthesize(text)]
        return encode_wav(np.concatenate([np.zeros(0, np.int16), *chunks]), self._piper.config.sample_rate)
