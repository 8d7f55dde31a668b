"""The entry point: exit status 0 when done, 1 for a problem in the input, 2 for wrong usage."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from silentspeech import __version__
from silentspeech.cli.terminal import showing_progress
from silentspeech.errors import InputError, UsageError, explain
from silentspeech.plugins import load_plugins

_INTERRUPTED = 130
"""The status with which Typer leaves on Ctrl-C."""

app = typer.Typer(
    help="Recognise speech from ultrasound images of the tongue and video of the lips.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
# In the order of the help.
for _name in ("main_job", "sweep", "recordings", "live", "names", "voice", "scoring", "text", "words", "htk"):
    app.add_typer(import_module(f"silentspeech.cli.commands.{_name}").app)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"silent-speech {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
    plugins: Annotated[
        list[Path] | None,
        typer.Option("--plugin", metavar="FILE", help="Run a Python file of plug-ins first."),
    ] = None,
) -> None:
    """The options that stand before a command."""
    for path in plugins or ():
        load_plugins(path)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line, and leave through `SystemExit`."""
    # BLAS's threads would only spin beside our own jobs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments is None:
        # Libraries and lexicons are many objects that live to the end: looking for cycles there finds none.
        gc.set_threshold(5_000, 100)
        atexit.register(gc.freeze)
        # A job that comes back from a kernel would wait 5 ms for a thread that runs Python.
        sys.setswitchinterval(2e-4)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with showing_progress():
            app(arguments, prog_name="ssi")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED and arguments is None:
            _leave_at_once()
        raise
    except (InputError, OSError) as error:
        print(explain(error), file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except MemoryError:
        print("Memory ran out. Rerun with fewer --jobs, smaller frames or more memory.", file=sys.stderr)
        sys.exit(1)


def _leave_at_once() -> None:
    """Python would wait for each thread and process to finish its recordings. All they write is drafts."""
    from multiprocessing import active_children

    for worker in active_children():
        worker.terminate()
    atexit._run_exitfuncs()  # frees the workers' semaphores
    sys.stdout.flush()
    os._exit(_INTERRUPTED)
