"""`ssi import`, `ssi check`, `ssi inspect` and `ssi view`."""

import json
from pathlib import Path
from typing import Annotated, Literal, get_args

import typer
from typer import Argument, Option

import silentspeech
from silentspeech.cli.options import Corpus, Jobs, Json, Recipe, takes_recipe
from silentspeech.errors import UsageError

app = typer.Typer()

_Layout = Literal["ultraspeech", "aaa", "tal", "grid", "textgrid", "elan", "subtitles", "prompts"]


@app.command("import")
def import_(
    layout: Annotated[
        _Layout, Argument(metavar="LAYOUT", case_sensitive=False, help=f"{', '.join(get_args(_Layout))}.")
    ],
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The recordings, which stay untouched.")],
    table: Annotated[Path, Argument(metavar="TABLE", help="The corpus table to write.")],
    speaker: Annotated[str | None, Option(metavar="NAME", help="All are by this one speaker.")] = None,
    pattern: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=PATTERN", help="Such as 'tongue=us/{id}_{frame}.bmp'; can be repeated."),
    ] = None,
    prompts: Annotated[Path | None, Option(metavar="FILE", help="The prompt list.")] = None,
    rate: Annotated[float | None, Option(metavar="N", help="Images a second.  [default: 60]")] = None,
    fan: Annotated[bool, Option("--fan", help="Read raw ultrasound as the fan, not as scan lines.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing table.")] = False,
    tier: Annotated[str | None, Option(metavar="NAME", help="The tier that holds the sentences.")] = None,
    stream: Annotated[str, Option(metavar="lips|tongue", help="What a long video shows.")] = "lips",
) -> None:
    """Write a corpus table for a folder of recordings."""
    from silentspeech.report.corpus_text import describe_import

    patterns = {column.strip().lower(): text for column, _, text in (p.partition("=") for p in pattern or ())}
    if len(patterns) < len(pattern or ()) or not all(patterns.values()):
        raise UsageError('Give each column one pattern, as in --pattern "tongue=us/{id}_{frame}.bmp".')
    recordings = silentspeech.import_corpus(
        layout,
        folder,
        table,
        speaker=speaker,
        patterns=patterns,
        prompts=prompts,
        rate=rate,
        fan=fan,
        overwrite=overwrite,
        tier=tier,
        stream=stream.lower(),
    )
    print(describe_import(recordings, table))


@app.command()
@takes_recipe
def check(
    corpus: Corpus,
    recipe: Recipe,
    quick: Annotated[bool, Option("--quick", help="Read frames and sound only for a sample.")] = False,
    jobs: Jobs = None,
) -> None:
    """List every problem of a corpus, with its row and remedy."""
    from silentspeech.report.corpus_text import describe_check, describe_problem

    found = silentspeech.check(
        corpus, recipe, quick=quick, jobs=jobs, on_problem=lambda p: print(describe_problem(p), flush=True)
    )
    print(describe_check(found.problems, found.recordings, found.decoded))
    raise typer.Exit(1 if found.errors else 0)


@app.command()
@takes_recipe
def inspect(
    file: Annotated[Path, Argument(metavar="FILE", help="A stream, sound, table, model, HTK or Kaldi file.")],
    recipe: Recipe,
    row: Annotated[str | None, Option("--id", metavar="ID", help="One recording of a table.")] = None,
    sheet: Annotated[Path | None, Option(metavar="PNG", help="Draw frames with their region.")] = None,
    as_json: Json = False,
) -> None:
    """Say what a file or folder holds."""
    from silentspeech.report.corpus_text import describe_values

    description = silentspeech.inspect(file, recipe, row=row, sheet=sheet)
    print(json.dumps(description, ensure_ascii=False) if as_json else describe_values(description))


@app.command()
@takes_recipe
def view(
    corpus: Corpus,
    row: Annotated[str, Argument(metavar="ID", help="The recording.")],
    video: Annotated[Path, Argument(metavar="VIDEO", help="The MP4 file to write.")],
    recipe: Recipe,
    model: Annotated[
        Path | None, Option(metavar="FOLDER", help="A model, for its regions and the phones.")
    ] = None,
) -> None:
    """Write a recording as a video, with sound, regions and phones."""
    silentspeech.view(corpus, row, video, recipe, model=model)
    print(video)
