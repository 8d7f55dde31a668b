"""Phonemisation and synthesis by espeak-ng, which keeps global state and so serves one thread at a time."""

import ctypes
import functools
import os
import re
import threading
from collections.abc import Iterable
from itertools import takewhile

import numpy as np
from numpy.typing import NDArray

from silentspeech.errors import InputError, UsageError
from silentspeech.language.locales import subtags

# Constants of espeak-ng's speak_lib.h.
_SYNCHRONOUS = 2
_DO_NOT_EXIT = 0x8000
_UTF8 = 1
_PHONEMES = 0x100
_CHARACTER_POSITION = 1
_IPA_WITH_SEPARATORS = 2 | ord("_") << 8
_NAMES_WITH_SPACES = ord(" ") << 8

_VOICES = {"en": "en-us"}  # the accent of CMUdict, whose phone set English uses
_TAG = re.compile(r"(?!all\b)[a-z]{2,4}(-[a-z0-9]{1,10}){0,4}")
_Callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p)
_lock = threading.Lock()


class _Voice(ctypes.Structure):
    """espeak_VOICE, as a request for the best voice of a language tag."""

    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("name", "languages", "identifier")),
        *((name, ctypes.c_ubyte) for name in ("gender", "age", "variant", "xx1")),
        ("score", ctypes.c_int),
        ("spare", ctypes.c_void_p),
    )


def transcribe(texts: Iterable[str], language: str, ipa: bool = True) -> list[str]:
    """Each text in IPA, with `_` between phones, spaces between words and `(en)` at a change of language.

    Without `ipa`, in espeak-ng's own names of phones, with spaces between.
    """
    results, mode = [], _IPA_WITH_SEPARATORS if ipa else _NAMES_WITH_SPACES
    with _lock:
        library, _ = _with_voice(language)
        for text in texts:
            buffer = ctypes.create_string_buffer(text.encode(errors="replace"))
            position = ctypes.c_void_p(ctypes.addressof(buffer))
            clauses = []
            while position.value:
                clauses.append(library.espeak_TextToPhonemes(ctypes.byref(position), _UTF8, mode) or b"")
            results.append(b" ".join(clauses).decode(errors="replace"))
    return results


def speak(text: str, language: str, phonemes: bool = False) -> tuple[NDArray[np.int16], int]:
    """The samples of `text` read aloud, and how many there are a second.

    With `phonemes`, what stands between `[[` and `]]` is in espeak-ng's names of phones.
    """
    blocks = []

    def collect(samples: int, count: int, _: object) -> int:
        blocks.append(ctypes.string_at(samples, 2 * count) if count > 0 else b"")
        return 0

    callback, content = _Callback(collect), text.encode(errors="replace")
    with _lock:
        library, rate = _with_voice(language)
        library.espeak_SetSynthCallback(callback)
        size = ctypes.c_size_t(len(content) + 1)
        status = library.espeak_Synth(
            content, size, 0, _CHARACTER_POSITION, 0, _UTF8 | _PHONEMES * phonemes, None, None
        )
    if status:
        raise InputError(f"espeak-ng could not say '{text[:40]}' (its error {status}). Shorten the text.")
    return np.frombuffer(b"".join(blocks), np.int16), rate


def languages() -> dict[str, str]:
    """Each language's English name, by its tag."""
    with _lock:
        voices = takewhile(bool, _load()[0].espeak_ListVoices(None))
        # A voice's languages are each a byte of priority and then a tag.
        named = {voice[0].languages[1:].decode(): voice[0].name.decode() for voice in voices}
    return {"en": "English", "fr": "French"} | {tag: named[tag] for tag in named if _TAG.fullmatch(tag)}


def _with_voice(language: str) -> tuple[ctypes.CDLL, int]:
    library, rate = _load()
    tag = "-".join(subtags(language))
    # Without the pattern, `all` and `variant` would each choose some voice.
    voice = _Voice(languages=_VOICES.get(tag, tag).encode()) if _TAG.fullmatch(tag) else None
    if not voice or library.espeak_SetVoiceByProperties(ctypes.byref(voice)):
        raise UsageError(f"espeak-ng has no language '{language}'. Give a tag such as fr, en, de or pt-BR.")
    return library, rate


@functools.cache
def _load() -> tuple[ctypes.CDLL, int]:
    import espeakng_loader

    library = ctypes.CDLL(espeakng_loader.get_library_path())
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    library.espeak_ListVoices.restype = ctypes.POINTER(ctypes.POINTER(_Voice))
    data = espeakng_loader.get_data_path()
    rate = library.espeak_Initialize(_SYNCHRONOUS, 0, os.fsencode(data), _DO_NOT_EXIT)
    if rate <= 0:
        raise InputError(f"espeak-ng cannot read {data}. Install the package under a shorter, plain path.")
    return library, rate
