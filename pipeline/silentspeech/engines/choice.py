"""Opening an engine by its name."""

from pathlib import Path

from silentspeech.engines.interface import Engine
from silentspeech.runtime.workers import Workers


def open_engine(name: str, work: Path, workers: Workers, htk_path: Path | None = None) -> Engine:
    """The engine `builtin` or `htk`. Only HTK uses the folder `work`, and the programs in `htk_path`."""
    if name == "htk":
        from silentspeech.engines.htk.engine import HtkEngine

        return HtkEngine(work, workers, htk_path)
    from silentspeech.engines.builtin import BuiltinEngine

    return BuiltinEngine(workers)
