"""640×480 bitmaps to features, against the loop that anyone would write with OpenCV."""

import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from common import SSI, Row, timed

from silentspeech.formats.parameters import read_parameters

FOLDERS, FRAMES, RECORDINGS = 5, 240, 200
"""Rows share five folders, 370 MB: more than a processor caches, and little enough to write each time."""
CASES = {"320×240 region": (160, 120, 320, 240), "whole frame": (0, 0, 640, 480)}
ZIGZAG = sorted(np.ndindex(8, 8), key=lambda p: (sum(p), p[sum(p) % 2 == 0]))[:30]


def plain_loop(folder: Path, x: int, y: int, width: int, height: int) -> None:
    """The peer. It computes no derivatives and checks nothing."""
    cv2.setNumThreads(1)
    kept = tuple(np.transpose(ZIGZAG))
    for recording in range(RECORDINGS):
        rows = []
        for number in range(1, FRAMES + 1):
            image = cv2.imread(f"{folder}/{recording % FOLDERS}/{number}.bmp", cv2.IMREAD_GRAYSCALE)
            small = cv2.resize(image[y : y + height, x : x + width], (64, 64))
            rows.append(cv2.dct(small.astype(np.float32))[kept])
        np.save(folder / f"plain-{recording}.npy", rows)


def write_corpus(folder: Path) -> Path:
    """A mouth that opens and closes on a textured face, which lies differently in each folder's session."""
    random = np.random.default_rng(0)
    face = cv2.resize(
        random.integers(110, 200, (18, 24), np.uint8), (720, 560), interpolation=cv2.INTER_CUBIC
    )
    for session in range(FOLDERS):
        (folder / str(session)).mkdir(parents=True, exist_ok=True)
        for number in range(1, FRAMES + 1):
            image = cv2.ellipse(
                face.copy(), (340, 260), (110, int(35 + 30 * np.sin(number / 4))), 0, 0, 360, 30, -1
            )
            cv2.imwrite(f"{folder}/{session}/{number}.bmp", image[9 * session :, 7 * session :][:480, :640])
    rows = (f"r{number}\t{number % FOLDERS}\t{number % FOLDERS}\n" for number in range(RECORDINGS))
    (folder / "recordings.tsv").write_text("id\tlips\tsession\n" + "".join(rows))
    return folder / "recordings.tsv"


def measure(work: Path) -> Iterator[Row]:
    folder = work / "bitmaps"
    table = write_corpus(folder)
    for case, region in CASES.items():
        peer = timed(sys.executable, __file__, folder, *region).cpu
        for recipe, label in (("paper", ""), ("standard", ", sessions corrected")):
            out = folder / f"{recipe}-{region[2]}"
            options = "--recipe", recipe, "--set", f"lips.region={list(region)}", "--jobs", 1
            ours = timed(*SSI, "features", table, out, *options).cpu
            if recipe == "paper":
                theirs = np.load(folder / "plain-0.npy")
                gap = np.linalg.norm(read_parameters(out / "r0.htk").values[:, :30] - theirs)
                assert gap < 0.01 * np.linalg.norm(theirs), "the two do not compute the same coefficients"
            yield Row(
                f"{RECORDINGS * FRAMES:,} 640×480 bitmaps to features, {case}{label}",
                f"{ours:.1f} s",
                f"OpenCV loop {peer:.1f} s",
                f"{peer / ours:.1f}×",
                "2×, aim 4×",
            )


if __name__ == "__main__":
    plain_loop(Path(sys.argv[1]), *map(int, sys.argv[2:]))
