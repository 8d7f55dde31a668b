"""Reading a recording's streams, a block at a time, as crops or as coefficients."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from silentspeech.arrays import Floats, Pixels
from silentspeech.corpus.frames import Block
from silentspeech.corpus.recording import Recording
from silentspeech.features.crops import resize
from silentspeech.features.cutter import OPENING_SECONDS, Cutter, coefficients, join
from silentspeech.features.dct import SIDE
from silentspeech.features.eigen import draw_frames, fit_eigenimages
from silentspeech.features.pose import UNMOVED, Placement
from silentspeech.features.sessions import draw, open_alike, warn_unlike
from silentspeech.features.sources import Size, Tracks, View
from silentspeech.runtime.each import readable
from silentspeech.runtime.workers import Workers

if TYPE_CHECKING:
    from silentspeech.features.frontend import Frontend

_EIGEN_RECORDINGS = 300
_GATHERED_BYTES = 1 << 18

_log = logging.getLogger(__name__)


def cutter_for(
    frontend: "Frontend", name: str, placement: Placement, seconds: float, side: int = SIDE, gather: int = 0
) -> Cutter:
    """The cutter of an image stream, as the settings have it."""
    pose = placement.get(name) if frontend.settings.correct_pose else UNMOVED
    return Cutter(frontend.views[name], pose, frontend.settings.stream(name).follow, seconds, side, gather)


def read_crops(
    frontend: "Frontend", recording: Recording, name: str, placement: Placement, side: int = SIDE
) -> Iterator[Block]:
    """The region's pixels in an image stream; a large region is shrunk to about `side` pixels a side."""
    cutter = cutter_for(frontend, name, placement, OPENING_SECONDS, side, _GATHERED_BYTES)
    stream = open_alike(recording, name, frontend.views[name].shape)
    cutter.settle(stream)
    for block in stream.blocks(cutter.window):
        yield from cutter.cut(block)
    yield from cutter.flush()
    if cutter.unlike or (frontend.settings.stream(name).follow and cutter.pose is None):
        warn_unlike(recording.place, name)


def read_values(
    frontend: "Frontend", recording: Recording, name: str, placement: Placement, picture: Size | None
) -> Block:
    """A stream's coordinates or `crop_values`, at its own times."""
    source = frontend.sources[name]
    if isinstance(source, Tracks):
        stream = open_alike(recording, name, source.shape)
        if stream.tracking_loss:
            _log.warning("%s", stream.tracking_loss.message(f"{recording.place}: the {name} stream"))
        times, values = join(list(stream.blocks()))
        return Block(times, values[:, source.order(stream.names, f"{recording.place}: {stream.path}")])
    crops = read_crops(frontend, recording, name, placement)
    return join([Block(times, crop_values(frontend, name, frames, picture)) for times, frames in crops])


def crop_values(frontend: "Frontend", name: str, crops: Pixels, picture: Size | None) -> Floats:
    """For each crop its coefficients, and then its pixels at the size `picture`, if there is one."""
    values = coefficients(frontend.views[name], crops, frontend.settings.stream(name).count)
    return np.hstack([values, resize(crops, picture).reshape(len(crops), -1)]) if picture else values


def pictures_last(frontend: "Frontend", rows: Floats, picture: Size | None) -> Floats:
    """All streams' values side by side, with the pixels among them moved behind the statics."""
    if not picture:
        return rows
    is_pixel: list[bool] = []
    for name, columns in frontend.columns.items():
        is_pixel += [False] * (columns.stop - columns.start) + [True] * prod(picture) * (
            name in frontend.views
        )
    return rows.take(np.argsort(is_pixel, kind="stable"), axis=1)


def read_images(
    frontend: "Frontend", recording: Recording, name: str, placement: Placement, size: Size
) -> Iterator[Block]:
    """The region at `size` (height, width)."""
    for times, crops in read_crops(frontend, recording, name, placement, max(SIDE, *size)):
        yield Block(times, resize(crops, size))


def with_eigenimages(
    frontend: "Frontend", recordings: Sequence[Recording], name: str, seed: int, workers: Workers
) -> View:
    """The view of `name`, with the principal components of random frames of these recordings."""
    sample = draw(recordings, _EIGEN_RECORDINGS, seed)
    placements = frontend.place(sample, workers)
    items = [(row, placements[row.id]) for row in sample]
    images = readable(_images, (frontend, name, seed), items, workers, f"Drawing frames of the {name}")
    frames = draw_frames((found for _, found in images), seed)
    eigen = fit_eigenimages(frames, frontend.settings.stream(name).count)
    return replace(frontend.views[name], eigen=eigen)


def _images(task: tuple["Frontend", str, int], item: tuple[Recording, Placement]) -> Pixels:
    (frontend, name, seed), (recording, placement) = task, item
    blocks = read_images(frontend, recording, name, placement, (SIDE, SIDE))
    return draw_frames((images for _, images in blocks), seed)
