"""Recording one simulated take to disk, as videos or as Ultraspeech's numbered bitmaps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal

import av
import cv2
import numpy as np

from silentspeech.arrays import Pixels
from silentspeech.corpus.recording import Recording
from silentspeech.simulate.articulation import Manner, articulate, seeded
from silentspeech.simulate.gestures import Gesture
from silentspeech.simulate.images import Mounting, Probe, SimulatedCamera, Size

RATE = 60
Layout = Literal["video", "ultraspeech"]
Take = tuple[Recording, Sequence[Sequence[Gesture]]]
"""A row of the table, and the gestures of each of its words."""

_ULTRASPEECH_FOLDERS = {"tongue": "langue", "lips": "levre"}
_BLOCK = 16
"""Frames drawn at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Recorder:
    """What all takes of a simulated corpus share."""

    folder: Path
    sizes: Mapping[str, Size]
    layout: Layout
    seed: int
    variability: float

    def paths(self, name: str) -> dict[str, Path]:
        """Where the streams of the recording `name` go."""
        if self.layout == "video":
            return {stream: self.folder / stream / f"{name}.mp4" for stream in self.sizes}
        return {stream: self.folder / name / _ULTRASPEECH_FOLDERS[stream] for stream in self.sizes}


def record(recorder: Recorder, take: Take) -> None:
    """Articulate one take and write its streams."""
    row, words = take
    manner = Manner.draw(recorder.seed, row.speaker, row.mode, recorder.variability)
    movements = articulate(words, manner, RATE, seeded(recorder.seed, "take", row.id))
    for stream, path in row.streams.items():
        random = seeded(recorder.seed, stream, row.id)
        session = seeded(recorder.seed, stream, row.speaker, row.session, row.system)
        # A helmet holds the sensors to the head; at a fixed stand the head is free to move.
        mounting = Mounting.draw(session, random, slip=0.25 if row.system == "portable" else 0.35)
        sensor = _sensor(stream, recorder.seed, row.speaker, recorder.sizes[stream])
        frames = (
            frame
            for start in range(0, len(movements), _BLOCK)
            for frame in sensor.render(movements[start : start + _BLOCK], mounting, random)
        )
        if recorder.layout == "video":
            _write_video(path, frames, recorder.sizes[stream])
        else:
            _write_bitmaps(path, frames)


@lru_cache(maxsize=4)
def _sensor(stream: str, seed: int, speaker: str, size: Size) -> Probe | SimulatedCamera:
    return (Probe if stream == "tongue" else SimulatedCamera)(seed, speaker, size)


def _write_video(path: Path, frames: Iterable[Pixels], size: Size) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Filled directly, since converting each small frame would cost more than drawing it.
    planes = np.full((size[1] * 3 // 2, size[0]), 128, np.uint8)
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", RATE, {"preset": "ultrafast", "qp": "24", "threads": "1"})
        video.codec_context.width, video.codec_context.height = size
        for frame in frames:
            planes[: size[1]] = cv2.convertScaleAbs(frame, alpha=219 / 255, beta=16)
            container.mux(video.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        container.mux(video.encode())


def _write_bitmaps(folder: Path, frames: Iterable[Pixels]) -> None:
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames, 1):
        (folder / f"{number}.bmp").write_bytes(cv2.imencode(".bmp", frame)[1].tobytes())
