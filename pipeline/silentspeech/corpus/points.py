"""A table of tracked points as a stream, bridged where tracking failed."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Doubles
from silentspeech.corpus.frames import (
    DEFAULT_RATE,
    LONG_GAP,
    Block,
    Stream,
    TrackingLoss,
    require_short,
    typical_rate,
)
from silentspeech.corpus.point_columns import MISSING, frame_column, point_columns, read_point_table
from silentspeech.corpus.timestamps import read_rising, read_seconds, time_column, time_unit
from silentspeech.errors import InputError
from silentspeech.formats.table import Table, parse_number

MIN_CONFIDENCE = 0.6
"""Below this a point is doubtful. It is DeepLabCut's default `pcutoff`."""

_PER_CENT = 2
"""Confidences that pass this run to 100, as AAA's do. Some trackers' pass 1 by a little."""
_LARGEST = 1e30
"""Of a coordinate, so that single precision holds it."""


class Points(Stream):
    """A row a frame, timed by a `time` column, or else by frame numbers at `rate`."""

    kind = "points"
    format = "tracked points"
    times: Doubles

    def __init__(self, path: Path, rate: float | None = None) -> None:
        table = read_point_table(path)
        columns = point_columns(table) if table.rows else None
        if not columns or not columns.coordinates:
            raise InputError(f"{path} holds no points. It needs a row a frame and a column a coordinate.")
        if (time := time_column(table.header)) is not None:
            self.times = read_seconds(path, table.rows, time, time_unit(table.header[time]))
            rate = typical_rate(self.times)
        else:
            self.timed, rate = bool(rate), rate or DEFAULT_RATE
            self.times = read_rising(path, table.rows, frame_column(table.header) or 0, "frame number") / rate
            require_short(path, len(self.times), self.times[-1] - self.times[0])
        self.names = tuple(table.header[at] for at in columns.coordinates)
        super().__init__(path, (len(self.names),), rate)

        values = np.array([_numbers(table, at) for at in columns.coordinates])
        lost = np.isnan(values)
        doubtful = {at: _doubtful(_numbers(table, at)) for at in set(columns.confidences.values())}
        for row, at in enumerate(columns.coordinates):
            if at in columns.confidences:
                lost[row] |= doubtful[columns.confidences[at]]
        self.tracking_loss = self._loss(lost, [table.header[at] for at in columns.untracked])
        for track, gaps in zip(values, lost, strict=True):
            # Of a point that is doubtful throughout, the tracker's guesses are all there is.
            known = ~np.isnan(track) if gaps.all() else ~gaps
            if not known.all():
                track[:] = np.interp(self.times, self.times[known], track[known])
        self._values = np.ascontiguousarray(values.T, np.float32)

    def _loss(self, lost: NDArray[np.bool_], untracked: list[str]) -> TrackingLoss | None:
        """The longest gap in (coordinates, frames), if it is long or most values are lost."""
        share = float(lost.mean())
        if untracked:
            return TrackingLoss(untracked[0], 0, float(np.ptp(self.times)) + 1 / self.rate, share)
        if not share:
            return None
        rows, edges = np.nonzero(np.diff(lost, prepend=False, append=False))
        starts = self.times[edges[::2]]
        lengths = self.times[edges[1::2] - 1] + 1 / self.rate - starts
        at = int(lengths.argmax())
        loss = TrackingLoss(self.names[rows[2 * at]], starts[at] - self.times[0], lengths[at], share)
        return loss if round(loss.seconds, 3) > LONG_GAP or loss.is_most else None

    def _read(self, rows: slice, columns: slice, since: float) -> Iterator[Block]:
        yield Block(self.times, self._values.copy())


def _doubtful(confidences: Doubles) -> NDArray[np.bool_]:
    return confidences < MIN_CONFIDENCE * (100 if (confidences > _PER_CENT).any() else 1)


def _numbers(table: Table, column: int) -> Doubles:
    """(frames,) values of a column, NaN where it has none."""
    with suppress(ValueError):  # plain numbers need no look at each cell
        values = np.array([float(cells[column]) for _, cells in table.rows])
        if not (np.abs(values) > _LARGEST).any():
            return values
    values = np.empty(len(table.rows))
    for frame, (line, cells) in enumerate(table.rows):
        value = np.nan if cells[column].lower() in MISSING else parse_number(cells[column])
        if value is None or abs(value) > _LARGEST:
            raise InputError(
                f"{table.path}, row {line} (frame {frame + 1}): {table.header[column]} is '{cells[column]}', "
                "not a finite number. Correct it, or leave the cell empty."
            )
        values[frame] = value
    return values
