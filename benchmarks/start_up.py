"""What a user waits for before any work: the help text, and the first compilation of the kernels."""

from collections.abc import Iterator
from pathlib import Path

from common import SSI, Row, compile_kernels, fresh, timed, use_every_kernel


def measure(work: Path) -> Iterator[Row]:
    compile_kernels(work)
    yield Row("`ssi --help`", f"{min(timed(*SSI, '--help').wall for _ in range(5)):.2f} s")
    cache = fresh(work / "kernels")
    cold, warm = (use_every_kernel(work, NUMBA_CACHE_DIR=str(cache)) for _ in range(2))
    yield Row("first compilation of all kernels", f"{cold - warm:.0f} s")
