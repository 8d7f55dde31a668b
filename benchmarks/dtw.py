"""DTW against dtaidistance, one word against 150 references, and a study of the paper's size."""

import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import SSI, Row, timed
from dtaidistance import dtw_ndim
from threadpoolctl import threadpool_limits

from silentspeech.corpus.table import read_corpus, write_corpus
from silentspeech.formats.dictionary import read_dictionary
from silentspeech.resources import data_folder
from silentspeech.runtime.workers import Threads, available_cores
from silentspeech.simulate.corpus import simulate_words
from silentspeech.words.dtw import References
from silentspeech.words.exemplar import Exemplar
from silentspeech.words.recogniser import WordRecogniser
from silentspeech.words.settings import WordSettings

RECIPES = ("paper", "standard")
STREAMS = ("tongue", "lips")


def measure(work: Path) -> Iterable[Row]:
    with threadpool_limits(1):
        yield pairs()
        yield from one_word()
    yield from study(work)


def seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The median CPU time of a call."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return float(np.median(times))


def takes(count: int, values: int, seed: int = 0) -> list[np.ndarray]:
    random = np.random.default_rng(seed)
    return [random.standard_normal((random.integers(70, 141), values), np.float32) for _ in range(count)]


def pairs() -> Row:
    """Our time includes preparing the references; the peer is given unit vectors."""
    queries, references = takes(20, 90), takes(150, 90, 1)
    units = [
        [x.astype(float) / np.linalg.norm(x, axis=1, keepdims=True) for x in xs]
        for xs in (queries, references)
    ]
    found = {}

    def ours() -> None:
        prepared = References(references)
        found["ours"] = [prepared.distances(query) for query in queries]

    def theirs() -> None:
        found["theirs"] = [[dtw_ndim.distance_fast(q, r) ** 2 / 2 for r in units[1]] for q in units[0]]

    product, peer = (1e6 * seconds(work, 3) / len(queries) / len(references) for work in (ours, theirs))
    np.testing.assert_allclose(found["ours"], found["theirs"], rtol=1e-4)
    work = "cosine DTW, a pair of 70-140 frames of 90 values; equal results"
    return Row(work, f"{product:.0f} µs", f"dtaidistance {peer:.0f} µs", f"{peer / product:.1f}×")


def one_word() -> Iterable[Row]:
    statics = [dict(zip(STREAMS, np.split(take, 2, axis=1), strict=True)) for take in takes(160, 60)]
    references = [Exemplar(str(n % 50), str(n // 50), own) for n, own in enumerate(statics[:150])]
    for recipe in RECIPES:
        rank = WordRecogniser(references, WordSettings.preset(recipe), 60).rank
        each = seconds(lambda rank=rank: list(map(rank, statics[150:]))) / 10
        yield Row(f"one word against 150 references, two streams, {recipe}", f"{1e3 * each:.1f} ms")


def study(work: Path, speakers: int = 4, systems: tuple[str, ...] = ("portable", "fixed")) -> Iterable[Row]:
    """Six simulated lists stand for every speaker and system. Long words give takes the paper's length."""
    lexicon = read_dictionary(data_folder("corpora") / "demo-lexicon.txt")
    words = sorted(lexicon, key=lambda word: -len(lexicon[word][0]))[:50]
    sizes, workers = dict.fromkeys(STREAMS, (64, 64)), Threads(available_cores())
    table = simulate_words(work / "words", words, systems=["fixed"], sizes=sizes, workers=workers)
    rows = [
        replace(row, id=f"{speaker}_{system}_{row.id}", speaker=str(speaker), system=system)
        for row in read_corpus(table)
        for speaker in range(speakers)
        for system in systems
    ]
    write_corpus(table, rows)
    for recipe in RECIPES:
        cost = timed(*SSI, "words", table, work / f"words-{recipe}", "--recipe", recipe)
        product = f"{cost.wall:.0f} s on {workers.jobs} cores ({cost.cpu:.0f} s CPU, {cost.megabytes:.0f} MB)"
        yield Row(f"word study of {len(rows):,} takes from 64×64 video, {recipe}", product)
