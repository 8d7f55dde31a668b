"""What a second job gains in wall time, beside what the machine gives two separate processes."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from common import GRID, SSI, Row, compile_kernels, fresh, paper_recipe, paper_task, timed

ROUNDS = 3


def measure(work: Path) -> Iterator[Row]:
    task = paper_task(work)
    compile_kernels(work)
    grid = ["--lexicon", GRID / "lexicon.txt", "--set", "lips.region=[16,8,64,48]"]
    yield gain("a whole run at the paper's scale", work, "run", task, *paper_recipe(task))
    yield gain("a whole run of `standard` on GRID", work, "run", GRID, *grid)


def gain(name: str, work: Path, command: str, corpus: Path, *options: object) -> Row:
    """Medians of rounds that take turns, because the machine's pace drifts."""

    def wall(jobs: int, out: str = "first") -> float:
        return timed(*SSI, command, corpus, fresh(work / "jobs" / out), *options, "--jobs", jobs).wall

    def both() -> float:
        with ThreadPoolExecutor(2) as pool:
            return max(pool.map(wall, (1, 1), ("first", "second")))

    one, two, pair = map(median, zip(*((wall(1), wall(2), both()) for _ in range(ROUNDS)), strict=True))
    fresh(work / "jobs")
    return Row(
        f"`--jobs 2`, wall: {name}",
        f"{two:.1f} s",
        f"`--jobs 1` {one:.1f} s; two such processes at once {pair:.1f} s ({2 * one / pair:.2f}×)",
        f"{one / two:.2f}×",
        headline=command == "run",
    )
