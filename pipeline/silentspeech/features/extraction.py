"""From one sensor's frames to its features, a block at a time."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Floats, Pixels
from silentspeech.corpus.frames import Block, Stream
from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError
from silentspeech.features.crops import resize
from silentspeech.features.cutter import OPENING_SECONDS, Cutter, join
from silentspeech.features.dct import SIDE, dct_coefficients
from silentspeech.features.eigen import draw_frames, fit_eigenimages
from silentspeech.features.framing import SteadiedStream, open_alike
from silentspeech.features.light import even_light
from silentspeech.features.motion import FLOW_SIZE
from silentspeech.features.pose import UNMOVED, Placement
from silentspeech.features.sessions import warn_unlike
from silentspeech.features.settings import FeatureSettings, motion_name
from silentspeech.features.sources import Size, Tracks, View
from silentspeech.features.streams import Features
from silentspeech.features.tracker import Tracker
from silentspeech.plugins import Plugin
from silentspeech.runtime.each import readable
from silentspeech.runtime.workers import Workers

EIGEN_RECORDINGS = 300
_GATHERED_BYTES = 1 << 18
_MUCH = 0.25
"""A face that is missing from more than this share of a recording's frames is worth a warning."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ImageExtractor:
    """The features of an image stream: the coefficients of its ROI, and the ROI's pixels."""

    name: str
    source: View
    settings: FeatureSettings

    @property
    def is_located(self) -> bool:
        """Whether a recording's pose is measured, and undone. A detector alone places a mouth too roughly."""
        return self.source.face or self.settings.correct_pose

    def cutter(self, placement: Placement, seconds: float, side: int = SIDE, gather: int = 0) -> Cutter:
        """A cutter for one recording or sentence; see `Cutter` for the arguments."""
        follow = self.settings.stream(self.name).follow and not self.source.face
        pose = None if follow else placement.get(self.name) if self.is_located else UNMOVED
        return Cutter(self.source, Tracker(self.source.locator, pose), follow, seconds, side, gather)

    def extract(self, times: Doubles, frames: NDArray[Any], crop_size: Size | None) -> Features:
        """The features of a cutter's (n, height, width) crops."""
        own = self.settings.stream(self.name)
        crops = {motion_name(self.name): resize(frames, FLOW_SIZE)} if own.motion else {}
        frames, eigen, count = self._lit(frames), self.source.eigen, own.count
        if self.source.plugin:
            values = plugin_coefficients(self.source.plugin, resize(frames, (SIDE, SIDE)), count)
        else:
            values = eigen.project(resize(frames, (SIDE, SIDE))) if eigen else dct_coefficients(frames, count)
        return Features(times, values, crops | ({self.name: resize(frames, crop_size)} if crop_size else {}))

    def read(self, recording: Recording, placement: Placement, crop_size: Size | None) -> Features:
        """The features of a recording, at the stream's own times."""
        stream = self.open(recording)
        blocks = self._cut(recording, stream, placement)
        features = Features.join([self.extract(*block, crop_size) for block in blocks])
        if not isinstance(stream, SteadiedStream):
            return features
        return replace(features, found={self.name: stream.steadier.take_found(len(features))})

    def open(self, recording: Recording) -> Stream:
        """A recording's frames, as the view has them."""
        return open_alike(recording, self.name, self.source.shape, self.source.face)

    def images(self, recording: Recording, placement: Placement, size: Size) -> Iterator[Block]:
        """The ROI at `size` (height, width)."""
        for times, crops in self._cut(recording, self.open(recording), placement, max(SIDE, *size)):
            yield Block(times, resize(self._lit(crops), size))

    def with_eigenimages(
        self, sample: list[tuple[Recording, Placement]], seed: int, workers: Workers
    ) -> View:
        """The view, with the principal components of random frames of these recordings."""
        images = readable(_drawn, (self, seed), sample, workers, f"Drawing frames of the {self.name}")
        frames = draw_frames((found for _, found in images), seed)
        return replace(self.source, eigen=fit_eigenimages(frames, self.settings.stream(self.name).count))

    def _lit(self, crops: Pixels) -> Pixels:
        """A scanner's levels are logarithms already, so only the lips' are changed."""
        return even_light(crops) if self.settings.even_light and self.name == "lips" else crops

    def _cut(
        self, recording: Recording, stream: Stream, placement: Placement, side: int = SIDE
    ) -> Iterator[Block]:
        cutter = self.cutter(placement, OPENING_SECONDS, side, _GATHERED_BYTES)
        cutter.settle(stream)
        for block in stream.blocks(cutter.window):
            yield from cutter.cut(block)
        yield from cutter.flush()
        if isinstance(stream, SteadiedStream):
            if (missed := stream.steadier.missed) > _MUCH:
                _log.warning(
                    f"{recording.place}: no mouth was found in {missed:.0%} of the frames, which count as no "
                    "speech. Keep the whole face in view, turned to the camera. For a camera that sees only "
                    "the lips, train with lips.region or lips.point."
                )
        elif cutter.tracker.lost and cutter.pose in (None, UNMOVED):
            warn_unlike(recording.place, self.name)


@dataclass(frozen=True, eq=False)
class PointExtractor:
    """The features of tracked points: their coordinates."""

    name: str
    source: Tracks

    def extract(self, times: Doubles, frames: NDArray[Any], crop_size: Size | None) -> Features:
        """The features of (n, coordinates) frames."""
        return Features(times, frames.astype("float32"))

    def read(self, recording: Recording, placement: Placement, crop_size: Size | None) -> Features:
        """The features of a recording, at the stream's own times."""
        stream = open_alike(recording, self.name, self.source.shape)
        if stream.tracking_loss:
            _log.warning("%s", stream.tracking_loss.message(f"{recording.place}: the {self.name} stream"))
        times, values = join(list(stream.blocks()))
        return Features(
            times, values[:, self.source.order(stream.names, f"{recording.place}: {stream.path}")]
        )


Extractor = ImageExtractor | PointExtractor


def extractors_for(sources: Mapping[str, View | Tracks], settings: FeatureSettings) -> dict[str, Extractor]:
    """By stream, the extractor of each source."""
    return {
        name: ImageExtractor(name, source, settings)
        if isinstance(source, View)
        else PointExtractor(name, source)
        for name, source in sources.items()
    }


def plugin_coefficients(plugin: Plugin, crops: Pixels, count: int | None = None) -> Floats:
    """The (n, count) values that a user's extractor makes of (n, SIDE, SIDE) crops."""
    values = np.asarray(plugin.function(crops), np.float32)
    if (
        values.ndim != 2
        or values.shape != (len(crops), count or values.shape[1])
        or not np.isfinite(values).all()
    ):
        raise InputError(
            f"The extractor gave an array of shape {values.shape} for {len(crops)} images. "
            f"Return finite numbers, a row of {count or 'any number of'} values for each."
        )
    return values


def _drawn(shared: tuple[ImageExtractor, int], item: tuple[Recording, Placement]) -> Pixels:
    extractor, seed = shared
    return draw_frames((images for _, images in extractor.images(*item, (SIDE, SIDE))), seed)
