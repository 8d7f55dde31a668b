"""The data folders that ship with the package."""

from importlib import resources
from pathlib import Path
from typing import Literal


def data_folder(name: Literal["corpora", "htk_templates", "lexicon"]) -> Path:
    """The folder `name`, in a checkout or in an installed package."""
    return Path(str(resources.files(f"silentspeech._{name}")))
