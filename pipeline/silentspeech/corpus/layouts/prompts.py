"""A prompt list, paired with recordings by name or number and never by position."""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from silentspeech.errors import InputError
from silentspeech.files import read_text
from silentspeech.formats.table import MAX_TABLE_BYTES, read_table

PROMPT_NAMES = ("prompts.tsv", "prompts.csv", "prompts.txt")

_NUMBER = re.compile(r"[0-9]{1,18}")
_NAMED_LINE = re.compile(r"([^\t]+?)\s*\t\s*(.+)|([\w-]*[0-9])[.):;,]?(?:\s+|(?<=[;,]))(.+)")

_log = logging.getLogger(__name__)


def pair_prompts(path: Path, names: Sequence[tuple[str, str, str]]) -> list[Mapping[str, str]]:
    """For each (id, folder or group, name within it), its `text` and the list's other columns, or nothing."""
    numbers = [_last_number(name) for _, _, name in names]
    listed, counted = _read(path, first=0 if 0 in numbers else 1)
    by_number: dict[int | None, list[Mapping[str, str]]] = {}
    for key, cells in listed.items():
        by_number.setdefault(_last_number(key), []).append(cells)

    paired: list[Mapping[str, str]] = []
    taken: dict[tuple[str, int], str] = {}
    for (whole, group, name), number in zip(names, numbers, strict=True):
        found = listed.get(whole.casefold()) or listed.get(name.casefold())
        if not found and number is not None and len(by_number.get(number, ())) == 1:
            if (other := taken.setdefault((group, number), name)) != name:
                raise InputError(
                    f"{path}: both {other} and {name} end in the number {number}, so it does not tell their "
                    "prompt. List the prompts as ID<TAB>text, or mark the number with {id} in a pattern."
                )
            found = by_number[number][0]
        paired.append(found or {})
    last = max((number for number in numbers if number is not None), default=None)
    if counted and last is not None and str(last) != list(listed)[-1]:
        _log.warning(
            "%s has %d lines, but the recordings are numbered up to %d. Check the last row's text: "
            "a title or a missing line shifts all that follow.",
            *(path, len(listed), last),
        )
    return paired


def read_prompts(path: Path) -> list[str]:
    """The texts of a prompt list, in its order."""
    return [cells["text"] for cells in _read(path, 1)[0].values() if cells["text"]]


def _last_number(name: str) -> int | None:
    found = _NUMBER.findall(name)
    return int(found[-1]) if found else None


def _read(path: Path, first: int) -> tuple[dict[str, Mapping[str, str]], bool]:
    """The prompts by name, and whether the names are only the numbers of their lines."""
    rows: list[tuple[int, dict[str, str]]]
    if table := read_table(path, lambda cells: "id" in cells and "text" in cells):
        rows, counted = list(table.records()), False
    else:
        text = read_text(path, MAX_TABLE_BYTES)
        lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        lines = [(number, line) for number, line in lines if not line.startswith("#")]
        named = [(n, found) for n, line in lines if (found := _NAMED_LINE.fullmatch(line))]
        counted = 2 * len(named) <= len(lines)
        if counted:
            rows = [(n, {"id": str(at), "text": line}) for at, (n, line) in enumerate(lines, first)]
        else:
            rows = [(n, {"id": found[1] or found[3], "text": found[2] or found[4]}) for n, found in named]
    if not rows:
        raise InputError(f"{path} holds no prompt. Write one a line.")
    listed: dict[str, Mapping[str, str]] = {}
    for line, cells in rows:
        name = cells.pop("id")
        if name and listed.setdefault(name.casefold(), cells) != cells:
            raise InputError(f"{path}, row {line}: '{name}' has two prompts. Keep one.")
    return listed, counted
