"""Picking the sentences to read."""

import tempfile
from pathlib import Path

from silentspeech.api.text import choose_prompts
from silentspeech.errors import InputError
from silentspeech.files import write_text
from silentspeech.formats.table import write_table
from silentspeech.language.sentences import read_sentences
from silentspeech.resources import data_folder
from silentspeech.studio.folder import PROMPT_TEXT, PROMPTS, Folder, back_up

_BUILT_IN = {"en": "everyday-sentences.txt", "fr": "demo-sentences.txt"}
_SHORTEST = 2
"""Characters. Someone who wants to say "yes please" must be able to record it."""


def built_in(language: str) -> bytes:
    """The everyday sentences that come with the package."""
    if language not in _BUILT_IN:
        raise InputError(f"There are no built-in sentences in '{language}'. Paste a text instead.")
    return (data_folder("corpora") / _BUILT_IN[language]).read_bytes()


def pick(folder: Folder, text: bytes, count: int) -> None:
    """Choose at most `count` prompts from the content of a text file, and keep all its sentences."""
    if count < 1:
        raise InputError("Ask for at least one sentence.")
    recipe = folder.recipe()
    wanted = recipe.prompts.model_copy(update={"count": count, "shortest": _SHORTEST})
    with tempfile.TemporaryDirectory(dir=folder.private) as scratch:
        source = Path(scratch, "text")
        source.write_bytes(text)
        try:
            sentences = read_sentences(source, recipe.language)
            chosen = choose_prompts(
                source, Path(scratch, "out"), recipe.model_copy(update={"prompts": wanted})
            )
        except InputError as error:
            raise InputError(str(error).replace(str(source), "the text")) from error
    if (folder.root / PROMPTS).exists():
        back_up(folder.root / PROMPTS)  # they may have been edited, or brought from elsewhere
    write_text(folder.root / PROMPT_TEXT, "".join(f"{sentence}\n" for sentence in sentences))
    write_table(folder.root / PROMPTS, ("id", "text"), ((row.id, row.text) for row in chosen.rows))
