"""Which sentences train, tune and test."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from statistics import median

from silentspeech.corpus.recording import Recording, group_by
from silentspeech.model.recipe import Recipe
from silentspeech.wording import counted, some

_log = logging.getLogger(__name__)

_LIST_ENTRIES, _LIST_TAKES = 60, 3
"""A list has at most this many texts, and half of them have at least this many takes."""


def assign_splits(
    recordings: Sequence[Recording], keys: Mapping[str, str], recipe: Recipe
) -> list[Recording]:
    """The recordings with their `split` filled in; `keys` gives each id's sentence, empty without text.

    What the table leaves open is drawn by text, so that a repeated prompt falls on one side everywhere.
    Only a list is tuned on repetitions of its training texts. A recording with no part to play is left out.
    """
    drawn: dict[str, str] = {}
    if not any(recording.split for recording in recordings):
        order = shuffled({keys[recording.id] for recording in recordings} - {""}, recipe.seed)
        count = max(
            round(recipe.split.test_share * len(order)), recipe.split.test_share > 0 and len(order) > 2
        )
        drawn = dict.fromkeys(order[:count], "test")
        if not all(_is_list(own, keys) for own in group_by(recordings, "speaker").values()):
            drawn |= _development(order[count:], recipe)
    rows = [replace(r, split=r.split or drawn.get(keys[r.id], "train")) for r in recordings]
    rows = _leave_out(rows, {r.id for r in rows if not keys[r.id] and r.split != "test"}, "without text")

    tested = {keys[row.id] for row in rows if row.split == "test"}
    lists = {name for name, own in group_by(rows, "speaker").items() if _is_list(own, keys)}
    doubled = {r.id for r in rows if r.split == "dev" and keys[r.id] in tested and r.speaker not in lists}
    rows = _leave_out(rows, doubled, "marked dev with the text of a test sentence")

    moved: set[str] = set()
    for name, own in group_by(rows, "speaker").items():
        if any(row.split == "dev" for row in own):
            continue
        if name in lists:
            moved |= _repetitions(_training(own), keys, recipe)
        else:
            sentences = {keys[row.id] for row in own if row.split == "train"} - tested
            dev = _development(shuffled(sentences, recipe.seed), recipe)
            moved |= {row.id for row in own if row.split == "train" and keys[row.id] in dev}
    return [replace(row, split="dev") if row.id in moved else row for row in rows]


def _is_list(recordings: Iterable[Recording], keys: Mapping[str, str]) -> bool:
    """Whether these, tests apart, are a few words or phrases, each repeated many times."""
    takes = Counter(keys[row.id] for row in recordings if keys[row.id] and row.split != "test")
    return 0 < len(takes) <= _LIST_ENTRIES and median(takes.values()) >= _LIST_TAKES


def held_out(recordings: Sequence[Recording], keys: Mapping[str, str]) -> list[Recording]:
    """One speaker's recordings whose sentences no language model may see."""
    repeated = {keys[row.id] for row in _training(recordings)} if _is_list(recordings, keys) else ()
    return [r for r in recordings if r.split == "test" or (r.split == "dev" and keys[r.id] not in repeated)]


def _training(recordings: Iterable[Recording]) -> list[Recording]:
    return [row for row in recordings if row.split == "train"]


def _repetitions(rows: Sequence[Recording], keys: Mapping[str, str], recipe: Recipe) -> set[str]:
    """The ids of a take of each text in turn, and of a third of its takes at most."""
    takes: dict[str, list[str]] = {}
    for name in shuffled({row.id for row in rows}, recipe.seed):
        takes.setdefault(keys[name], []).append(name)
    turns = zip_longest(*(names[: len(names) // 3] for names in takes.values()))
    return set(islice(filter(None, chain.from_iterable(turns)), recipe.split.dev_sentences))


def _development(order: Sequence[str], recipe: Recipe) -> dict[str, str]:
    """Training keeps at least two thirds of a small corpus."""
    return dict.fromkeys(order[: min(recipe.split.dev_sentences, len(order) // 3)], "dev")


def shuffled(keys: set[str], seed: int) -> list[str]:
    """By a digest of each: the order of the rows does not matter, and new sentences move few old ones."""
    return sorted(keys, key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())


def _leave_out(rows: list[Recording], ids: set[str], reason: str) -> list[Recording]:
    if ids:
        _log.warning("Left out, %s %s: %s", counted(len(ids), "recording"), reason, some(sorted(ids)))
    return [row for row in rows if row.id not in ids]
