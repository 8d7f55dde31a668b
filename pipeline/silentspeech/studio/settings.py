"""Each speaker's choices, kept in `studio.json`."""

import unicodedata
from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    ValidationError,
)

from silentspeech.errors import InputError
from silentspeech.files import read_text, write_text

FILE = "studio.json"
MAX_PHRASES = 50
MAX_LISTED = 500
"""Of names, favourites, or words."""


def tidy(text: str) -> str:
    """`text` as a table gives it back: composed, on one line, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def name_key(name: str) -> str:
    """Equal for names that differ only in letter case, spaces or the composition of accents."""
    return tidy(name).casefold()


def distinct(texts: Iterable[str]) -> list[str]:
    """The tidy texts in order, each once, without empty ones."""
    return list(dict.fromkeys(filter(None, map(tidy, texts))))


def today() -> str:
    """Names a day's session."""
    return date.today().isoformat()


_TIDY = BeforeValidator(lambda value: tidy(value) if isinstance(value, str) else value)
_PRINTABLE = r"^[^\x00-\x1f]+$"
Label = Annotated[str, StringConstraints(max_length=50, pattern=_PRINTABLE), _TIDY]
Line = Annotated[str, StringConstraints(max_length=200, pattern=_PRINTABLE), _TIDY]
_Lines = Annotated[list[Line], AfterValidator(distinct)]
_Region = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
Material = Literal["phrases", "sentences", "words"]


class Profile(BaseModel, extra="forbid", frozen=True):
    """One speaker's choices."""

    speaker: Line
    language: Label = "en"
    regions: dict[Literal["tongue", "lips"], _Region] = {}
    point: tuple[NonNegativeInt, NonNegativeInt] | None = None
    """On the mouth, where none is found."""
    material: Material = "sentences"
    mode: Literal["silent", "vocalized"] = "silent"
    system: Literal["fixed", "portable"] = "fixed"
    repetitions: dict[Material, Annotated[int, Field(ge=1, le=999)]] = {}
    """The round through each list of prompts; absent for the first."""
    session: Label = Field(default_factory=today)
    day: str = Field(default_factory=today)
    """When `session` was named. Another day is another session: the sensors will sit differently."""
    voice: str = ""
    """A Piper file in `voices/`, or `espeak-ng`. Empty for the speaker's own, once that is made."""
    end_at_rest: bool = True
    confirm: bool = False
    talked: bool = False
    """Whether a mouthed sentence has been spoken yet."""
    phrases: _Lines = Field(default=[], max_length=MAX_PHRASES)
    """Each is mouthed once, and recognised as a whole."""
    names: _Lines = Field(default=[], max_length=MAX_LISTED)
    """Added to the sentence model's vocabulary."""
    sounds: dict[Line, Line] = Field(default={}, max_length=MAX_LISTED)
    """By word of a name, how it is said, as `Model.with_words` takes it."""
    favourites: _Lines = Field(default=[], max_length=MAX_LISTED)
    """Spoken at a button."""
    words: _Lines = Field(default=[], max_length=MAX_LISTED)
    """To record and practise; empty for the folder's or the built-in ones."""

    def renewed(self) -> "Profile":
        """The profile in today's session."""
        return self if self.day == today() else self.model_copy(update={"session": today(), "day": today()})


class _Stored(BaseModel):
    format: Literal[2] = 2
    profiles: list[Profile]


def read_profiles(path: Path) -> dict[str, Profile]:
    """By `name_key`; none while there is no such file."""
    try:
        profiles = _Stored.model_validate_json(read_text(path)).profiles if path.exists() else []
    except ValidationError as error:
        raise damaged(path, error) from error
    return {name_key(profile.speaker): profile for profile in profiles}


def write_profiles(path: Path, profiles: Iterable[Profile]) -> None:
    """Write the file atomically."""
    write_text(path, _Stored(profiles=list(profiles)).model_dump_json(indent=1))


def damaged(path: Path, error: ValidationError) -> InputError:
    """The error for a file of profiles that cannot be read."""
    return InputError(
        f"{path} is damaged or from a newer version ({fault(error)}). "
        "Remove it to begin with the default settings; it holds no recording."
    )


def fault(error: ValidationError) -> str:
    """Which value is wrong, and how."""
    first = error.errors()[0]
    reason = "it must not be empty" if first["type"] == "string_pattern_mismatch" else first["msg"]
    return f"{'.'.join(map(str, first['loc']))}: {reason}".lstrip(": ")
