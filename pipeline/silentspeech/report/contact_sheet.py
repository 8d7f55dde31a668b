"""A picture of a recording: frames spread over its length, with the region drawn in."""

import io
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from silentspeech.arrays import Doubles, Pixels
from silentspeech.corpus.frames import Region

COLUMNS, ROWS = 6, 3
"""Of frames, for each stream."""
REGION_COLOUR = (230, 159, 0)

_TILE, _GAP, _CAPTION = 240, 4, 22
_TITLE = "silent-speech contact sheet"


class SheetRow(NamedTuple):
    """What is shown of one stream."""

    title: str
    times: Doubles
    frames: Iterable[Pixels]
    """One for each of `times`, at most `COLUMNS` × `ROWS`. Each is shrunk before the next is taken."""
    shape: tuple[int, ...]
    region: Region


def contact_sheet(strips: Sequence[SheetRow]) -> bytes:
    """A PNG with the streams one below another."""
    parts = [part for strip in strips for part in (_caption(strip.title), _grid(strip))]
    content, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Title", _TITLE)
    Image.fromarray(np.vstack(parts)).save(content, "PNG", pnginfo=notes, compress_level=3)
    return content.getvalue()


def is_contact_sheet(content: bytes) -> bool:
    """Whether `contact_sheet` made this, so that it may be replaced."""
    return _TITLE.encode() in content[:100]


def _caption(text: str) -> Pixels:
    line = np.full((_CAPTION + _GAP, COLUMNS * (_TILE + _GAP) + _GAP, 3), 255, np.uint8)
    _write(line, text, _GAP, _CAPTION - _GAP)
    return line


def _grid(strip: SheetRow) -> Pixels:
    height, width = strip.shape
    # Raw scan lines are ten times as long as they are many, and would be a sliver.
    tall = int(np.clip(round(_TILE * height / width), _TILE // 2, 2 * _TILE))
    scale = np.array([_TILE / width, tall / height])
    corner, size = np.reshape(strip.region, (2, 2))
    box = (
        np.round(corner * scale).astype(int).tolist(),
        (np.round((corner + size) * scale) - 1).astype(int).tolist(),
    )
    rows = -(-len(strip.times) // COLUMNS)
    grid = np.full((rows * (tall + _CAPTION), COLUMNS * (_TILE + _GAP) + _GAP, 3), 255, np.uint8)
    for index, (time, frame) in enumerate(zip(strip.times, strip.frames, strict=True)):
        tile = cv2.cvtColor(
            cv2.resize(frame, (_TILE, tall), interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2RGB
        )
        cv2.rectangle(tile, *box, REGION_COLOUR, 2)
        top, left = index // COLUMNS * (tall + _CAPTION), _GAP + index % COLUMNS * (_TILE + _GAP)
        grid[top : top + tall, left : left + _TILE] = tile
        _write(grid, f"{time:.2f} s", left, top + tall + _CAPTION - 2 * _GAP)
    return grid


def _write(image: Pixels, text: str, x: int, y: int) -> None:
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
