"""The tokens of HTK's model definition language. Each keyword is text or binary, and so are its numbers."""

import re
import struct
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from silentspeech.errors import InputError
from silentspeech.formats.names import quote, unquote

END = "the end of the file"

CODES = {
    "<BEGINHMM>": 0,
    "<ENDHMM>": 2,
    "<NUMMIXES>": 3,
    "<NUMSTATES>": 4,
    "<STREAMINFO>": 5,
    "<VECSIZE>": 6,
    "<NULLD>": 7,
    "<POISSOND>": 8,
    "<GAMMAD>": 9,
    "<STATE>": 15,
    "<TMIX>": 16,
    "<MIXTURE>": 17,
    "<STREAM>": 18,
    "<SWEIGHTS>": 19,
    "<MEAN>": 20,
    "<VARIANCE>": 21,
    "<INVCOVAR>": 22,
    "<XFORM>": 23,
    "<GCONST>": 24,
    "<DURATION>": 25,
    "<TRANSP>": 27,
    "<DPROB>": 28,
    "<INPUTXFORM>": 109,
    "<HMMSETID>": 119,
}
"""The byte that follows a colon in place of each keyword, as HHEd writes them."""

_KEYWORDS = {code: keyword for keyword, code in CODES.items()}
_UNSUPPORTED = {
    token: feature
    for feature, tokens in {
        "full covariances": "<FULLC> <INVCOVAR> <LLTC> <LLTCOVAR> ~i ~c",
        "inverse variances": "<INVDIAGC>",
        "transformed covariances": "<XFORMC> <XFORM> ~x",
        "duration models": "<POISSOND> <GAMMAD> <GEND> <RELD> <DURATION> ~d",
        "tied mixtures": "<TMIX>",
        "discrete probabilities": "<DISCRETE> <DPROB>",
        "an input transform": "<INPUTXFORM> <PROJSIZE> ~j",
        "adaptation or semi-tied transforms": "<PARENTXFORM> ~a ~b ~r ~f ~g ~y",
        "multi-space distributions": "<MSDINFO>",
        "stream weights": "~w",
    }.items()
    for token in tokens.split()
}
_TOKEN = re.compile(rb"\s*+(?:<(\w{1,40})>|:(.)|~([a-zA-Z])|\Z)", re.S)
_NAME = re.compile(rb"""\s*+("(?:\\.|[^"\\]){1,999}+"|'(?:\\.|[^'\\]){1,999}+'|\S{1,999})""")
_INTEGER = re.compile(rb"\s*+(\d{1,9})(?![\d.])")
_NUMBERS = re.compile(rb"[^<~:]*")


class Scanner:
    """A position in a file. Vectors come as the bytes of big-endian float32, however they are stored."""

    def __init__(self, content: bytes, place: str) -> None:
        self.content, self.place = content, place
        self.position = 0
        self._binary = False

    def fail(self, cause: str) -> NoReturn:
        """Refuse the file at this position."""
        row = self.content.count(b"\n", 0, self.position) + 1
        where = f"byte {self.position}" if b"\0" in self.content else f"row {row}"
        raise InputError(f"{self.place}, {where}: {cause}. Name a whole MMF, or save it again with HHEd.")

    def unsupported(self, feature: str) -> NoReturn:
        """Refuse a sound file for what it uses."""
        raise InputError(
            f"{self.place} uses {feature}, which ssi cannot use. It needs one stream of Gaussian mixtures "
            "with diagonal covariances: train such a model, or decode this one with HVite."
        )

    def peek(self) -> str:
        """The next keyword (`<MEAN>`), kind of macro (`~s`) or `END`."""
        return self._next()[0]

    def take(self, *tokens: str) -> str | None:
        """Pass the next token if it is one of `tokens`."""
        token, found = self._next()
        if token not in tokens:
            return None
        self.position, self._binary = found.end(), found[2] is not None
        return token

    def expect(self, token: str) -> None:
        """Pass `token`, which must come next."""
        if not self.take(token):
            self.fail(f"expected {token}, not {self.peek()}")

    def name(self) -> str:
        """The name of a macro."""
        if (found := _NAME.match(self.content, self.position)) is None:
            self.fail("expected a name")
        self.position = found.end()
        return decode_name(found[1])

    def integer(self, meaning: str, low: int, high: int) -> int:
        """A whole number from `low` to `high`."""
        if self._binary:
            value = int.from_bytes(self._bytes(2))
        elif found := _INTEGER.match(self.content, self.position):
            value, self.position = int(found[1]), found.end()
        else:
            self.fail(f"expected {meaning}")
        if not low <= value <= high:
            self.fail(f"{meaning} is {value}, not {low if low == high else f'from {low} to {high}'}")
        return value

    def floats(self, count: int) -> bytes:
        """The `count` numbers that stand before the next token."""
        if self._binary:
            return self._bytes(4 * count)
        found = _NUMBERS.match(self.content, self.position)
        assert found is not None
        fields = found[0].split(None, count)
        if len(fields) != count:
            self.fail(f"expected {count} numbers, and there are {'more' if fields[count:] else len(fields)}")
        try:
            packed = struct.pack(f">{count}f", *map(float, fields))
        except (ValueError, OverflowError):
            self.fail("a value is not a number of single precision")
        self.position = found.end()
        return packed

    def _bytes(self, count: int) -> bytes:
        if self.position + count > len(self.content):
            self.fail("the file is cut short")
        self.position += count
        return self.content[self.position - count : self.position]

    def _next(self) -> tuple[str, re.Match[bytes]]:
        if (found := _TOKEN.match(self.content, self.position)) is None:
            self.fail("expected a keyword such as <MEAN>, or a macro such as ~h")
        word, code, macro = found.groups()
        if word:
            token = f"<{word.decode().upper()}>"
        elif code:
            token = _KEYWORDS.get(code[0], f"the binary keyword {code[0]}")
        else:
            token = f"~{macro.decode().lower()}" if macro else END
        if token in _UNSUPPORTED:
            self.unsupported(f"{_UNSUPPORTED[token]} ({token})")
        return token, found


def decode_name(field: bytes) -> str:
    """A name as it stands in a file of models, quoted or not."""
    try:
        return unquote(field.decode())
    except UnicodeDecodeError:
        return unquote(field.decode("cp1252", "replace"))


def macro(letter: str, name: str) -> bytes:
    """The head of a macro's definition, or a reference to it."""
    return f"~{letter} {quote(name)}\n".encode()


def keyword(token: str, binary: bool, *integers: int, floats: ArrayLike = ()) -> bytes:
    """A keyword and its numbers. Nine digits of text bring back the same float32."""
    values = np.asarray(floats, ">f4")
    if binary:
        return struct.pack(f">cB{len(integers)}h", b":", CODES[token], *integers) + values.tobytes()
    head = " ".join([token, *map(str, integers)])
    if values.ndim == 0:
        return f"{head} {values:.8e}\n".encode()
    rows = ((" %.8e" * len(row)) % tuple(row) for row in np.atleast_2d(values).tolist() if row)
    return "\n".join([head, *rows, ""]).encode()
