"""A voice's folder: its description, the recorded phrases, and the networks if there was sound for them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from silentspeech import __version__
from silentspeech.corpus.speakers import find_models, pick_model
from silentspeech.errors import InputError
from silentspeech.files import StrPath, read_bytes, read_text, write_text
from silentspeech.neural import require_torch

if TYPE_CHECKING:
    from silentspeech.synthesis.learnt import LearntVoice

FORMAT = 1
DESCRIPTION = "voice.json"
"""Written last: a folder without it is no voice."""


@dataclass(frozen=True)
class VoiceRecord:
    """What a voice was made from."""

    recordings: int
    """Those that it learnt from; 0 where it only plays phrases."""
    minutes: float
    """Of speech in them, without the pauses."""
    phrases: tuple[str, ...] = ()
    """Those that play their own recording, by `sentence_key`."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """By id, the cause and the remedy."""


@dataclass(frozen=True, eq=False)
class StoredVoice:
    """One speaker's voice."""

    speaker: str
    learnt: "LearntVoice | None"
    phrases: Mapping[str, bytes]
    """WAV files, by `sentence_key`."""

    def save(self, folder: Path, record: VoiceRecord) -> None:
        """Fill an empty draft folder."""
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(self.phrases.values()):
            (folder / _phrase_file(number)).write_bytes(content)
        description = {
            "format": FORMAT,
            "written_by": __version__,
            "speaker": self.speaker,
            "networks": self.learnt and self.learnt.save(folder),
            "recordings": record.recordings,
            "minutes": record.minutes,
            "phrases": list(self.phrases),
            "left_out": list(record.left_out),
        }
        write_text(folder / DESCRIPTION, json.dumps(description, ensure_ascii=False, indent=1) + "\n")

    @classmethod
    def load(cls, folder: StrPath, speaker: str | None = None) -> Self:
        """The voice in `folder`; where that holds several speakers' voices, the one of `speaker`."""
        if not is_voice(folder):
            raise InputError(f"{folder} holds no finished voice. Name a folder that 'ssi voice' wrote.")
        path = pick_model(find_models(folder, DESCRIPTION), speaker, folder)
        try:
            stored = json.loads(read_text(path / DESCRIPTION))
            if stored["format"] > FORMAT:
                raise InputError(f"{path} was written by a later release, {stored['written_by']}. Upgrade.")
            name, keys = str(stored["speaker"]), list(map(str, stored["phrases"]))
            own = stored["networks"]
            networks = own and (list(map(str, own["phones"])), str(own["language"]))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise InputError(f"{path / DESCRIPTION} is damaged ({error}). Copy or make it again.") from error
        phrases = {key: read_bytes(path / _phrase_file(number)) for number, key in enumerate(keys)}
        if not networks:
            return cls(name, None, phrases)
        require_torch("A learnt voice")
        from silentspeech.synthesis.learnt import LearntVoice

        return cls(name, LearntVoice.load(path, *networks), phrases)


def is_voice(folder: StrPath) -> bool:
    """Whether `folder` holds a finished voice, of one speaker or in a folder for each."""
    return any(any(Path(folder).glob(pattern)) for pattern in (DESCRIPTION, f"*/{DESCRIPTION}"))


def _phrase_file(number: int) -> str:
    return f"phrase-{number + 1}.wav"
