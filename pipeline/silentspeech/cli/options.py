"""The options that commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from silentspeech.errors import InputError, UsageError

if TYPE_CHECKING:
    from silentspeech.experiment.recipe import Recipe
else:
    Recipe = Any  # `ssi --help` must not wait for pydantic

__all__ = ["Cluster", "Corpus", "Jobs", "Json", "ModelFolder", "Out", "Recipe", "takes_recipe"]

Corpus = Annotated[Path, Argument(metavar="CORPUS", help="A corpus table, or the folder that holds it.")]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A model folder.")]
Out = Annotated[Path, Argument(metavar="OUT", help="The folder to write to.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Threads to use.  [default: all cores]")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


class _Engine(StrEnum):
    BUILTIN = "builtin"
    HTK = "htk"


def _recipe(
    recipe: Annotated[
        str, Option(metavar="NAME", help="paper, standard, neural or a YAML file.")
    ] = "standard",
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; can be repeated.")
    ] = None,
    engine: Annotated[_Engine | None, Option(case_sensitive=False, help="What trains and decodes.")] = None,
    lexicon: Annotated[Path | None, Option(metavar="FILE", help="A pronouncing dictionary.")] = None,
    phone_classes: Annotated[Path | None, Option(metavar="FILE", help="A phone class a line.")] = None,
    language: Annotated[str | None, Option(metavar="fr|en", help="The language of the text.")] = None,
    lm_text: Annotated[
        Path | None, Option(metavar="FILE", help="Text or ARPA for the language model.")
    ] = None,
) -> Recipe:
    from silentspeech.experiment.recipe import load_recipe, parse_yaml

    values: dict[str, Any] = {}
    for change in changes or ():
        key, equals, value = change.partition("=")
        if not equals:
            raise UsageError(f"--set {change}: write KEY=VALUE, such as normalise=true.")
        try:
            values[key] = parse_yaml(value, f"--set {key}")
        except InputError as error:
            raise UsageError(str(error)) from error
    named = {
        "engine": engine and engine.value,
        "lexicon": lexicon,
        "phone_classes": phone_classes,
        "language": language,
        "lm_text": lm_text,
    }
    return load_recipe(recipe, values | {key: value for key, value in named.items() if value is not None})


def takes_recipe(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `recipe` parameter by the options from which the recipe is made."""
    shared = inspect.signature(_recipe).parameters
    own = [part for name, part in inspect.signature(command).parameters.items() if name != "recipe"]
    parameters = [part.replace(kind=part.KEYWORD_ONLY) for part in (*own, *shared.values())]

    @functools.wraps(command)
    def with_recipe(**values: Any) -> None:
        recipe = _recipe(**{name: values.pop(name) for name in shared})
        command(recipe=recipe, **values)

    with_recipe.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_recipe.__annotations__ = {part.name: part.annotation for part in parameters}
    return with_recipe
