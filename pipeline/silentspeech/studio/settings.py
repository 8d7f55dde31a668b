"""What the person at the page has chosen, kept for each speaker in `studio.json`."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveInt, StringConstraints, ValidationError

from silentspeech.corpus.recording import DEFAULT_SPEAKER
from silentspeech.errors import InputError
from silentspeech.files import read_text, write_text

MAX_PHRASES = 500

_ONE_LINE = r"^[^\x00-\x1f]+$"
Name = Annotated[str, StringConstraints(strip_whitespace=True, max_length=50, pattern=_ONE_LINE)]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200, pattern=_ONE_LINE)]
_Region = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]


def _today() -> str:
    return date.today().isoformat()


class Profile(BaseModel, extra="forbid", frozen=True):
    """One speaker's choices."""

    speaker: Name = DEFAULT_SPEAKER
    language: Name = "en"
    regions: dict[Literal["tongue", "lips"], _Region] = {}
    material: Literal["sentences", "words"] = "sentences"
    mode: Literal["silent", "vocalized"] = "silent"
    system: Literal["fixed", "portable"] = "fixed"
    repetition: int = Field(default=1, ge=1, le=999)
    session: Name = Field(default_factory=_today)
    day: str = Field(default_factory=_today)
    """When `session` was named. Another day is another session: the sensors will sit differently."""
    voice: str = ""
    """A file in `voices/`; empty for espeak-ng."""
    end_at_rest: bool = True
    confirm: bool = False
    phrases: list[Phrase] = Field(default=[], max_length=MAX_PHRASES)


class _Stored(BaseModel):
    format: Literal[1]
    profiles: list[Profile] = Field(min_length=1)
    """The present speaker's comes first."""


class Profiles:
    """The profiles in the file `path`, or `first` alone while there is no such file."""

    def __init__(self, path: Path, first: Profile) -> None:
        self._path = path
        self._all = [first]
        if path.exists():
            try:
                stored = _Stored.model_validate_json(read_text(path)).profiles
            except ValidationError as error:
                raise InputError(
                    f"{path} is damaged or from a newer version ({_fault(error)}). "
                    "Remove it to begin with the default settings; it holds no recording."
                ) from error
            renewed = {"session": _today(), "day": _today()}
            self._all = [old if old.day == _today() else old.model_copy(update=renewed) for old in stored]

    @property
    def present(self) -> Profile:
        """The profile of the speaker at the page."""
        return self._all[0]

    @property
    def speakers(self) -> list[str]:
        """All who have a profile."""
        return [profile.speaker for profile in self._all]

    def change(self, changes: Mapping[str, Any]) -> None:
        """Change the present profile. A `speaker` among the changes first turns to that speaker's own."""
        try:
            speaker = Profile(speaker=changes.get("speaker", self.present.speaker)).speaker
            # A newcomer likely sits at the same cameras, but must not get another's voice or phrases.
            new = Profile(
                speaker=speaker, **self.present.model_dump(include={"language", "regions", "system"})
            )
            old = next((profile for profile in self._all if profile.speaker == speaker), new)
            changed = Profile.model_validate({**old.model_dump(), **changes})
        except ValidationError as error:
            raise InputError(f"That setting was not changed ({_fault(error)}).") from error
        profiles = [changed, *(profile for profile in self._all if profile is not old)]
        write_text(self._path, _Stored(format=1, profiles=profiles).model_dump_json(indent=1))
        self._all = profiles


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    reason = (
        "it must be one line, and not empty" if first["type"] == "string_pattern_mismatch" else first["msg"]
    )
    return f"{'.'.join(map(str, first['loc']))}: {reason}".lstrip(": ")
