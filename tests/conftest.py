import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from silentspeech.cli.main import main
from silentspeech.runtime import processes

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and peers beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return folder


@pytest.fixture(scope="session")
def htk():
    """The folder of HTK's programs."""
    found = shutil.which("HERest")
    if found is None:
        pytest.skip("HTK is not on PATH")
    return Path(found).parent


@pytest.fixture
def processes_at_once(monkeypatch):
    """However little work there is, processes are started for it."""
    monkeypatch.setattr(processes, "WORTH_SECONDS", -1)


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def ssi(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
