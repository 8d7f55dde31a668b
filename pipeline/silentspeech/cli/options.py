"""The options that commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

import silentspeech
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
_Engine = Literal["builtin", "htk"]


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
    language: Annotated[
        str | None, Option(metavar="TAG", help="The language of the text: fr, en, es-MX...")
    ] = None,
    lm_text: Annotated[
        Path | None, Option(metavar="FILE", help="Text or ARPA for the language model.")
    ] = None,
) -> tuple[str | None, dict[str, Any]]:
    """The recipe that the user named, if any, and the changes to it."""
    values = {}
    for change in settings or ():
        key, equals, value = change.partition("=")
        if not equals:
            raise UsageError(f"--set {change}: write KEY=VALUE, such as normalise=true.")
        values[key] = option_value(value, f"--set {key}")
    named = {
        "engine": engine,
        "lexicon": lexicon,
        "phone_classes": phone_classes,
        "language": language,
        "lm_text": lm_text,
    }
    return recipe, values | {key: value for key, value in named.items() if value is not None}


def option_value(text: str, option: str) -> Any:
    """A setting's value, typed as YAML."""
    from silentspeech.model.recipe import parse_yaml

    try:
        return parse_yaml(text, option)
    except InputError as error:
        raise UsageError(str(error)) from error


def takes_recipe(command: Command) -> Command:
    """Replace a command's `recipe` parameter by the options from which the recipe is made."""
    return _with_choices(
        command, "recipe", lambda name, changes: silentspeech.load_recipe(name or "standard", changes)
    )


def takes_changes(command: Command) -> Command:
    """Replace `changes` by the same options, for a command whose settings start as its model's."""

    def make(source: str | None, changes: dict[str, Any]) -> dict[str, Any]:
        settings = silentspeech.load_recipe(source, changes).by_key() if source else changes
        return {key: value for key, value in settings.items() if value is not None or not source}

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
