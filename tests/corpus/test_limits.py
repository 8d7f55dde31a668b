"""Headers that promise too much, and damaged files, are refused within a cap on memory and time."""

import struct
import subprocess
import sys
import zlib
from contextlib import suppress

import numpy as np
import pytest
import soundfile

from recorded import moving, read_all, write_images, write_rows, write_ult, write_video
from silentspeech.corpus.frames import MAX_FRAMES
from silentspeech.errors import InputError
from silentspeech.formats.table import MAX_TABLE_BYTES

CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
import silentspeech
for path in sys.argv[1:]:
    try:
        print("accepted", silentspeech.inspect(path))
    except silentspeech.InputError as error:
        print(error)
"""


def patched(path, offset, content):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(content)
    return path


def grown(path, size):
    with path.open("ab") as file:
        file.truncate(size)
    return path


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_what_is_past_the_limits_is_refused_quickly(tmp_path):
    def series(name, suffix="bmp"):
        return write_images(tmp_path / name, moving(1), name="{}." + suffix) / f"1.{suffix}"

    png = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 Cmono\nFRAME\n" + bytes(99))
    (tmp_path / "a.ark").write_bytes(b"a \0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 2**31 - 1))
    (tmp_path / "a.htk").write_bytes(struct.pack(">iihh", 2**31 - 1, 100_000, 400, 9) + bytes(400))
    soundfile.write(tmp_path / "a.wav", np.zeros(7000), 1)
    cases = {
        patched(series("wide"), 18, struct.pack("<ii", 2**30, 2**30)).parent: "a side must be 1 to 8192",
        patched(series("hollow"), 18, struct.pack("<ii", 8000, 8000)).parent: "truncated",
        patched(series("png", "png"), 12, png + struct.pack(">I", zlib.crc32(png))).parent: "limit of 8192",
        write_images(tmp_path / "far", moving(4), [1, 2, 3, 10**15]): "limit of 500,000 frames",
        grown(write_ult(tmp_path / "a.ult", moving(1, (2, 2))), 4 * (MAX_FRAMES + 1)): "limit of 500,000",
        write_video(tmp_path / "a.mkv", moving(2), [0, 10**5]): "7,200 seconds",
        tmp_path / "a.wav": "1 samples a second",
        tmp_path / "a.y4m": "Copy or export it again",
        tmp_path / "a.ark": "truncated",
        tmp_path / "a.htk": "promises 2147483647 frames",
        grown(write_rows(tmp_path / "a.tsv", "id|lips"), MAX_TABLE_BYTES + 1): "limit of 128 MB",
    }
    done = subprocess.run([sys.executable, "-c", CAPPED, *cases], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for cause, message in zip(cases.values(), done.stdout.splitlines(), strict=True):
        assert cause in message


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "series/1.bmp"])
def test_damaged_bytes_give_frames_or_our_own_error(tmp_path, name):
    path = tmp_path / name
    if path.suffix == ".bmp":
        source = write_images(path.parent, moving(2))
    else:
        source = write_video(path, moving(5), codec="libx264", pixels="yuv420p")
    whole, random = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for _ in range(40):
        content = whole.copy()
        content[random.integers(54 if path.suffix == ".bmp" else len(whole), size=4)] = random.integers(
            256, size=4
        )
        path.write_bytes(content.tobytes())
        with suppress(InputError):
            times, frames = read_all(source)
            assert len(times) == len(frames) and (np.diff(times) > 0).all()
