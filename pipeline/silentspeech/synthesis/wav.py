"""Made speech as a WAV file."""

import io
import wave

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats
from silentspeech.corpus.sound import SOUND_RATE


def encode_wav(samples: Floats | NDArray[np.int16], rate: int = SOUND_RATE) -> bytes:
    """16-bit mono. Real samples that pass ±1 are turned down as a whole, never clipped."""
    if samples.dtype != np.int16:
        samples = np.rint(samples * (32767 / np.abs(samples).max(initial=1))).astype(np.int16)
    content = io.BytesIO()
    with wave.open(content, "wb") as file:
        file.setparams((1, 2, rate, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return content.getvalue()
