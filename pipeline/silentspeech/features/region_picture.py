"""The picture that shows which part of the frame a model reads."""

import cv2
import numpy as np

from silentspeech.features.concealment import blurred, concealed
from silentspeech.features.sources import View

_WIDTH, _HEIGHTS = 480, (160, 480)
"""Pixels. Raw scan lines can be thirteen times as long as they are many, so they are stretched."""
_MOVEMENT, _OUTLINE = (0, 140, 255), (255, 220, 0)
"""Orange and cyan, in OpenCV's order: told apart with any colour vision."""


def region_picture(view: View, stream: str) -> bytes:
    """A PNG of the `concealed` reference image, with movement in orange and the region outlined."""
    rows, columns = view.shape
    size = _WIDTH, int(np.clip(_WIDTH * rows / columns, *_HEIGHTS))
    shown = concealed(view.reference, stream, view.region if view.face else None)
    motion = view.motion if view.face else blurred(view.motion, stream).clip(0)
    grey = cv2.resize(shown, size, interpolation=cv2.INTER_AREA if columns > _WIDTH else cv2.INTER_CUBIC)
    share = 0.7 * cv2.resize(motion, size)[..., None] / max(float(motion.max()), 1.0)
    picture = (grey[..., None] * (1 - share) + share * _MOVEMENT).astype(np.uint8)
    x, y, width, height = view.region
    corners = np.array([[x, y], [x + width, y + height]]) * size // (columns, rows)
    first, last = corners.clip(1, np.subtract(size, 2)).tolist()
    cv2.rectangle(picture, first, last, _OUTLINE, 2)
    return cv2.imencode(".png", picture)[1].tobytes()
