"""Where things lie in a studio's folder."""

from pathlib import Path

from silentspeech.files import safe_name

TAKES, VOICES, BROUGHT = "takes", "voices", "model"

HOME, RUNS, TRAINED, ADAPTED, WORDS = PARTS = ("speakers", "runs", "models", "adapted", "words")
"""The folders that hold a subfolder for each speaker."""

PROMPTS, PROMPT_TEXT, PRACTICE, REMOVED = "prompts.tsv", "prompt-text.txt", "practice.tsv", "removed.tsv"
"""Files in a speaker's `HOME`."""
PHRASES, TAUGHT, EARLIER, VOICE = "phrases", "taught", "earlier", "voice"
"""Folders there."""

COMMON = ("recipe.yaml", "lexicon.txt", "lm.txt", "words.txt", PROMPTS)
"""The optional files at the top, which a user puts there for all speakers."""


def place(root: Path, part: str, speaker: str) -> Path:
    """A speaker's subfolder in one of `PARTS`."""
    return root / part / safe_name(speaker)
