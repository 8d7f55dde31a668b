"""On GRID: the share of a prompt list that `ssi import prompts` finds in clips joined with uneven rests."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from common import GRID, Row, need

import silentspeech
from silentspeech.corpus.spans import span_of
from silentspeech.corpus.streams import recording_stream
from silentspeech.formats.table import read_table

RATE, LONGEST_REST, TOLERANCE = 25, 3.0, 0.15


def found_share(work: Path, split: str = "test", count: int = 200) -> float:
    """A sentence is found if its row holds its words, by the corpus's own times, and no others."""
    rows = [row for row in silentspeech.read_corpus(GRID) if row.split == split][:count]
    times: dict[str, list[float]] = {}
    for _, cells in read_table(GRID / "word-times.tsv", lambda header: "id" in header).records():
        if cells["word"] not in ("sil", "sp"):
            times.setdefault(cells["id"], []).extend([float(cells["start"]), float(cells["end"])])
    random, speech, written = np.random.default_rng(0), [], 0
    work.mkdir(parents=True, exist_ok=True)
    with av.open(str(work / "long.mkv"), "w") as film:
        video = film.add_stream("ffv1", RATE, width=96, height=64, pix_fmt="gray")
        for row in rows:
            frames = np.concatenate([block.frames for block in recording_stream(row, "lips").blocks()])
            speech.append(written / RATE + np.array([min(times[row.id]), max(times[row.id])]))
            for frame in [*frames, *[frames[-1]] * random.integers(LONGEST_REST * RATE)]:
                film.mux(video.encode(av.VideoFrame.from_ndarray(frame, "gray")))
                written += 1
        film.mux(video.encode())
    (work / "list.txt").write_text("\n".join(row.text for row in rows))
    made = silentspeech.import_corpus(
        "prompts", work / "long.mkv", work / "long.tsv", prompts=work / "list.txt", overwrite=True
    )
    spans, edges = {row.text: span_of(row) for row in made}, [[0, 0], *speech, [np.inf] * 2]
    return np.mean(
        [
            row.text in spans
            and before[1] - TOLERANCE <= spans[row.text].start <= own[0] + TOLERANCE
            and own[1] - TOLERANCE <= spans[row.text].end <= after[0] + TOLERANCE
            for row, before, own, after in zip(rows, edges, edges[1:], edges[2:], strict=False)
        ]
    )


def measure(work: Path) -> Iterator[Row]:
    need()
    yield Row(
        "GRID's test clips in one recording, sentences found",
        f"{found_share(work / 'long'):.1%}",
    )
