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
    from silentspeech.model.recipe import Recipe as Recipe
else:
    Recipe = Any  # `ssi --help` must not wait for pydantic

Command = Callable[..., None]

Corpus = Annotated[Path, Argument(metavar="CORPUS", help="A corpus table, or the folder that holds it.")]
ModelFolder = Annotated[Path, Argument(metavar="MODEL", help="A model folder.")]
Out = Annotated[Path, Argument(metavar="OUT", help="The folder to write to.")]
Jobs = Annotated[int | None, Option(min=1, metavar="N", help="Cores to use.  [default: all cores]")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
SpeakingVoice = Annotated[
    Path | None,
    Option("--voice", metavar="VOICE", help="For --speak: a folder of 'ssi voice', or a Piper file."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


BestLm = Annotated[
    str | None, Option(metavar="loop|bigram|trigram", help="The language model.  [default: the best]")
]
LmName = Annotated[str, Option(metavar="loop|bigram|trigram", help="The language model.")]


class _Engine(StrEnum):
    BUILTIN = "builtin"
    HTK = "htk"


def _choices(
    recipe: Annotated[
        str | None, Option(metavar="NAME", help="paper, standard (the default), neural or a YAML file.")
    ] = None,
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting; can be repeated.")
    ] = None,
    engine: Annotated[_Engine | None, Option(case_sensitive=False, help="What trains and decodes.")] = None,
    lexicon: Annotated[Path | None, Option(metavar="FILE", help="A pronouncing dictionary.")] = None,
    phone_classes: Annotated[Path | None, Option(metavar="FILE", help="A phone class a line.")] = None,
    language: Annotated[str | None, Option(metavar="fr|en", help="The language of the text.")] = None,
    lm_text: Annotated[
        Path | None, Option(metavar="FILE", help="Text or ARPA for the language model.")
    ] = None,
) -> tuple[str | None, dict[str, Any]]:
    """The recipe that the user named, if any, and the changes to it."""
    from silentspeech.model.recipe import parse_yaml

    values: dict[str, Any] = {}
    for change in settings or ():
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
    return recipe, values | {key: value for key, value in named.items() if value is not None}


def takes_recipe(command: Command) -> Command:
    """Replace a command's `recipe` parameter by the options from which the recipe is made."""

    def make(source: str | None, changes: dict[str, Any]) -> Recipe:
        from silentspeech.model.recipe import load_recipe

        return load_recipe(source or "standard", changes)

    return _with_choices(command, "recipe", make)


def takes_changes(command: Command) -> Command:
    """Replace `changes` by the same options, for a command whose settings start as its model's."""

    def make(source: str | None, changes: dict[str, Any]) -> dict[str, Any]:
        from silentspeech.model.recipe import load_recipe

        if source is None:
            return changes
        return {
            key: value for key, value in load_recipe(source, changes).by_key().items() if value is not None
        }

    return _with_choices(command, "changes", make)


def _with_choices(command: Command, name: str, make: Callable[[str | None, dict[str, Any]], Any]) -> Command:
    shared = inspect.signature(_choices).parameters
    own = [part for part in inspect.signature(command).parameters.values() if part.name != name]
    parameters = [part.replace(kind=part.KEYWORD_ONLY) for part in (*own, *shared.values())]

    @functools.wraps(command)
    def chosen(**values: Any) -> None:
        made = make(*_choices(**{option: values.pop(option) for option in shared}))
        command(**values, **{name: made})

    chosen.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    chosen.__annotations__ = {part.name: part.annotation for part in parameters}
    return chosen
