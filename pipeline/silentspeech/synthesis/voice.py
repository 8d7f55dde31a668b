"""The voice that says a recognised sentence. It is made on this machine."""

import io
import wave

import numpy as np

from silentspeech.errors import InputError
from silentspeech.files import StrPath
from silentspeech.language import espeak

MAX_CHARACTERS = 20_000
"""Of one text: some twenty minutes of speech."""


class Voice:
    """espeak-ng in `language`, or the Piper voice in `piper_file` (NAME.onnx, beside NAME.onnx.json)."""

    def __init__(self, language: str = "en", piper_file: StrPath | None = None) -> None:
        self._language = language
        self._piper = None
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

    def say(self, text: str) -> bytes:
        """`text` as the content of a 16-bit mono WAV file."""
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"The text to speak is longer than {MAX_CHARACTERS} characters. Shorten it.")
        # A transcript writes an elided word apart ("l' eau"); read so, it would be spelt out.
        text = text.replace("' ", "'") if self._language.lower().startswith(("fr", "it")) else text
        if self._piper is None:
            samples, rate = espeak.speak(text, self._language)
        else:
            chunks = [chunk.audio_int16_array for chunk in self._piper.synthesize(text)]
            samples, rate = np.concatenate([np.zeros(0, np.int16), *chunks]), self._piper.config.sample_rate
        content = io.BytesIO()
        with wave.open(content, "wb") as file:
            file.setparams((1, 2, rate, len(samples), "NONE", ""))
            file.writeframes(samples.tobytes())
        return content.getvalue()
