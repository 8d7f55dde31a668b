"""Writing one take as it is captured: a video for each stream, and the sound."""

import secrets
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import datetime
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import soundfile
from av.video.reformatter import ColorRange
from numpy.typing import NDArray

from silentspeech.arrays import Pixels
from silentspeech.corpus.recording import Recording
from silentspeech.files import UNFINISHED
from silentspeech.studio.catalogue import FLAGS
from silentspeech.studio.flags import Watch, same_view, stored_flags
from silentspeech.studio.folder import Folder
from silentspeech.studio.layout import TAKES
from silentspeech.studio.messages import Refusal
from silentspeech.studio.speaker import MATERIAL, Speaker
from silentspeech.studio.tables import flush_to_disk

MAX_SECONDS = 120
MIN_FRAMES = 5

_LEAST_SECONDS, _LETTERS_A_SECOND = 0.45, 40
"""A take is at least this long, and longer for each letter. Nobody mouths half as fast again."""
_TICK = Fraction(1, 10_000)
_CODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "16", "threads": "1"}


class _Video:
    """H.264 that a browser can replay, with every frame at its capture time and all 256 grey levels."""

    def __init__(self, path: Path, shape: tuple[int, ...], files: ExitStack) -> None:
        self.path = path
        self._shape = height, width = shape[0] + shape[0] % 2, shape[1] + shape[1] % 2  # as H.264 needs
        self._planes = np.full((height * 3 // 2, width), 128, np.uint8)
        self._container = files.enter_context(av.open(str(path), "w"))
        self._stream = self._container.add_stream("libx264", 60, _CODING)
        self._stream.codec_context.height, self._stream.codec_context.width = self._shape
        self._stream.time_base = self._stream.codec_context.time_base = _TICK
        self._stream.codec_context.color_range = ColorRange.JPEG
        self._first = shape

    def write(self, time: float, image: Pixels) -> None:
        """The same view at another size is scaled: a camera under load can lower its resolution."""
        height, width = self._shape
        if not same_view(image.shape, self._first):
            raise Refusal("view-changed", stream=self.path.stem)
        self._planes[:height] = image if image.shape == self._shape else cv2.resize(image, (width, height))
        frame = av.VideoFrame.from_ndarray(self._planes, "yuv420p")
        frame.pts, frame.time_base, frame.color_range = round(time / _TICK), _TICK, ColorRange.JPEG
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode())


def new_row(speaker: Speaker, text: str, material: str = "") -> Recording:
    """The labels of a take made now: of a prompt in the chosen list, or else of this `material`."""
    profile = speaker.profile
    return Recording(
        f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}",
        text,
        speaker=profile.speaker,
        session=profile.session,
        mode=profile.mode,
        system=profile.system,
        repetition="" if material else str(profile.repetitions.get(profile.material, 1)),
        extra={MATERIAL: material or profile.material},
    )


class Take:
    """A take of `row` that began at `start` seconds. Its files are hidden until `finish`.

    In them, times count from the first frame.
    """

    def __init__(self, speaker: Speaker, streams: Sequence[str], row: Recording, start: float) -> None:
        self._speaker, self._row, self._start = speaker, row, start
        self._watches = {stream: Watch() for stream in streams}
        self._draft = speaker.folder.root / TAKES / f"{UNFINISHED}{row.id}"
        self._draft.mkdir(parents=True)
        self._files = ExitStack()
        self._videos: dict[str, _Video] = {}
        self._sound: soundfile.SoundFile | None = None
        self._origin: float | None = None

    def frame(self, stream: str, time: float, image: Pixels) -> None:
        """Add a frame."""
        if time < (self._start if self._origin is None else self._origin) or stream not in self._watches:
            return
        if self._origin is None:
            self._origin = time
        if time - self._origin > MAX_SECONDS:
            raise Refusal("take-too-long", seconds=MAX_SECONDS)
        if stream not in self._videos:
            self._videos[stream] = _Video(self._draft / f"{stream}.mp4", image.shape, self._files)
        self._videos[stream].write(time - self._origin, image)
        self._watches[stream].see(time, image)

    def sound(self, time: float, samples: NDArray[np.int16], rate: int) -> None:
        """Add the samples that start at `time`, `rate` of them a second."""
        if self._origin is None or not -len(samples) / rate < time - self._origin <= MAX_SECONDS:
            return
        if self._sound is None:
            file = self._files.enter_context((self._draft / "audio.wav").open("wb"))
            self._sound = self._files.enter_context(soundfile.SoundFile(file, "w", rate, 1))
            start = round((time - self._origin) * rate)
            samples = np.pad(samples, (max(0, start), 0))[max(0, -start) :]
        self._sound.write(samples)

    def finish(self, stop: float) -> tuple[Recording, bool]:
        """Put the files safely on disk. Returns the row, with its flags, and whether the take is spoilt."""
        letters = sum(map(str.isalnum, self._row.text))
        if stop - self._start < _LEAST_SECONDS + letters / _LETTERS_A_SECOND:
            raise Refusal("take-too-short")
        for stream, watch in self._watches.items():
            if len(watch.times) < MIN_FRAMES:
                raise Refusal("no-frames", stream=stream)
        for video in self._videos.values():
            video.finish()
        self._files.close()
        for file in self._draft.iterdir():
            flush_to_disk(file)
        recipe = self._speaker.recipe()  # refuses one who is gone, while the files can still be dropped
        place = self._draft.replace(self._draft.with_name(self._row.id))
        row = replace(
            self._row,
            streams={stream: place / self._videos[stream].path.name for stream in self._watches},
            audio=None if self._sound is None else place / "audio.wav",
        )
        flags = [one for watch in self._watches.values() for one in watch.flags(self._start, stop)]
        for stream, size in self._speaker.sizes().items():
            if stream in self._watches:
                flags += self._watches[stream].view_flags(size[::-1], not recipe.stream(stream).region)
        flags += stored_flags(row, recipe)
        kinds = " ".join(dict.fromkeys(flag.kind for flag in flags))
        return replace(row, extra={**row.extra, FLAGS: kinds}), any(flag.spoils for flag in flags)

    def close(self) -> None:
        """Drop the take, unless it was finished."""
        with suppress(OSError):  # what is dropped need not be written in full
            self._files.close()
        shutil.rmtree(self._draft, ignore_errors=True)


def require_like_earlier(speaker: Speaker, streams: Sequence[str]) -> None:
    """Refuse, before any take, cameras whose takes could not be trained on with the speaker's others."""
    if (own := speaker.rows()) and set(own[0].streams) != set(streams):
        raise Refusal("other-cameras", streams=list(own[0].streams) or ["features"])


def remove_unfinished(folder: Folder) -> None:
    """Clear away what a killed studio left of a take under way."""
    for draft in (folder.root / TAKES).glob(f"{UNFINISHED}*"):
        shutil.rmtree(draft, ignore_errors=True)
