"""Which sentences train, tune and test."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

from silentspeech.corpus.recording import Recording, group_by
from silentspeech.model.recipe import Recipe
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)


def assign_splits(
    recordings: Sequence[Recording], keys: Mapping[str, str], recipe: Recipe
) -> list[Recording]:
    """The recordings with their `split` filled in; `keys` gives each id's sentence, empty without text.

    What the table leaves open is drawn by text, so that a repeated prompt falls on one side everywhere.
    A recording that has no part to play is left out.
    """
    drawn: dict[str, str] = {}
    if not any(recording.split for recording in recordings):
        order = _shuffled({keys[recording.id] for recording in recordings} - {""}, recipe.seed)
        count = max(
            round(recipe.split.test_share * len(order)), recipe.split.test_share > 0 and len(order) > 2
        )
        drawn = dict.fromkeys(order[:count], "test") | _development(order[count:], recipe)
    rows = [replace(r, split=r.split or drawn.get(keys[r.id], "train")) for r in recordings]
    rows = _leave_out(rows, {r.id for r in rows if not keys[r.id] and r.split != "test"}, "without text")

    tested = {keys[row.id] for row in rows if row.split == "test"}
    doubled = {row.id for row in rows if row.split == "dev" and keys[row.id] in tested}
    rows = _leave_out(rows, doubled, "marked dev with the text of a test sentence")

    moved: set[str] = set()
    for own in group_by(rows, "speaker").values():
        if not any(row.split == "dev" for row in own):
            sentences = {keys[row.id] for row in own if row.split == "train"} - tested
            dev = _development(_shuffled(sentences, recipe.seed), recipe)
            moved |= {row.id for row in own if row.split == "train" and keys[row.id] in dev}
    return [replace(row, split="dev") if row.id in moved else row for row in rows]


def _development(order: Sequence[str], recipe: Recipe) -> dict[str, str]:
    """Training keeps at least two thirds of a small corpus."""
    return dict.fromkeys(order[: min(recipe.split.dev_sentences, len(order) // 3)], "dev")


def _shuffled(keys: set[str], seed: int) -> list[str]:
    """By a digest of each: the order of the rows does not matter, and new sentences move few old ones."""
    return sorted(keys, key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())


def _leave_out(rows: list[Recording], ids: set[str], reason: str) -> list[Recording]:
    if ids:
        _log.warning("Left out, %s %s: %s", counted(len(ids), "recording"), reason, some(sorted(ids)))
    return [row for row in rows if row.id not in ids]
