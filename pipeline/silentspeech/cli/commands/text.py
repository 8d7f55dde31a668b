"""`ssi prompts`, `ssi lexicon` and `ssi lm`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import silentspeech
from silentspeech.cli.options import LmName, Out, Recipe, takes_recipe
from silentspeech.language.orders import BIGRAM
from silentspeech.wording import counted

app = typer.Typer()
Text = Annotated[Path, Argument(metavar="TEXT", help="Sentences, prose, or a TEI or Transcriber file.")]


@app.command()
@takes_recipe
def prompts(
    text: Text,
    out: Out,
    recipe: Recipe,
    count: Annotated[int | None, Option(min=1, metavar="N", help="How many.  [default: 3000]")] = None,
    minutes: Annotated[int | None, Option(min=1, metavar="N", help="The time there is to record.")] = None,
) -> None:
    """Pick the sentences to record."""
    limits = {name: value for name, value in (("count", count), ("minutes", minutes)) if value}
    found = silentspeech.choose_prompts(
        text, out, recipe.model_copy(update={"prompts": recipe.prompts.model_copy(update=limits)})
    )
    splits, reached = Counter(row.split for row in found.rows), found.minutes_to_cover
    print(
        f"{out / 'prompts.tsv'}: {counted(len(found.rows), 'prompt')} ({splits['train']:,} training, "
        f"{splits['dev']} development, {splits['test']} test), "
        f"about {counted(round(found.minutes), 'minute')} to record.\n"
        f"They hold {found.coverage:.1%} of the {found.triphones:,} triphones "
        f"in {counted(found.candidates, 'candidate')}."
    )
    for name, label in (("paper", "the paper's greedy choice"), ("random", "a random choice")):
        if name in reached:
            print(
                f"Time saved at that coverage against {label}: {1 - reached['chosen'] / reached[name]:.0%} "
                f"({reached['chosen']:,.1f} minutes instead of {reached[name]:,.1f})."
            )
    print(f"Once they are recorded: ssi run CORPUS OUT --recipe {out / 'text.yaml'}")


@app.command()
@takes_recipe
def lexicon(
    text: Text,
    recipe: Recipe,
    generated: Annotated[bool, Option("--generated", help="Only the words that --lexicon lacks.")] = False,
) -> None:
    """Print a pronouncing dictionary of a text's words."""
    from silentspeech.formats.dictionary import format_dictionary

    print(format_dictionary(silentspeech.make_lexicon(text, recipe, only_generated=generated)), end="")


@app.command("lm")
@takes_recipe
def language_model(text: Text, recipe: Recipe, lm: LmName = BIGRAM) -> None:
    """Print a language model of a text, in the ARPA format."""
    from silentspeech.formats.arpa import format_arpa

    print(format_arpa(silentspeech.make_language_model(text, recipe, lm)), end="")
