"""Writing one take as it is captured: a video for each stream, and the sound."""

import secrets
import shutil
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import soundfile
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from silentspeech.arrays import Pixels
from silentspeech.corpus.frames import size_text
from silentspeech.corpus.recording import STREAMS, Recording
from silentspeech.errors import InputError
from silentspeech.files import UNFINISHED
from silentspeech.studio.channel import SOUND_RATE
from silentspeech.studio.folder import MATERIAL, Folder, flush_to_disk

TAKES = "takes"
MAX_SECONDS = 120
MIN_FRAMES = 5

_TICK = Fraction(1, 10_000)
_CODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "16", "threads": "1"}


class _Video:
    """H.264 that a browser can replay, with every frame at its capture time and all 256 grey levels."""

    def __init__(self, path: Path, shape: tuple[int, ...], files: ExitStack) -> None:
        if shape[0] % 2 or shape[1] % 2:
            raise InputError(f"A frame of {size_text(shape)} cannot be stored: its sides must be even.")
        self.path, self.frames = path, 0
        self._planes = np.full((shape[0] * 3 // 2, shape[1]), 128, np.uint8)
        self._container = files.enter_context(av.open(str(path), "w"))
        self._stream = self._container.add_stream("libx264", 60, _CODING)
        self._stream.codec_context.height, self._stream.codec_context.width = shape
        self._stream.time_base = self._stream.codec_context.time_base = _TICK
        self._stream.codec_context.color_range = ColorRange.JPEG

    def write(self, time: float, image: Pixels) -> None:
        self._planes[: len(image)] = image
        frame = av.VideoFrame.from_ndarray(self._planes, "yuv420p")
        frame.pts, frame.time_base, frame.color_range = round(time / _TICK), _TICK, ColorRange.JPEG
        self._container.mux(self._stream.encode(frame))
        self.frames += 1

    def finish(self) -> None:
        self._container.mux(self._stream.encode())


class Take:
    """A take under way. Its files are hidden until `save`; times count from the first capture."""

    def __init__(self, folder: Folder, streams: list[str], text: str, *, prompted: bool = True) -> None:
        settings = folder.settings
        self.row = Recording(
            f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
            text,
            speaker=settings.speaker,
            session=settings.session,
            mode=settings.mode,
            system=settings.system,
            repetition=str(settings.repetition) if prompted else "",
            extra={MATERIAL: settings.material if prompted else "talk"},
        )
        self._folder, self._streams, self._shapes = folder, streams, folder.shapes()
        self._draft = folder.root / TAKES / f"{UNFINISHED}{self.row.id}"
        self._draft.mkdir(parents=True)
        self._files = ExitStack()
        self._videos: dict[str, _Video] = {}
        self._sound: soundfile.SoundFile | None = None
        self._origin: float | None = None

    def frame(self, stream: str, time: float, image: Pixels) -> None:
        """Add a frame."""
        if self._origin is None:
            self._origin = time
        if (time := time - self._origin) < 0:
            return
        if time > MAX_SECONDS:
            raise InputError(f"The take passed the limit of {MAX_SECONDS} seconds and was dropped.")
        if image.shape != (shape := self._shapes.setdefault(stream, image.shape)):
            raise InputError(
                f"The {stream} camera gives {size_text(image.shape)}, but this speaker is recorded at "
                f"{size_text(shape)}. Choose the same camera, or begin anew under another name."
            )
        if stream not in self._videos:
            self._videos[stream] = _Video(self._draft / f"{stream}.mp4", image.shape, self._files)
        self._videos[stream].write(time, image)

    def sound(self, time: float, samples: NDArray[np.int16]) -> None:
        """Add the samples that start at `time`."""
        if self._origin is None or time - self._origin > MAX_SECONDS:
            return
        start = round((time - self._origin) * SOUND_RATE)
        if self._sound is None:
            file = self._files.enter_context((self._draft / "audio.wav").open("wb"))
            self._sound = self._files.enter_context(soundfile.SoundFile(file, "w", SOUND_RATE, 1))
            samples = np.pad(samples, (max(0, start), 0))[max(0, -start) :]
        self._sound.write(samples)

    def save(self, replaced: str = "") -> Recording:
        """Finish the files, then enter the take in the table in place of the row `replaced`."""
        for stream in self._streams:
            if stream not in self._videos or self._videos[stream].frames < MIN_FRAMES:
                raise InputError(f"The take holds next to no frames of the {stream}. Record it again.")
        for video in self._videos.values():
            video.finish()
        self._files.close()
        for file in self._draft.iterdir():
            flush_to_disk(file)
        place = self._draft.replace(self._draft.with_name(self.row.id))
        row = replace(
            self.row,
            streams={name: place / self._videos[name].path.name for name in STREAMS if name in self._videos},
            audio=None if self._sound is None else place / "audio.wav",
        )
        self._folder.enter(row, replaced)
        return row

    def close(self) -> None:
        """Drop the take, unless it was saved."""
        with suppress(OSError):  # what is dropped need not be written in full
            self._files.close()
        shutil.rmtree(self._draft, ignore_errors=True)


def require_like_earlier(folder: Folder, streams: list[str]) -> None:
    """Refuse, before any take, cameras whose takes could not be trained on with the speaker's others."""
    if (own := folder.own()) and set(own[0].streams) != set(streams):
        raise InputError(
            f"This speaker is recorded with {' and '.join(own[0].streams) or 'ready-made features'}. "
            "Choose the same cameras under Set up, or begin anew under another name."
        )


def remove_unfinished(folder: Folder) -> None:
    """Clear away what a killed studio left of a take under way."""
    for draft in (folder.root / TAKES).glob(f"{UNFINISHED}*"):
        shutil.rmtree(draft, ignore_errors=True)
