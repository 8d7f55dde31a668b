"""HTK parameter files: a 12-byte header, then a frame after another."""

import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from silentspeech.arrays import Floats
from silentspeech.errors import InputError
from silentspeech.files import StrPath, accessing, read_bytes, write_bytes

MAX_PARAMETER_BYTES = 1 << 31
MAX_DIMENSIONS = 8191
"""The header holds a frame's bytes in a signed 16-bit number."""

TICKS = 10_000_000
"""HTK's units of time in a second."""

BASE_KINDS = (
    *("WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC"),
    *("MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP"),
)
_QUALIFIERS = {letter: 0o100 << "ENDACZK0VT".index(letter) for letter in "EDNATCZK0V"}
_SHORT_KINDS = ("WAVEFORM", "IREFC", "DISCRETE")
_HEADER_BYTES = 12
_SCALE_FRAMES = 4
"""A compressed file counts its two float vectors of scales and offsets as four frames of shorts."""


@dataclass(frozen=True, eq=False)
class Parameters:
    """Frames (frames, dimensions) at `rate` a second. `kind`, such as `USER_D_A`, has no `_C` or `_K`."""

    values: Floats
    rate: float
    kind: str


@dataclass(frozen=True)
class Header:
    """What a parameter file holds. `kind` is as stored, with any `_C` and `_K`."""

    frames: int
    dimensions: int
    rate: float
    kind: str
    byte_order: str = ">"


def qualifiers(kind: str) -> list[str]:
    """The letters after the base kind: `D` and `A` for `USER_D_A`."""
    return kind.split("_")[1:]


def kind_code(kind: str) -> int | None:
    """The number that stands for a kind in a header, or None if HTK has no such kind."""
    base, *letters = kind.split("_")
    if base not in BASE_KINDS or not set(letters) <= _QUALIFIERS.keys():
        return None
    return BASE_KINDS.index(base) + sum(_QUALIFIERS[letter] for letter in set(letters))


def kind_name(code: int, without: str = "") -> str:
    """A kind as HTK spells it, leaving out the qualifiers in `without`."""
    letters = [letter for letter, bit in _QUALIFIERS.items() if code & bit and letter not in without]
    return "_".join([BASE_KINDS[code & 0o77], *letters])


def read_header(path: StrPath) -> Header:
    """The header alone, checked against the file's size."""
    path = Path(path)
    with accessing(path), path.open("rb") as file:
        return _parse_header(file.read(_HEADER_BYTES), path.stat().st_size, path)


def read_parameters(path: StrPath) -> Parameters:
    """A file of either byte order, compressed or not. NaN and infinity are errors."""
    path = Path(path)
    content = read_bytes(path, MAX_PARAMETER_BYTES)
    header = _parse_header(content[:_HEADER_BYTES], len(content), path)
    order, width, count = header.byte_order, header.dimensions, header.frames * header.dimensions
    base, *letters = header.kind.split("_")
    if base in _SHORT_KINDS or "V" in letters:
        raise InputError(
            f"{path} holds {header.kind} data, not frames of real values. Convert it with HCopy."
        )
    if "C" in letters:
        scales, offsets = np.frombuffer(content, f"{order}f4", 2 * width, _HEADER_BYTES).reshape(2, width)
        shorts = np.frombuffer(content, f"{order}i2", count, _HEADER_BYTES + 8 * width)
        with np.errstate(all="ignore"):
            values = (shorts.reshape(-1, width) + offsets) / scales
    else:
        values = np.frombuffer(content, f"{order}f4", count, _HEADER_BYTES).reshape(-1, width)
    values = values.astype(np.float32)
    if not np.isfinite(values).all():
        frame, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{path}, frame {frame} (counting from 0): value {column} is {values[frame, column]}, "
            "not a finite number. Compute the file again, or leave the recording out."
        )
    kind = "_".join([base, *(letter for letter in letters if letter not in "CK")])
    return Parameters(values, header.rate, kind)


def encode_parameters(values: ArrayLike, rate: float, kind: str = "USER") -> bytes:
    """Frames (frames, dimensions) as a plain big-endian file."""
    frames = np.asarray(values, ">f4")
    code = kind_code(kind)
    if code is None or {"C", "K"} & set(qualifiers(kind)):
        raise ValueError(f"{kind} is not a kind of plain parameter file")
    if not 0 < frames.shape[1] <= MAX_DIMENSIONS:
        raise InputError(
            f"An HTK parameter file holds 1 to {MAX_DIMENSIONS} values a frame, not {frames.shape[1]}. "
            "Use fewer coefficients or states."
        )
    header = struct.pack(">iihH", len(frames), round(TICKS / rate), 4 * frames.shape[1], code)
    return header + frames.tobytes()


def write_parameters(path: StrPath, values: ArrayLike, rate: float, kind: str = "USER") -> None:
    """Write `encode_parameters` atomically."""
    write_bytes(Path(path), encode_parameters(values, rate, kind))


def _parse_header(head: bytes, size: int, path: Path) -> Header:
    """No field tells the byte order: it is the one in which the header accounts for the file's size."""
    fault = "is not an HTK parameter file. Name a file written by HCopy or `ssi features`."
    for order in "><" if len(head) == _HEADER_BYTES else "":
        frames, period, frame_bytes, code = struct.unpack(f"{order}iihH", head)
        if frames < 0 or period <= 0 or frame_bytes <= 0 or code & 0o77 >= len(BASE_KINDS):
            continue
        compressed = bool(code & _QUALIFIERS["C"])
        value_bytes = 2 if compressed or BASE_KINDS[code & 0o77] in _SHORT_KINDS else 4
        promised = _HEADER_BYTES + frames * frame_bytes + 2 * bool(code & _QUALIFIERS["K"])
        frames -= _SCALE_FRAMES * compressed
        if frames < 0 or frame_bytes % value_bytes:
            continue
        if promised == size and (frames or period <= TICKS):  # an empty file fits either byte order
            return Header(frames, frame_bytes // value_bytes, _rate(period), kind_name(code), order)
        if period <= TICKS:
            fault = (
                f"is cut short, damaged or not an HTK parameter file: its header promises {frames} frames "
                f"in {promised} bytes, and it holds {size}. Copy or compute it again."
            )
    raise InputError(f"{path} {fault}")


def _rate(period: int) -> float:
    """The roundest rate with this period: 166667, or 166666 where a tool truncates, means 60 a second."""
    exact = TICKS / period
    for digits in range(4):
        if (rate := round(exact, digits)) and abs(TICKS / rate - period) < 1:
            return rate
    return exact
