"""`ssi voice`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import silentspeech
from silentspeech.cli.options import Corpus, Jobs, ModelFolder, takes_changes
from silentspeech.wording import counted

app = typer.Typer()


@app.command()
@takes_changes
def voice(
    model: ModelFolder,
    corpus: Corpus,
    folder: Annotated[Path, Argument(metavar="VOICE", help="The folder to write the voice to.")],
    changes: dict[str, Any],
    phrases: Annotated[
        Path | None, Option(metavar="TABLE", help="Recordings to play as they are when their text is said.")
    ] = None,
    effort: Annotated[float, Option(metavar="X", help="Train this many times as long.")] = 1.0,
    jobs: Jobs = None,
) -> None:
    """Learn the speaker's own voice from recordings with sound."""
    records = silentspeech.learn_voice(
        model, corpus, folder, phrases=phrases, effort=effort, changes=changes, jobs=jobs
    )
    for speaker, record in records.items():
        parts = [
            (
                record.recordings,
                f"{record.minutes:.1f} minutes of speech in {counted(record.recordings, 'recording')}",
            ),
            (record.phrases, counted(len(record.phrases), "recorded phrase")),
            (record.left_out, f"{len(record.left_out)} left out"),
        ]
        print(f"{speaker}: {', '.join(text for present, text in parts if present)}")
