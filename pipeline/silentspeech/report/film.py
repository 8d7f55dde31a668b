"""A recording as an MP4 to look at: its streams side by side, with regions, sound and labels."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from matplotlib.font_manager import findfont
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from silentspeech.arrays import Doubles, Floats
from silentspeech.corpus.container import open_container
from silentspeech.corpus.frames import Stream
from silentspeech.corpus.sound import SOUND_RATE
from silentspeech.errors import InputError
from silentspeech.formats.alignments import Tiers

RATE = 60
_COMMENT = "silent-speech view"
_HEIGHT, _WIDEST, _ROW = 360, 640, 40
_PIXELS_A_SECOND = 700
_REGION, _NOW, _RULE = "#00dcff", "#0072b2", "#666666"


class Panel(NamedTuple):
    """A stream, and the (4, 2) corners of its region, if it has one."""

    stream: Stream
    corners: Doubles | None


def write_film(path: Path, panels: Sequence[Panel], tiers: Tiers, caption: str, sound: Floats | None) -> None:
    """The film runs on the recording's clock, from 0. The labels of `tiers` pass below the streams."""
    font = ImageFont.truetype(findfont("DejaVu Sans"), 20)
    pictures = [_pictures(panel) for panel in panels]
    widths = [_size(panel.stream)[0] for panel in panels]
    size = max(sum(widths), _HEIGHT), _HEIGHT + _ROW * (1 + len(tiers))
    with av.open(f"file:{path}", "w", "mp4") as film:
        film.metadata["comment"] = _COMMENT
        video = film.add_stream(
            "libx264", RATE, {"preset": "veryfast", "crf": "20"}, width=size[0], height=size[1]
        )
        track = None if sound is None else film.add_stream("aac", SOUND_RATE, layout="mono")
        for tick, shown in enumerate(zip(*pictures, strict=False)):
            canvas = Image.new("RGB", size)
            for place, picture in enumerate(shown):
                canvas.paste(picture, (sum(widths[:place]), 0))
            _label(ImageDraw.Draw(canvas), tiers, tick / RATE, caption, font, size[0])
            film.mux(video.encode(av.VideoFrame.from_ndarray(np.asarray(canvas), "rgb24")))
        film.mux(video.encode())
        if track and sound is not None:
            samples = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound[None]), "fltp", "mono")
            samples.sample_rate, samples.pts = SOUND_RATE, 0
            film.mux([*track.encode(samples), *track.encode(None)])


def is_film(path: Path) -> bool:
    """Whether `write_film` made this, so that it may be replaced."""
    with suppress(InputError), open_container(path) as film:
        return film.metadata.get("comment") == _COMMENT
    return False


def _size(stream: Stream) -> tuple[int, int]:
    ratio = stream.shape[1] / stream.shape[0] if stream.kind == "images" else 1
    return min(2 * round(_HEIGHT * ratio / 2), _WIDEST) or 2, _HEIGHT


def _pictures(panel: Panel) -> Iterator[Image.Image]:
    """For each tick until the stream ends, its latest frame; black before the first."""
    stream, size = panel.stream, _size(panel.stream)
    draw = (
        _points(stream, size)
        if stream.kind == "points"
        else lambda frame: Image.fromarray(frame).resize(size).convert("RGB")
    )
    picture, tick = Image.new("RGB", size), 0
    for times, frames in stream.blocks():
        for time, frame in zip(times.tolist(), frames, strict=True):
            while tick < (time - 1e-4) * RATE:
                yield picture
                tick += 1
            picture = draw(frame)
            if panel.corners is not None:
                corners = panel.corners * size / stream.shape[::-1]
                ImageDraw.Draw(picture).polygon(corners.ravel().tolist(), outline=_REGION, width=2)
    yield picture


def _points(stream: Stream, size: tuple[int, int]) -> Callable[[NDArray[Any]], Image.Image]:
    """Draws coordinates as dots, on one scale. They pair up in order, or as all of x and then all of y."""
    count, names = stream.shape[0] // 2, [name.lower() for name in stream.names]
    halves = all("x" in name for name in names[:count]) and not any("x" in name for name in names[count:])
    pairs = np.arange(2 * count).reshape(2, -1).T if halves else np.arange(2 * count).reshape(-1, 2)
    every = np.concatenate([block.frames[:, pairs].reshape(-1, 2) for block in stream.blocks()])
    centre, reach = (
        (every.max(axis=0, initial=-np.inf) + every.min(axis=0, initial=np.inf)) / 2,
        np.ptp(every, axis=0).max() or 1,
    )

    def draw(frame: NDArray[Any]) -> Image.Image:
        picture = Image.new("RGB", size)
        for x, y in ((frame[pairs] - centre) / reach * 0.9 + 0.5) * size:
            ImageDraw.Draw(picture).circle((x, y), 3, "white")
        return picture

    return draw


def _label(
    pen: ImageDraw.ImageDraw, tiers: Mapping[str, Any], now: float, caption: str, font: Any, width: int
) -> None:
    pen.text((8, _HEIGHT + _ROW / 2), f"{now:.2f} s   {caption}", "white", font, "lm")
    for row, intervals in enumerate(tiers.values(), 1):
        top = _HEIGHT + row * _ROW
        for start, end, label in intervals:
            left, right = (width / 2 + (edge - now) * _PIXELS_A_SECOND for edge in (start, end))
            if right > 0 and left < width:
                pen.rectangle((left, top, right, top + _ROW - 1), _NOW if start <= now < end else None, _RULE)
                pen.text(((max(left, 0) + min(right, width)) / 2, top + _ROW / 2), label, "white", font, "mm")
