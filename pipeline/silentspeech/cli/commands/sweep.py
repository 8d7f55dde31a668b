"""`ssi sweep`."""

from typing import Annotated, Any

import typer
from typer import Option

import silentspeech
from silentspeech.cli.options import Cluster, Corpus, Jobs, Out, Recipe, option_value, takes_recipe
from silentspeech.errors import UsageError

app = typer.Typer()


@app.command()
@takes_recipe
def sweep(
    corpus: Corpus,
    out: Out,
    recipe: Recipe,
    vary: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="A setting's values; can be repeated.")
    ] = None,
    folds: Annotated[int | None, Option(min=2, metavar="N", help="Test every row once, in N folds.")] = None,
    fold_by: Annotated[
        str | None, Option(metavar="COLUMN", help="Such as session.  [default: sentence]")
    ] = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Run every combination of settings, and compare them."""
    from silentspeech.report.sweep_report import describe_sweep

    values: dict[str, Any] = {}
    for given in vary or ():
        key, equals, listed = given.partition("=")
        if not equals or key in values:
            raise UsageError(
                f"--vary {given}: name each key once, with its values, as in streams=tongue,lips."
            )
        values[key] = option_value(f"[{listed}]", f"--vary {key}")
    results = silentspeech.sweep(
        corpus, out, values, recipe, folds=folds, fold_by=fold_by, jobs=jobs, cluster=cluster
    )
    print(describe_sweep(results))
    typer.echo(f"The report is {out / 'report.html'}", err=True)
