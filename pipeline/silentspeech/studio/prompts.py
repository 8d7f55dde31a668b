"""What a speaker is asked to record: sentences picked from a text, phrases, or words."""

import tempfile
from pathlib import Path

from silentspeech.api.text import choose_prompts
from silentspeech.errors import InputError
from silentspeech.files import read_text, write_text
from silentspeech.formats.table import read_table, write_table
from silentspeech.language.locales import base_language
from silentspeech.language.sentences import read_sentences
from silentspeech.resources import data_folder
from silentspeech.studio import models
from silentspeech.studio.layout import PROMPT_TEXT, PROMPTS
from silentspeech.studio.messages import Refusal
from silentspeech.studio.settings import distinct
from silentspeech.studio.speaker import Speaker
from silentspeech.studio.tables import back_up

_BUILT_IN = {
    "sentences": {"en": "everyday-sentences.txt", "fr": "demo-sentences.txt"},
    "words": {"en": "fifty-words-en.txt", "fr": "fifty-words.txt"},
    "phrases": {"en": "phrases-en.txt", "fr": "phrases-fr.txt"},
}
_SHORTEST = 2
"""Characters. Someone who wants to say "yes please" must be able to record it."""


def built_in(material: str, language: str) -> list[str]:
    """The sentences, words or phrases that come with the package; none in most languages."""
    name = _BUILT_IN[material].get(base_language(language))
    return _lines(data_folder("corpora") / name) if name else []


def to_record(speaker: Speaker, material: str) -> list[str]:
    """The speaker's list of that material. The sentences that the model most needs come first."""
    profile = speaker.profile
    if material == "phrases":
        return profile.phrases
    if material == "words":
        common = speaker.folder.root / "words.txt"
        return profile.words or _lines(common) or built_in("words", profile.language)
    talking = models.talking(speaker)
    return distinct([*(talking.notes.next_sentences if talking else ()), *picked(speaker)])


def picked(speaker: Speaker) -> list[str]:
    """The speaker's own prompts, or else those that a user has put at the top of the folder, for all."""
    path = speaker.home / PROMPTS if (speaker.home / PROMPTS).exists() else speaker.folder.common(PROMPTS)
    if path is None:
        return []
    if (table := read_table(path, lambda cells: "text" in cells)) is None:
        raise InputError(f"{path} has no column named 'text'. Name it, or remove the file.")
    return distinct(row["text"] for _, row in table.records())


def own_text(speaker: Speaker) -> list[str]:
    """All the sentences of the text that the speaker's prompts were picked from."""
    return _lines(speaker.home / PROMPT_TEXT)


def pick(speaker: Speaker, text: bytes, count: int) -> None:
    """Choose at most `count` prompts from the content of a text file, and keep all its sentences."""
    if not text.strip():
        raise Refusal("no-text")
    recipe = speaker.recipe()
    wanted = recipe.prompts.model_copy(update={"count": count, "shortest": _SHORTEST})
    with tempfile.TemporaryDirectory(dir=speaker.folder.private) as scratch:
        source = Path(scratch, "text")
        source.write_bytes(text)
        try:
            sentences = read_sentences(source, recipe.language)
            chosen = choose_prompts(
                source, Path(scratch, "out"), recipe.model_copy(update={"prompts": wanted})
            )
        except InputError as error:
            raise InputError(str(error).replace(str(source), "the text")) from error
    if (speaker.home / PROMPTS).exists():
        back_up(speaker.home / PROMPTS)  # they may have been edited, or brought from elsewhere
    write_text(speaker.home / PROMPT_TEXT, "".join(f"{sentence}\n" for sentence in sentences))
    write_table(speaker.home / PROMPTS, ("id", "text"), ((row.id, row.text) for row in chosen.rows))


def _lines(path: Path) -> list[str]:
    return distinct(read_text(path).split("\n")) if path.exists() else []
