"""A drawn face whose pose is known, for tests of the front end."""

from importlib.resources import files

import cv2
import numpy as np
from PIL import Image

from silentspeech.corpus.recording import Recording
from silentspeech.features.settings import FeatureSettings, StreamSettings

REGION = (32, 24, 64, 48)
"""Of a 128×96 frame. The mouth lies within x 44 to 84 and y 36 to 60."""


def face(count=40, zoom=1, phase=0.0, person=0):
    """(count, 96 zoom, 128 zoom) frames in which a mouth opens and closes on still skin."""
    skin = np.random.default_rng(person).integers(90, 220, (16, 20), np.uint8)
    skin = cv2.resize(skin, (128 * zoom, 96 * zoom), interpolation=cv2.INTER_CUBIC)
    gaps = 7 + 5 * np.sin(phase + np.arange(count) / 3)
    centre, width = (64 * zoom * 16, 48 * zoom * 16), 20 * zoom * 16
    return np.array(
        [
            cv2.ellipse(skin.copy(), centre, (width, int(gap * zoom * 16)), 0, 0, 360, 30, -1, cv2.LINE_AA, 4)
            for gap in gaps
        ]
    )


def moved(image, dx=0.0, dy=0.0, degrees=0.0, scale=1.0):
    """An image turned anticlockwise about its centre and then shifted, by OpenCV's own geometry."""
    height, width = image.shape
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, scale)
    matrix[:, 2] += dx, dy
    return cv2.warpAffine(
        image, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def bitmaps(folder, frames):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(str(folder / f"{number}.bmp"), frame)
    return folder


def take(folder, name, frames, pose=(), **columns):
    """A recording of the lips as numbered bitmaps."""
    frames = [moved(frame, *pose) for frame in frames] if pose else frames
    return Recording(name, streams={"lips": bitmaps(folder / name, frames)}, **columns)


def settings(region=REGION, correct_pose=True, rate=60.0, normalise=True, even_light=False, **lips):
    stream = StreamSettings(**{"region": region, "coefficients": 30, **lips})
    return FeatureSettings(
        tongue=StreamSettings(coefficients=30),
        lips=stream,
        correct_pose=correct_pose,
        even_light=even_light,
        rate=rate,
        normalise=normalise,
    )


def mismatch(values, expected):
    """The error in (T, d) values, as a share of how much the expected ones move."""
    return np.linalg.norm(values - expected) / np.linalg.norm(expected - expected.mean(axis=0))


def portrait(who="astronaut"):
    """A photograph that a dependency ships, in grey, and the (x, y) of its mouth and between its eyes."""
    package, name, mouth, eyes = {
        "astronaut": ("skimage", "data/astronaut.png", (224, 146), (225, 102)),
        "admiral": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg", (265, 276), (265, 192)),
    }[who]
    return np.array(Image.open(files(package) / name).convert("L"))[:360, 40:440], *(
        (x - 40, y) for x, y in (mouth, eyes)
    )


def talking(count=30, who="astronaut", phase=0.0):
    """(count, 360, 400) frames of a `portrait` on which a drawn mouth opens and closes."""
    image, (x, y), eyes = portrait(who)
    size = (y - eyes[1]) * 16
    gaps = size * (0.1 + 0.08 * np.sin(phase + np.arange(count) / 3))
    return np.array(
        [
            cv2.ellipse(
                image.copy(), (16 * x, 16 * y), (size // 3, int(gap)), 0, 0, 360, 30, -1, cv2.LINE_AA, 4
            )
            for gap in gaps
        ]
    )
