"""640×480 bitmaps to features, against the loop that anyone would write with OpenCV."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from common import SSI, Row, fresh, timed

SESSIONS, FRAMES, RECORDINGS = 5, 240, 200
"""Recordings link to the files of five, 370 MB: more than a processor caches, and quick to write."""
CASES = {"default settings": None, "320×240 region": (160, 120, 320, 240), "whole frame": (0, 0, 640, 480)}
ZIGZAG = sorted(np.ndindex(8, 8), key=lambda p: (sum(p), p[sum(p) % 2 == 0]))[:30]


def plain_loop(folder: Path, x: int, y: int, width: int, height: int, resizing: int, count: int) -> None:
    """The peer. It is told the region, corrects no pose, computes no derivatives and checks nothing."""
    cv2.setNumThreads(1)
    kept = tuple(np.transpose(ZIGZAG))
    for recording in range(count):
        rows = []
        for number in range(1, FRAMES + 1):
            image = cv2.imread(f"{folder}/{recording}/{number}.bmp", cv2.IMREAD_GRAYSCALE)
            small = cv2.resize(image[y : y + height, x : x + width], (64, 64), interpolation=resizing)
            rows.append(cv2.dct(small.astype(np.float32))[kept])
        np.save(folder / f"plain-{recording}.npy", rows)


def write_corpus(folder: Path) -> Path:
    """A mouth that opens and closes on a textured face, which lies differently in each session."""
    random = np.random.default_rng(0)
    face = cv2.resize(
        random.integers(110, 200, (18, 24), np.uint8), (720, 560), interpolation=cv2.INTER_CUBIC
    )
    for session in range(SESSIONS):
        (folder / str(session)).mkdir(parents=True, exist_ok=True)
        for number in range(1, FRAMES + 1):
            image = cv2.ellipse(
                face.copy(), (340, 260), (110, int(35 + 30 * np.sin(number / 4))), 0, 0, 360, 30, -1
            )
            cv2.imwrite(f"{folder}/{session}/{number}.bmp", image[9 * session :, 7 * session :][:480, :640])
    for recording in range(SESSIONS, RECORDINGS):
        shutil.copytree(folder / str(recording % SESSIONS), folder / str(recording), copy_function=os.link)
    rows = (f"r{number}\t{number}\n" for number in range(RECORDINGS))
    (folder / "recordings.tsv").write_text("id\tlips\n" + "".join(rows))
    return folder / "recordings.tsv"


def measure(work: Path) -> Iterator[Row]:
    """The `standard` recipe. The table names no session, so each recording's pose is found and undone."""
    # Not at the top: the peer runs this file, and must not pay for them.
    from jobs import gain

    from silentspeech.corpus.table import read_corpus
    from silentspeech.features.frontend import Frontend
    from silentspeech.features.settings import FeatureSettings
    from silentspeech.formats.parameters import read_parameters

    folder = fresh(work / "bitmaps")
    table = write_corpus(folder)
    proposed = Frontend.fit(read_corpus(table), FeatureSettings()).views["lips"].region
    (folder / "one.tsv").write_text("id\tlips\nr0\t0\n")
    for case, given in CASES.items():
        region, out = given or proposed, folder / case
        linear, area = (
            timed(sys.executable, __file__, folder, *region, resizing, RECORDINGS).cpu
            for resizing in (cv2.INTER_LINEAR, cv2.INTER_AREA)
        )
        setting = "--set", f"lips.region={list(region)}"
        timed(*SSI, "features", folder / "one.tsv", out / "paper", "--recipe", "paper", *setting)
        theirs = np.load(folder / "plain-0.npy")
        gap = np.linalg.norm(read_parameters(out / "paper" / "r0.htk").values[:, :30] - theirs)
        assert gap < 0.01 * np.linalg.norm(theirs), "the two do not compute the same coefficients"
        ours = timed(*SSI, "features", table, out, "--jobs", 1, *(setting if given else ())).cpu
        yield Row(
            f"{RECORDINGS * FRAMES:,} 640×480 bitmaps to features, {case}",
            f"{ours:.1f} s",
            f"OpenCV loop {area:.1f} s ({linear:.1f} s if it resizes without averaging)",
            f"{area / ours:.1f}× ({linear / ours:.1f}×)",
        )
    yield gain("bitmaps to features, default settings", work, "features", table)


if __name__ == "__main__":
    plain_loop(Path(sys.argv[1]), *map(int, sys.argv[2:]))
