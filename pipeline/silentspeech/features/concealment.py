"""What a picture that leaves the program may show: a mouth that is known to be alone, and nothing else sharp.

A frame may hold a face that the detector misses, or a scanner's line with the patient's name, anywhere.
"""

from typing import TypeVar

import cv2
import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Region

Image = TypeVar("Image", Pixels, Floats)

_CELLS = {"lips": 10, "tongue": 20}
"""Along a frame's side: too few to tell a face that fills it, and too few to read a scanner's text."""
_FEWEST_CELLS = 8
"""Along the side of any part of a frame."""


def blurred(image: Image, stream: str, share: tuple[float, float] = (1.0, 1.0)) -> Image:
    """An (H, W) image without its detail. It shows this `share` of a frame's width and height."""
    cells = np.maximum(np.multiply(share, _CELLS[stream]), _FEWEST_CELLS).astype(int).tolist()
    coarse = cv2.resize(image, cells, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.resize(coarse, image.shape[::-1], interpolation=cv2.INTER_CUBIC))


def concealed(frame: Image, stream: str, sharp: Region | None) -> Image:
    """An (H, W) frame that is `blurred`, but for the box `sharp`."""
    shown = blurred(frame, stream)
    if sharp:
        x, y, width, height = sharp
        shown[y : y + height, x : x + width] = frame[y : y + height, x : x + width]
    return shown
