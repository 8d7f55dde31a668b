"""Raw ultrasound (`.ult`) as a stream: its scan lines, or the fan that a scanner's screen shows."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from silentspeech.arrays import Doubles, Floats
from silentspeech.corpus.frames import Block, Stream, block_length, require_short
from silentspeech.errors import InputError
from silentspeech.formats.ultrasound import UltrasoundParameters, parameter_file, read_ultrasound_parameters

FAN_SHAPE = (240, 320)
"""The same for every probe and depth, and that of Ultraspeech's images."""


class ScanLines(Stream):
    """Frames of (scan lines, samples), as they are stored."""

    format = "raw ultrasound"
    times: Doubles

    def __init__(self, path: Path) -> None:
        size = path.stat().st_size
        self.parameters = stated = read_ultrasound_parameters(parameter_file(path))
        super().__init__(path, (stated.scan_lines, stated.samples), stated.rate)
        count, rest = divmod(size, stated.scan_lines * stated.samples)
        if rest or not count:
            raise InputError(
                f"{path} is truncated: its {size:,} bytes are no whole number of frames of "
                f"{stated.scan_lines} scan lines by {stated.samples} samples. "
                "Export it again, and check that its parameter file is its own."
            )
        require_short(path, count, count / stated.rate)
        self.times = stated.start + np.arange(count) / stated.rate

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        first = int(self.times.searchsorted(since))
        lines, samples = self.shape
        length = block_length(slice(0, lines), samples)
        with self.path.open("rb") as file:
            file.seek(first * lines * samples)
            for start in range(first, len(self.times), length):
                times = self.times[start : start + length]
                frames = np.empty((len(times), lines, samples), np.uint8)
                if file.readinto(frames.data) != frames.size:
                    raise InputError(f"{self.path} shrank while it was read. Rerun once it is complete.")
                yield Block(times, frames[:, rows, columns])


class Fan(Stream):
    """Scan lines laid out in space: the probe at the bottom, the first scan line on the left."""

    format = "raw ultrasound, as a fan"

    def __init__(self, lines: ScanLines) -> None:
        if not 0 < lines.parameters.angle * (lines.shape[0] - 1) <= math.pi:
            raise InputError(
                f"{lines.path}: scan lines with Angle={lines.parameters.angle:g} make no fan. "
                "Give the radians between two lines in its parameter file, or use the scan lines."
            )
        super().__init__(lines.path, FAN_SHAPE, lines.rate)
        self._lines, self.times = lines, lines.times

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        import cv2

        stated = self._lines.parameters
        sample, line, samples = _fan_map(stated)
        maps = cv2.convertMaps(sample[rows, columns], line[rows, columns], cv2.CV_16SC2)
        for times, frames in self._lines._read(slice(None), slice(None), since):
            # Samples are averaged down to the fan's resolution first, or speckle would alias.
            coarse = (
                cv2.resize(f, (samples, stated.scan_lines), interpolation=cv2.INTER_AREA) for f in frames
            )
            yield Block(times, np.stack([cv2.remap(frame, *maps, cv2.INTER_LINEAR) for frame in coarse]))


def _fan_map(stated: UltrasoundParameters) -> tuple[Floats, Floats, int]:
    """For each pixel of the fan its sample and scan line, and how many samples a line is reduced to."""
    height, width = FAN_SHAPE
    centre = (stated.scan_lines - 1) / 2
    reach, half = stated.zero_offset + stated.samples, centre * stated.angle
    pixel = max(2 * reach * math.sin(half) / width, (reach - stated.zero_offset * math.cos(half)) / height)
    x = (np.arange(width) - (width - 1) / 2) * pixel
    y = reach - (np.arange(height)[:, None] + 0.5) * pixel
    samples = max(1, min(stated.samples, round(stated.samples / pixel)))
    sample = (np.hypot(x, y) - stated.zero_offset + 0.5) * samples / stated.samples - 0.5
    line = np.clip(np.arctan2(x, y) / stated.angle + centre, -2, stated.scan_lines + 1)
    return np.clip(sample, -2, samples + 1).astype(np.float32), line.astype(np.float32), samples
