"""Accuracy on real recordings. With `-s`, these tests print the figures of docs/words.md."""

import csv

import av
import numpy as np
import pytest

from silentspeech import load_recipe, read_corpus, study_words
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.streams import recording_stream
from silentspeech.corpus.table import write_corpus

DEVELOPMENT_SPEAKERS = {"it01", "it03", "it05", "it09", "pl02", "pl04"}
PLAIN_SCRIPT = 57.9


def studied(table, out):
    return [study_words(table, out, load_recipe(name), jobs=1).cells[0] for name in ("paper", "standard")]


def pooled(cell, developed):
    own = [found for name, found in cell.speakers.items() if (name in DEVELOPMENT_SPEAKERS) == developed]
    return np.average([found.pooled for found in own], weights=[found.takes for found in own])


def test_tracked_tongues(shared, tmp_path):
    paper, standard = studied(shared / "data" / "tongue-words", tmp_path)
    for cell in (paper, standard):
        groups = f"development {pooled(cell, True):.1f}, others {pooled(cell, False):.1f}"
        print(f"\ntongues: all {cell.accuracy.pooled:.1f}, {groups}")
    assert paper.accuracy.takes == 975
    assert paper.accuracy.pooled == pytest.approx(PLAIN_SCRIPT, abs=2)
    assert 100 - standard.accuracy.pooled <= 0.75 * (100 - max(PLAIN_SCRIPT, paper.accuracy.pooled))
    assert pooled(standard, False) > pooled(paper, False) + 10


@pytest.fixture(scope="module")
def grid_words(shared, tmp_path_factory):
    """The first five takes of each word in GRID's test sentences, with a frame to spare on either side."""
    folder, grid = tmp_path_factory.mktemp("grid-words"), shared / "data" / "grid-s1"
    sentences = {row.id: row for row in read_corpus(grid) if row.split == "test"}
    with (grid / "word-times.tsv").open() as file:
        times = [row for row in csv.DictReader(file, delimiter="\t") if row["id"] in sentences]
    rows, counts, mouths = [], {}, {}
    for time in times:
        word, key = time["word"], time["id"]
        counts[word] = counts.get(word, 0) + 1
        if counts[word] > 5:
            continue
        if key not in mouths:
            blocks = recording_stream(sentences[key], "lips").blocks((16, 8, 64, 48))
            mouths = {key: np.concatenate([block.frames for block in blocks])}
        first, last = (round(25 * float(time[edge])) for edge in ("start", "end"))
        path = folder / f"{word}_{counts[word]}.avi"
        with av.open(str(path), "w") as container:
            video = container.add_stream("rawvideo", 25, width=64, height=48, pix_fmt="gray")
            for frame in mouths[key][max(first - 1, 0) : last + 1]:
                container.mux(video.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        rows.append(Recording(path.stem, word, {"lips": path}, repetition=str(counts[word])))
    return rows


@pytest.mark.parametrize("references", [2, 4])
def test_words_cut_from_lip_video(grid_words, tmp_path, references):
    write_corpus(
        tmp_path / "recordings.tsv", [row for row in grid_words if int(row.repetition) <= references + 1]
    )
    paper, standard = (cell.accuracy for cell in studied(tmp_path, tmp_path / "out"))
    print(f"\nGRID, {references} references, {paper.takes} takes: {paper.pooled:.1f}, {standard.pooled:.1f}")
    assert paper.pooled > 12  # chance is 2%
    assert standard.pooled > paper.pooled + 24
