"""`ssi score` and `ssi compare`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import silentspeech
from silentspeech.cli.options import Json, LmName
from silentspeech.language.orders import BIGRAM

app = typer.Typer()


@app.command()
def score(
    reference: Annotated[Path, Argument(metavar="REF", help="What was said: ID<TAB>text, or an MLF.")],
    hypothesis: Annotated[Path, Argument(metavar="HYP", help="What was recognised, in either form.")],
    ids: Annotated[Path | None, Option(metavar="FILE", help="Score only the ids in this file.")] = None,
    as_json: Json = False,
) -> None:
    """Count word errors, as HResults does."""
    from silentspeech.report.run_text import describe_score

    result = silentspeech.score(reference, hypothesis, ids)
    print(json.dumps(asdict(result)) if as_json else describe_score(result))


@app.command()
def compare(
    first: Annotated[
        Path, Argument(metavar="RUN", help="The output folder of a run, or a file of hypotheses.")
    ],
    second: Annotated[Path, Argument(metavar="OTHER_RUN", help="Another, on the same test sentences.")],
    lm: LmName = BIGRAM,
    reference: Annotated[
        Path | None, Option(metavar="FILE", help="What was said, for files of hypotheses.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Test whether two runs really differ."""
    from silentspeech.report.run_text import describe_differences

    found = silentspeech.compare(first, second, lm, reference)
    print(
        json.dumps({name: asdict(d) for name, d in found.items()}) if as_json else describe_differences(found)
    )
