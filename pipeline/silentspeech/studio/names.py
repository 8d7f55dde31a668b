"""Names: words that are added to a speaker's sentence model, and taught to it by a few takes."""

import shutil
import threading
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from typing import Any

from pydantic import BaseModel

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.files import write_text
from silentspeech.language.lexicon import Phones
from silentspeech.live.recogniser import load_model
from silentspeech.model.model import Model
from silentspeech.runtime.cache import Cache
from silentspeech.runtime.execution import open_workers
from silentspeech.studio import models
from silentspeech.studio.layout import TAUGHT
from silentspeech.studio.messages import Refusal
from silentspeech.studio.settings import Profile
from silentspeech.studio.speaker import Speaker
from silentspeech.synthesis.pronunciation import say_phones
from silentspeech.training.feature_store import FeatureStore
from silentspeech.training.teaching import FEWEST_TAKES, teach_model
from silentspeech.words.model import WordModel

TAKES = 5
"""That are asked for, to teach a name."""

_LESSONS = "lessons.json"
_teaching = threading.Lock()


class _Lessons(BaseModel):
    ground: str
    """A digest of all that the taught model was made from."""
    takes: dict[str, int] = {}
    """By word, how many it was learnt from; 0 where they were of no use."""
    looks_like: dict[str, str | None] = {}


def sentence_model(speaker: Speaker) -> Model | WordModel | None:
    """The model that talks, with the speaker's names."""
    return _taught(speaker)[0]


def add(speaker: Speaker, name: str) -> None:
    """Add a name, or a phrase that holds one, unless it cannot be pronounced."""
    _trained(speaker).pronounce(name)
    speaker.change({"names": [*speaker.profile.names, name]})


def correct(speaker: Speaker, word: str, sound: str) -> None:
    """Pronounce `word` as `sound` is spelt, or by its phones; without a `sound`, by rule again."""
    changed = {word: sound} if sound else {}
    _trained(speaker).pronounce(word, changed)
    others = {one: old for one, old in speaker.profile.sounds.items() if one != word}
    speaker.change({"sounds": others | changed})


def pronunciation(speaker: Speaker, name: str) -> bytes:
    """The phones that the model has for `name`, as the content of a WAV file."""
    model = _trained(speaker)
    model = model.with_words([name], _sounds(model, name, speaker.profile))  # it may alone have some phone
    return say_phones(model, [phone for _, phones in model.pronounce(name) for phone in phones])


def describe(speaker: Speaker) -> list[dict[str, Any]]:
    """For the page: each name's words with their phones and lessons, and sentences to teach it by."""
    profile, (model, lessons) = speaker.profile, _taught(speaker)
    usable = _usable(model, profile) if isinstance(model, Model) else {}
    return [
        {
            "text": name,
            "recorded": len(_takes_of(speaker, name)),
            "sentences": _carriers(speaker, name),
            "words": [
                {
                    "word": word,
                    "phones": " ".join(phones),
                    "sound": profile.sounds.get(word, ""),
                    "takes": lessons.takes.get(word),
                    "looks_like": lessons.looks_like.get(word),
                }
                for word, phones in usable.get(name, {}).items()
            ],
        }
        for name in reversed(profile.names)
    ]


def _trained(speaker: Speaker) -> Model:
    if (found := models.talking(speaker)) is None or not isinstance(model := load_model(found.path), Model):
        raise Refusal("no-sentence-model")
    return model


def _sounds(model: Model, name: str, profile: Profile) -> dict[str, str]:
    return {word: profile.sounds[word] for word, _ in model.pronounce(name) if word in profile.sounds}


def _usable(model: Model, profile: Profile) -> dict[str, dict[str, Phones]]:
    """By name, the phones of its words. One that a new model cannot pronounce must not stop all talking."""
    found = {}
    for name in profile.names:
        with suppress(InputError):
            found[name] = dict(model.pronounce(name, _sounds(model, name, profile)))
    return found


def _taught(speaker: Speaker) -> tuple[Model | WordModel | None, _Lessons]:
    """Teaching is done when it is first needed after a change, so it follows every new model."""
    profile, found, rows = speaker.profile, models.talking(speaker), speaker.rows("names")
    inputs = found and found.notes.made, profile.names, profile.sounds, [(row.id, row.text) for row in rows]
    lessons, folder = _Lessons(ground=sha256(repr(inputs).encode()).hexdigest()), speaker.home / TAUGHT
    with _teaching:
        if (folder / _LESSONS).exists():
            stored = _Lessons.model_validate_json((folder / _LESSONS).read_bytes())
            if stored.ground == lessons.ground:
                return Model.load(folder), stored
        if not isinstance(trained := found and load_model(found.path), Model):
            return trained, lessons
        usable = _usable(trained, profile)
        sounds = {
            word: profile.sounds[word] for words in usable.values() for word in words.keys() & profile.sounds
        }
        model = trained.with_words(list(usable), sounds) if usable else trained
        for name, words in usable.items():
            if len(takes := _takes_of(speaker, name)) >= FEWEST_TAKES:
                for word in sorted(trained.untrained(words)) or list(words)[-1:]:
                    model = _teach(speaker, model, word, takes, lessons)
        if lessons.takes:
            shutil.rmtree(folder, ignore_errors=True)
            model.save(folder)
            write_text(folder / _LESSONS, lessons.model_dump_json())
        return model, lessons


def _teach(speaker: Speaker, model: Model, word: str, takes: Sequence[Recording], lessons: _Lessons) -> Model:
    with open_workers(None) as workers:
        features = FeatureStore(Cache(speaker.scratch("teaching")), workers, model.scorer.crop_size)
        try:
            model, [lesson] = teach_model(model, takes, features, [word])
        except InputError:  # Talk must not wait for better takes
            lessons.takes[word] = 0
        else:
            lessons.takes[word], lessons.looks_like[word] = lesson.takes, lesson.looks_like
    return model


def _takes_of(speaker: Speaker, name: str) -> list[Recording]:
    return [row for row in speaker.rows("names") if name.casefold() in row.text.casefold()]


def _carriers(speaker: Speaker, name: str) -> list[str]:
    """The speaker's own short sentences, as if said to someone of that name: that works in any language."""
    own = sorted(
        {row.text.rstrip(" .?!") for row in speaker.rows("sentences")}, key=lambda text: (len(text), text)
    )
    spread = own[: len(own) // 2 + TAKES][:: max(1, len(own) // (2 * TAKES))][:TAKES] or [""] * TAKES
    return [(f"{text}, {name}" if n % 2 else f"{name}, {text}").strip(", ") for n, text in enumerate(spread)]
