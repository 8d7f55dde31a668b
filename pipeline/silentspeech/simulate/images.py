"""From movements to pictures: a midsagittal ultrasound fan, and a frontal view of the lips."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Pixels
from silentspeech.simulate.articulation import seeded

Size = tuple[int, int]
"""Width and height in pixels."""

_CANVAS_HEIGHT = 180
"""Larger frames are drawn at this height and enlarged: neither sensor resolves more."""
_HALF_FAN = 1.0
"""Radians."""
_SPECKLE_FIELDS = 12


@dataclass(frozen=True)
class Mounting:
    """Where a probe or camera sits, relative to its ideal place, and how bright its picture is."""

    dx: float
    dy: float
    """As shares of the frame's height."""
    radians: float
    scale: float
    gain: float

    @classmethod
    def draw(cls, session: np.random.Generator, take: np.random.Generator, slip: float) -> "Mounting":
        """The session's mounting, from which a take slips by `slip` times the spread between sessions."""
        spread = np.array([0.015, 0.015, 0.025, 0.015, 0.06])
        values = spread * (session.normal(size=5) + slip * take.normal(size=5)) + [0, 0, 0, 1, 1]
        return cls(*map(float, values))


def _bump(x: NDArray[np.floating], centre: float | Floats, width: float) -> Floats:
    return np.asarray(np.exp(-np.square((x - centre) / width)), np.float32)


class Probe:
    """One speaker's tongue as ultrasound shows it, tip to the right."""

    def __init__(self, seed: int, speaker: str, size: Size) -> None:
        random = seeded(seed, "tongue", speaker)
        width, height = size
        samples = min(height, _CANVAS_HEIGHT)
        self._angles = np.linspace(-_HALF_FAN, _HALF_FAN, samples * 3 // 4, dtype=np.float32)
        self._depths = np.linspace(0.14, 1, samples, dtype=np.float32)[:, None]
        self._radius, self._lean, self._shadow = random.uniform(
            [0.55, -0.04, 0.8], [0.61, 0.04, 0.92]
        ).tolist()

        shape = (samples, len(self._angles))
        echoes = random.normal(size=(_SPECKLE_FIELDS + 1, *shape, 2)).astype(np.float32)
        echoes = np.array([cv2.GaussianBlur(field, (0, 0), 0.8, sigmaY=0.45) for field in echoes])
        # Speckle is the envelope of summed echoes; part of it stays from frame to frame.
        speckle = np.linalg.norm(0.6 * echoes[0] + 0.8 * echoes[1:], axis=-1)
        self._speckle = 0.25 + 0.75 * speckle / speckle.mean()

        y, x = np.mgrid[:height, :width].astype(np.float32)
        across, up = (x - (width - 1) / 2) / (0.6 * width), 1.06 - y / height * 1.03
        beam = (np.arctan2(across, up) / _HALF_FAN + 1) / 2 * (shape[1] - 1)
        sample = (np.hypot(across, up) - 0.14) / 0.86 * (samples - 1)
        self._fan = cv2.convertMaps(beam, sample, cv2.CV_16SC2)

    def render(self, movements: Floats, mounting: Mounting, random: np.random.Generator) -> Pixels:
        """(frames, height, width) for (frames, articulators). The fan stays; the anatomy moves within it."""
        jaw, front, height, tip, root = movements.T[:5, :, None]
        angles = self._angles - mounting.radians
        depths = self._depths / mounting.scale - mounting.dx * np.sin(angles) + mounting.dy * np.cos(angles)
        surface = (
            self._radius
            + self._lean * angles
            - 0.07 * angles**2
            + (0.11 + 0.085 * height) * _bump(angles, 0.3 * front - 0.02, 0.5)
            + (0.13 * tip - 0.04 * jaw + 0.03 * front) * _bump(angles, 0.72, 0.3)
            + 0.07 * root * _bump(angles, -0.7, 0.35)
        )
        # A surface that lies along the beam sends little back.
        facing = 1 / (1 + 5 * np.square(np.gradient(surface, self._angles, axis=1)))
        # The hyoid and the jaw cast shadows at either edge.
        lit = 1 / (1 + np.exp((np.abs(angles) - self._shadow) * 22))
        tissue = 52 + 70 * _bump(depths, 0.15, 0.05) + 45 * _bump(depths, 0.3, 0.05) * _bump(angles, 0.3, 0.4)

        beyond = (depths - surface[:, None, :]) * np.float32(1 / 0.024)
        echo = (190 * facing[:, None, :]) / (1 + beyond * beyond)
        echo += tissue * np.clip(0.6 - 0.12 * beyond, 0.25, 1)
        echo *= (0.15 + 0.85 * lit) * mounting.gain
        echo *= self._speckle[random.integers(_SPECKLE_FIELDS, size=len(movements))]
        lines = np.minimum(echo, 255).astype(np.uint8)
        whole, fraction = self._fan
        return np.array([cv2.remap(frame, whole, fraction, cv2.INTER_LINEAR) for frame in lines], np.uint8)


class SimulatedCamera:
    """One speaker's lips under a ring light."""

    def __init__(self, seed: int, speaker: str, size: Size) -> None:
        random = seeded(seed, "lips", speaker)
        self._size = size
        rows = min(size[1], _CANVAS_HEIGHT)
        columns = round(rows * size[0] / size[1])
        self._pixel = 1 / rows
        self._x = x = (np.arange(columns, dtype=np.float32) - (columns - 1) / 2) / rows
        self._y = y = (np.arange(rows, dtype=np.float32)[:, None] - (rows - 1) / 2) / rows + 0.06
        self._width, self._fullness, tone = random.uniform([0.33, 0.075, 150], [0.39, 0.1, 190]).tolist()
        nostrils = _bump(np.abs(x), 0.12, 0.07) * _bump(y, -0.41, 0.04)
        groove = _bump(x, 0, 0.04) * _bump(y, -0.22, 0.1)
        pores = cv2.GaussianBlur(random.normal(0, 0.04, (rows, columns)).astype(np.float32), (0, 0), 0.8)
        self._skin = tone * (1 - 0.5 * x**2 - 0.35 * y**2 - 0.6 * nostrils - 0.08 * groove + pores)
        self._teeth = 215 * (1 - 5 * x**2) * (1 - 0.2 * np.cos(x * 42) ** 16)
        self._noise = random.normal(0, 2, (_SPECKLE_FIELDS, rows, columns)).astype(np.float32)

    def render(self, movements: Floats, mounting: Mounting, random: np.random.Generator) -> Pixels:
        """(frames, height, width) for (frames, articulators)."""
        jaw, _, _, _, _, aperture, rounding, tuck = movements.T[:, :, None, None]
        x, y = self._x, self._y
        half_width = self._width * (1.08 - 0.36 * rounding)
        outer = np.maximum(1 - np.square(x / half_width), 0)
        inner = np.maximum(1 - np.square(x / (half_width * (0.88 - 0.3 * rounding))), 0) ** 0.7
        gap = 0.26 * np.maximum(aperture, 0)
        middle = 0.05 * jaw - 0.03 * tuck * outer
        thickness = self._fullness * (1 + 0.45 * rounding + np.minimum(aperture, 0)) * outer**0.7
        top, bottom = middle - 0.3 * gap * inner, middle + 0.7 * gap * inner
        upper = middle - 0.3 * gap * outer - thickness * (0.9 - 0.2 * _bump(x, 0, 0.04))
        lower = middle + 0.7 * gap * outer + thickness * (1.25 - 0.6 * tuck)

        def between(first: Floats, second: Floats) -> Floats:
            inside = np.minimum(y - first, second - y) * np.float32(0.7 / self._pixel)
            return np.asarray(np.clip(inside, 0, 1, out=inside))

        picture = self._skin * (1 - 0.16 * _bump(y, 0.27 + 0.2 * jaw, 0.06) * _bump(x, 0, 0.3))
        gloss = 92 + 48 * _bump(y, 0.05 * jaw + 0.7 * gap + 0.05, 0.035) * _bump(x, 0, 0.18)
        picture += between(upper, lower) * (gloss - picture)
        teeth = np.clip((0.035 - 0.05 * rounding - y) / self._pixel, 0, 1) * np.clip(gap * 40, 0, 1)
        seam = np.float32(self._pixel) * np.minimum(4 * outer, 1)
        picture += between(top - seam, bottom + seam) * (22 + teeth * (self._teeth - 22) - picture)
        picture *= mounting.gain
        picture += self._noise[random.integers(_SPECKLE_FIELDS, size=len(movements))]

        width, height = self._size
        centre = ((len(x) - 1) / 2, (len(y) - 1) / 2)
        warp = cv2.getRotationMatrix2D(centre, np.degrees(mounting.radians), mounting.scale * height / len(y))
        warp[:, 2] += (
            np.array([width - 1, height - 1]) / 2 - centre + height * np.array([mounting.dx, mounting.dy])
        )
        frames = np.clip(picture, 0, 255).astype(np.uint8)
        return np.array(
            [cv2.warpAffine(frame, warp, self._size, borderMode=cv2.BORDER_REPLICATE) for frame in frames],
            np.uint8,
        )
