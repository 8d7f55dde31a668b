"""`ssi words` and `ssi enrol`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

import silentspeech
from silentspeech.cli.options import Cluster, Corpus, Jobs, Out, Recipe, takes_recipe
from silentspeech.wording import counted

app = typer.Typer()


@app.command()
@takes_recipe
def words(corpus: Corpus, out: Out, recipe: Recipe, jobs: Jobs = None, cluster: Cluster = None) -> None:
    """Run the isolated-word study."""
    from silentspeech.report.word_text import describe_study

    print(describe_study(silentspeech.study_words(corpus, out, recipe, jobs=jobs, cluster=cluster)))
    typer.echo(f"The report is {out / 'report.html'}", err=True)


@app.command()
@takes_recipe
def enrol(
    corpus: Corpus,
    model: Annotated[Path, Argument(metavar="MODEL", help="The folder to write the references to.")],
    recipe: Recipe,
    jobs: Jobs = None,
) -> None:
    """Keep isolated words as references. 'ssi decode' and the studio use them."""
    for speaker, known in silentspeech.enrol(corpus, model, recipe, jobs=jobs).items():
        print(f"{speaker}: {counted(len(known), 'word')}")
