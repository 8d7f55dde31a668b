"""`ssi export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import silentspeech
from silentspeech.cli.options import Jobs, ModelFolder

app = typer.Typer()


@app.command()
def export(
    model: ModelFolder,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The folder to write to.")],
    corpus: Annotated[
        Path | None, Option(metavar="TABLE", help="Also write these recordings' features.")
    ] = None,
    split: Annotated[str | None, Option(metavar="train|dev|test", help="Only these recordings.")] = None,
    speaker: Annotated[str | None, Option(metavar="NAME", help="Whose model, if there are several.")] = None,
    jobs: Jobs = None,
) -> None:
    """Write a model for plain HVite, and print its command line."""
    command = silentspeech.export(model, folder, corpus, split=split, speaker=speaker, jobs=jobs)
    print(f"cd {shlex.quote(folder.as_posix())}\n{shlex.join(command)}")
