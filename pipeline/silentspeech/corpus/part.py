"""A part of a long stream, as a stream of its own."""

from collections.abc import Iterator
from dataclasses import replace

from silentspeech.corpus.frames import Block, Stream
from silentspeech.corpus.spans import Span
from silentspeech.errors import InputError
from silentspeech.formats.parameters import Parameters

_EARLY = 1e-4
"""Seconds. A frame that rounding puts just before an edge lies on it."""


class Part(Stream):
    """The frames of `whole` within `span`, timed from its start. Several parts can share `whole`."""

    def __init__(self, whole: Stream, span: Span, offset: float) -> None:
        """`offset` is added to the times of `whole` to give those of the recording."""
        super().__init__(whole.path, whole.shape, whole.rate)
        self.kind, self.format, self.names = whole.kind, whole.format, whole.names
        self._whole, self._span, self._shift = whole, span, offset - span.start
        if whole.seconds is not None:
            span.require_within(whole.seconds + offset, whole.path)

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        length, last, found = self._span.end - self._span.start, 0.0, False
        for times, frames in self._whole._read(rows, columns, -self._shift - _EARLY):
            times = times + self._shift
            first, stop = times.searchsorted([-_EARLY, length - _EARLY])
            if first < stop:
                found = True
                yield Block(times[first:stop], frames[first:stop])
            if (last := times[-1]) >= length:
                break
        self._span.require_within(self._span.start + last + 1 / self.rate, self.path)
        if not found:
            raise InputError(f"{self.path} has no frame from {self._span.start:g} to {self._span.end:g} s.")


def part_of_features(whole: Parameters, span: Span, offset: float) -> Parameters:
    """The frames within `span` of ready-made features whose first frame lies at `offset` seconds."""
    first, stop = (round(min(max(edge - offset, 0) * whole.rate, len(whole.values))) for edge in span)
    return replace(whole, values=whole.values[min(first, stop - 1) : stop])
