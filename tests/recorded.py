"""Small recordings with known content, for the tests of readers, importers and checks."""

from fractions import Fraction

import av
import cv2
import kaldi_native_io
import numpy as np

from silentspeech.corpus.streams import open_stream


def moving(count, shape=(24, 32), seed=0):
    """A bright spot that wanders over a ramp, with a little noise."""
    y, x = np.indices(shape)
    phase = np.arange(count)[:, None, None] / 5
    spot = np.exp(-((x - shape[1] * (0.5 + 0.2 * np.sin(phase))) ** 2 + (y - shape[0] / 2) ** 2) / 20)
    noise = np.random.default_rng(seed).normal(0, 2, (count, *shape))
    return (30 + 100 * y / shape[0] + 100 * spot + noise).astype(np.uint8)


def write_images(folder, frames, numbers=None, name="{}.bmp"):
    folder.mkdir(parents=True, exist_ok=True)
    for number, frame in zip(numbers or range(1, len(frames) + 1), frames, strict=True):
        path = folder / name.format(number)
        path.write_bytes(cv2.imencode(path.suffix, frame)[1].tobytes())
    return folder


def write_video(path, frames, times=None, rate=25, codec="ffv1", pixels="gray", source="gray", options=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        video = container.add_stream(codec, rate, {"threads": "1", **(options or {})})
        video.codec_context.height, video.codec_context.width = frames.shape[1:3]
        video.codec_context.pix_fmt = pixels
        if times is not None:
            video.codec_context.time_base = Fraction(1, 1000)
        for index, values in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(values, source)
            if times is not None:
                frame.pts, frame.time_base = round(times[index] * 1000), Fraction(1, 1000)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    return path


def write_ult(path, frames, rate="100", start="0.5", ending=".param"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(frames.tobytes())
    path.with_name(path.stem + ending).write_bytes(
        f"NumVectors={frames.shape[1]}\r\nPixPerVector={frames.shape[2]}\nZeroOffset=20\r\nAngle=0.05\n"
        f"FramesPerSec={rate}\nTimeInSecsOfFirstFrame={start}".encode()
    )
    return path


def write_rows(path, *rows):
    """A table whose rows are given with `|` between their cells."""
    path.write_text("".join(row.replace("|", "\t") + "\n" for row in rows), encoding="utf-8")
    return path


def read_all(source, region=None, **options):
    """The times and frames of a stream, or of the one at a path."""
    stream = source if hasattr(source, "blocks") else open_stream(source, **options)
    times, frames = zip(*stream.blocks(region), strict=True)
    return np.concatenate(times), np.concatenate(frames)


def write_ark(path, matrices, text=False, compression=None):
    """An archive, and a script file beside it."""
    target = f"ark,scp{',t' * text}:{path},{path.with_suffix('.scp')}"
    kind = kaldi_native_io.CompressedMatrixWriter if compression else kaldi_native_io.FloatMatrixWriter
    with kind(target) as writer:
        for key, values in matrices.items():
            method = [getattr(kaldi_native_io.CompressionMethod, compression)] if compression else []
            writer.write(key, values.astype("f4"), *method)
