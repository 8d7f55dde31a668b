"""Telling a folder of enrolled words from a trained model's, without loading either."""

from pathlib import Path

from silentspeech.corpus.speakers import holds_model
from silentspeech.files import StrPath

DESCRIPTION = "words.json"
"""Written last: a folder without it holds no enrolled words."""
PHRASES = "phrases"
"""The folder, inside a sentence model's, of the phrases that are recognised beside it."""


def is_enrolled(folder: StrPath) -> bool:
    """Whether `folder` holds enrolled words, of one speaker or in a folder for each, and no trained model."""
    patterns = DESCRIPTION, f"*/{DESCRIPTION}"
    return not holds_model(folder) and any(any(Path(folder).glob(pattern)) for pattern in patterns)
