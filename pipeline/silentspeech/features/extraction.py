"""From one sensor's frames to its features, a block at a time."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from silentspeech.arrays import Doubles, Pixels
from silentspeech.corpus.frames import Block
from silentspeech.corpus.recording import Recording
from silentspeech.features.crops import resize
from silentspeech.features.cutter import OPENING_SECONDS, Cutter, join
from silentspeech.features.dct import SIDE, dct_coefficients
from silentspeech.features.eigen import draw_frames, fit_eigenimages
from silentspeech.features.pose import UNMOVED, Placement
from silentspeech.features.sessions import open_alike, warn_unlike
from silentspeech.features.settings import FeatureSettings
from silentspeech.features.sources import Size, Tracks, View
from silentspeech.features.streams import Features
from silentspeech.features.tracker import Tracker
from silentspeech.runtime.each import readable
from silentspeech.runtime.workers import Workers

EIGEN_RECORDINGS = 300
_GATHERED_BYTES = 1 << 18

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class ImageExtractor:
    """The features of an image stream: the coefficients of its ROI, and the ROI's pixels."""

    name: str
    source: View
    settings: FeatureSettings

    def cutter(self, placement: Placement, seconds: float, side: int = SIDE, gather: int = 0) -> Cutter:
        """A cutter for one recording or sentence; see `Cutter` for the arguments."""
        follow = self.settings.stream(self.name).follow
        pose = None if follow else placement.get(self.name) if self.settings.correct_pose else UNMOVED
        return Cutter(self.source, Tracker(self.source.locator, pose), follow, seconds, side, gather)

    def extract(self, times: Doubles, frames: NDArray[Any], crop_size: Size | None) -> Features:
        """The features of a cutter's (n, height, width) crops."""
        eigen, count = self.source.eigen, self.settings.stream(self.name).count
        values = eigen.project(resize(frames, (SIDE, SIDE))) if eigen else dct_coefficients(frames, count)
        return Features(times, values, {self.name: resize(frames, crop_size)} if crop_size else {})

    def read(self, recording: Recording, placement: Placement, crop_size: Size | None) -> Features:
        """The features of a recording, at the stream's own times."""
        return Features.join([self.extract(*block, crop_size) for block in self._cut(recording, placement)])

    def images(self, recording: Recording, placement: Placement, size: Size) -> Iterator[Block]:
        """The ROI at `size` (height, width)."""
        for times, crops in self._cut(recording, placement, max(SIDE, *size)):
            yield Block(times, resize(crops, size))

    def with_eigenimages(
        self, sample: list[tuple[Recording, Placement]], seed: int, workers: Workers
    ) -> View:
        """The view, with the principal components of random frames of these recordings."""
        images = readable(_drawn, (self, seed), sample, workers, f"Drawing frames of the {self.name}")
        frames = draw_frames((found for _, found in images), seed)
        return replace(self.source, eigen=fit_eigenimages(frames, self.settings.stream(self.name).count))

    def _cut(self, recording: Recording, placement: Placement, side: int = SIDE) -> Iterator[Block]:
        cutter = self.cutter(placement, OPENING_SECONDS, side, _GATHERED_BYTES)
        stream = open_alike(recording, self.name, self.source.shape)
        cutter.settle(stream)
        for block in stream.blocks(cutter.window):
            yield from cutter.cut(block)
        yield from cutter.flush()
        if cutter.tracker.lost and cutter.pose in (None, UNMOVED):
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


def _drawn(shared: tuple[ImageExtractor, int], item: tuple[Recording, Placement]) -> Pixels:
    extractor, seed = shared
    return draw_frames((images for _, images in extractor.images(*item, (SIDE, SIDE))), seed)
