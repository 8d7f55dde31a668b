"""On facial EMG: from one vocalized session to other sessions, and to silent speech."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from common import SHARED, Row, fresh, need

import silentspeech
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.table import write_corpus
from silentspeech.evaluation.errors import Counts, count_errors

EMG = SHARED / "data" / "emg-uka"
LONG_SESSION = "101"
CLOSED_LIST = {"lm_text": EMG / "test-words.txt", "lm.vocabulary": "text"}
"""The corpus's own protocol: only the words of the test sentences can be recognised."""


def table(path: Path, rows: Sequence[Recording]) -> Path:
    write_corpus(path, rows)
    return path


def scored(model: Path, corpus: Path) -> str:
    found = silentspeech.decode(
        model, corpus, split="test", lm="loop", confidences=False, changes=CLOSED_LIST
    )
    said = silentspeech.references(model, corpus, split="test")
    counts = [count_errors(said[key], found[key].words) for key in said]
    return f"{sum(counts, Counts()).accuracy:.1f}% ({sum(not one.errors for one in counts)} of {len(counts)})"


def measure(work: Path) -> Iterator[Row]:
    need()
    folder, rows = fresh(work / "modes"), silentspeech.read_corpus(EMG / "modes.tsv")
    tables = {
        key: table(folder / f"{'-'.join(key)}.tsv", [row for row in rows if (row.session, row.mode) == key])
        for key in sorted({(row.session, row.mode) for row in rows})
    }
    recipe = silentspeech.load_recipe("standard", {"lexicon": EMG / "lexicon.txt", "lm.order": 2})
    long, pooled = folder / "the long session", folder / "all sessions"
    silentspeech.train(tables[LONG_SESSION, "vocalized"], long, recipe, jobs=1)
    for key, corpus in tables.items():
        yield Row(f"trained on the long session, tested on {' '.join(key)}", scored(long, corpus))
    for (session, mode), corpus in tables.items():
        if session != LONG_SESSION:
            silentspeech.adapt(long, corpus, adapted := folder / f"{session}-{mode}", jobs=1)
            for other in ("vocalized", "silent"):
                name = f"then adapted to {session} {mode}, tested on {session} {other}"
                yield Row(name, scored(adapted, tables[session, other]))
    silentspeech.train(EMG / "modes.tsv", pooled, recipe, jobs=1)
    for key, corpus in tables.items():
        yield Row(f"trained on all sessions, tested on {' '.join(key)}", scored(pooled, corpus))
