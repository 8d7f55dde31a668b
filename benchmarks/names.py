"""On GRID: a word that training never saw, added without takes and taught by five."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from common import GRID, RECIPES, Row, fresh, need

import silentspeech
from silentspeech.corpus.recording import Recording
from silentspeech.corpus.table import write_corpus
from silentspeech.evaluation.errors import Counts, count_errors

WORDS, TAKES = ("white", "green", "soon"), 5


def scores(model: Path, tests: Sequence[Recording], table: Path, word: str) -> tuple[float, float]:
    """In per cent: the sentences with `word` in which it is found, and word accuracy on the others."""
    found = silentspeech.decode(model, table, jobs=1)
    hits = [word in found[row.id].words for row in tests if word in row.text.split()]
    others = (
        count_errors(row.text.split(), found[row.id].words) for row in tests if word not in row.text.split()
    )
    return 100 * sum(hits) / len(hits), sum(others, Counts()).accuracy


def measure(work: Path) -> Iterator[Row]:
    need()
    folder, rows = fresh(work / "names"), silentspeech.read_corpus(GRID)
    tests, entries = (
        [row for row in rows if row.split == "test"],
        (GRID / "lexicon.txt").read_text().splitlines(),
    )
    write_corpus(folder / "test.tsv", tests)
    for name in (name for name in RECIPES if name != "paper"):
        for word in WORDS:
            own = folder / name / word
            write_corpus(own / "without.tsv", [row for row in rows if word not in row.text.split()])
            takes = [row for row in rows if word in row.text.split() and row.split == "train"]
            write_corpus(own / "takes.tsv", takes[:: len(takes) // TAKES][:TAKES])
            (own / "lexicon.txt").write_text("\n".join(one for one in entries if one.split()[0] != word))
            settings = {
                "lexicon": own / "lexicon.txt",
                "lips.region": [16, 8, 64, 48],
                "cache": folder / "cache",
            }
            silentspeech.train(
                own / "without.tsv", own / "trained", silentspeech.load_recipe(name, settings), jobs=1
            )
            silentspeech.Model.load(own / "trained").with_words([word]).save(own / "added")
            [[lesson]] = silentspeech.teach(
                own / "trained", own / "takes.tsv", own / "taught", jobs=1
            ).values()
            before, added, taught = (
                scores(own / model, tests, folder / "test.tsv", word)
                for model in ("trained", "added", "taught")
            )
            yield Row(
                f"GRID, {name}: '{word}' found, taught; other words; looks like",
                f"{taught[0]:.0f}%; {taught[1]:.1f}%; {lesson.looks_like or 'none'}",
                f"without takes {added[0]:.0f}%; {added[1]:.1f}%. Before, other words {before[1]:.1f}%",
                f"{taught[1] - before[1]:+.1f}",
            )
