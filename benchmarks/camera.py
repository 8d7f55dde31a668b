"""Finding and following the mouth in a phone's video, against only decoding it; and live at 720p."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from common import GRID, Row, need

from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import open_stream
from silentspeech.features.frontend import Frontend
from silentspeech.features.settings import FeatureSettings

RATE, TURNS = 25, 5
FILMS = {"at a phone's 12 Mbit/s": {"b": "12M"}, "without noise, compressed hard": {"crf": "23"}}


def swaying(size: tuple[int, int], noise: float) -> Iterator[np.ndarray]:
    """A GRID clip as a held camera of `size` (width, height) would see it, from near."""
    (path,) = sorted((GRID / "face").iterdir())[:1]
    frames = (frame for block in open_stream(path).blocks() for frame in block.frames)
    grain = np.random.default_rng(0).normal(0, noise, (size[1] + 100, size[0])).astype(np.int16)
    for n, frame in enumerate(frames):
        matrix = cv2.getRotationMatrix2D((160, 170), 5 + 2 * np.sin(n / 8), min(size) / 288)
        matrix[:, 2] += np.divide(size, 2) - (160, 170) + min(size) / 70 * np.sin([n / 6, n / 9])
        seen = cv2.warpAffine(frame, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        yield (seen + grain[n : n + size[1]]).clip(0, 255).astype(np.uint8)


def film(path: Path, options: dict[str, str]) -> Path:
    """1080p H.264 in portrait, stored on its side as phones do."""
    with av.open(str(path), "w") as video:
        stream = video.add_stream("libx264", RATE, {"preset": "veryfast", **options}, width=1920, height=1080)
        stream.set_display_rotation(-90)
        for frame in swaying((1080, 1920), 3 * ("b" in options)):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.rot90(frame).copy(), "gray")))
        video.mux(stream.encode())
    return path


def decode(path: Path) -> None:
    with av.open(str(path)) as video:
        video.streams.video[0].thread_count = 1
        for _ in video.decode(video=0):
            pass


def cpu(*works: Callable[[], object]) -> np.ndarray:
    """The median CPU seconds of each, timed in turns."""
    seconds = []
    for work in works * TURNS:
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return np.median(np.reshape(seconds, (TURNS, -1)), axis=0)


def measure(work: Path) -> Iterator[Row]:
    need()
    clips = [Recording(path.stem, streams={"lips": path}) for path in sorted((GRID / "face").iterdir())[1:6]]
    frontend = Frontend.fit(clips, FeatureSettings())
    for number, (case, options) in enumerate(FILMS.items()):
        path = work / f"phone-{number}.mp4"
        row = Recording("phone", streams={"lips": path if path.exists() else film(path, options)})
        if not frontend.read(row, {}).in_view.all():
            raise SystemExit(f"The face in {path} was lost.")
        ours, theirs = cpu(lambda row=row: frontend.read(row, {}), lambda path=path: decode(path))
        times = f"{ours:.2f} s", f"only decoding {theirs:.2f} s", f"{ours / theirs:.2f} of its time"
        yield Row(f"3 s of 1080p to features, {case}", *times, headline=True)

    frames = list(swaying((1280, 720), 3))
    empty = [np.ascontiguousarray(np.tile(frame[:, :320], 4)) for frame in frames]
    for case, seen in (("a face", frames), ("nobody", empty)):

        def watch(seen: list[np.ndarray] = seen) -> None:
            live = frontend.live(step=0.05)
            for n, frame in enumerate([*seen, *seen[::-1]] * 2):
                live.feed("lips", n / 30, frame)

        share = cpu(watch)[0] * 30 / (4 * len(seen))
        yield Row(f"features live at 720p and 30 frames a second, {case} in view", f"{share:.1%} of a core")
