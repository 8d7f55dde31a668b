"""A user's own description of where files lie, such as `us/{speaker}_{id}_{frame}.bmp`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from silentspeech.corpus.layouts.folders import Parts
from silentspeech.errors import UsageError

MAX_FIELDS = 4
"""Fields and stars in one file or folder name, beside `{frame}`: matching tries every way to divide it."""

Fields = tuple[tuple[str, str], ...]
"""(column, value), sorted."""

_PIECE = re.compile(r"(\{[^{}]*\}|\*)")
_FILE_COLUMNS = ("tongue", "lips", "features", "audio")


class Pattern:
    """`{NAME}` and `*` match within one file or folder name; `{frame}` matches the frame number."""

    def __init__(self, text: str) -> None:
        self.text = text
        *self._folders, name = Path(unicodedata.normalize("NFC", text).replace("\\", "/")).parts or ("",)
        self.columns: list[str] = []
        if any("{frame}" in folder for folder in self._folders) or name.count("{frame}") > 1:
            raise UsageError(f"The pattern {text} may have {{frame}} once, in the name of the file.")
        expression = "/".join(map(self._translate, (*self._folders, name)))
        self._match = re.compile(expression, re.IGNORECASE).fullmatch
        if "id" not in self.columns:
            raise UsageError(f"The pattern {text} lacks {{id}}. Write it where the recording's name stands.")

    def _translate(self, name: str) -> str:
        pieces = _PIECE.split(name)
        if sum(piece != "{frame}" for piece in pieces[1::2]) > MAX_FIELDS:
            raise UsageError(f"The pattern {self.text} has more than {MAX_FIELDS} fields in one name.")
        return "".join(self._field(piece) if at % 2 else re.escape(piece) for at, piece in enumerate(pieces))

    def _field(self, piece: str) -> str:
        column = piece[1:-1].lower()
        if piece == "*":
            return "[^/]*?"
        if not column.isidentifier() or column in _FILE_COLUMNS:
            raise UsageError(f"The pattern {self.text} has {piece}. Write a column's name, such as {{id}}.")
        if column == "frame":
            return "(?P<frame>[0-9]+)"
        if column in self.columns:
            return f"(?P={column})"
        self.columns.append(column)
        return f"(?P<{column}>[^/]+?)"

    def find(self, root: Path, parts: Parts, names: Sequence[str]) -> Iterator[tuple[Fields, Path]]:
        """The folder, or those of its files that match; a series once, with `*` for its frame number."""
        if len(parts) == len(self._folders) + 1:
            parts, names = parts[:-1], parts[-1:]
        if len(parts) != len(self._folders):
            return
        folder, seen = "".join(f"{part}/" for part in parts), set()
        for name in names:
            if found := self._match(unicodedata.normalize("NFC", folder + name)):
                fields = found.groupdict()
                if number := fields.pop("frame", None):
                    after = found.string[found.end("frame") :]
                    end = name.rindex(number, 0, len(name) - len(after))
                    name = f"{name[:end]}*{name[end + len(number) :]}"
                if name not in seen:
                    seen.add(name)
                    yield tuple(sorted(fields.items())), root.joinpath(*parts, name)
