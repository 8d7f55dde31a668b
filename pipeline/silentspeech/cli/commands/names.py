"""`ssi teach` and `ssi pronounce`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import silentspeech
from silentspeech.cli.options import Corpus, Jobs, ModelFolder, takes_changes
from silentspeech.errors import UsageError

app = typer.Typer()

_Sounds = Annotated[
    list[str] | None,
    Option(
        "--sound", metavar="WORD=SOUND", help="How a word is said: respelt, or as phones; can be repeated."
    ),
]


@app.command()
@takes_changes
def teach(
    model: ModelFolder,
    corpus: Corpus,
    new_model: Annotated[Path, Argument(metavar="NEW_MODEL", help="The folder to write the model to.")],
    changes: dict[str, Any],
    words: Annotated[
        list[str] | None, Option("--word", metavar="WORD", help="What to teach.  [default: each new word]")
    ] = None,
    sounds: _Sounds = None,
    jobs: Jobs = None,
) -> None:
    """Teach a model new names, from about five takes of each."""
    found = silentspeech.teach(
        model, corpus, new_model, words=words or (), sounds=_parsed(sounds), changes=changes, jobs=jobs
    )
    for speaker, lessons in found.items():
        for lesson in lessons:
            print(f"{speaker}: {lesson}")


@app.command()
def pronounce(
    model: ModelFolder,
    name: Annotated[str, Argument(metavar="NAME", help="A word or phrase.")],
    sounds: _Sounds = None,
    wav: Annotated[Path | None, Option(metavar="FILE", help="Also write it as sound, to a new file.")] = None,
    speaker: Annotated[str | None, Option(metavar="NAME", help="Whose model, if there are several.")] = None,
) -> None:
    """Print the phones that a model has, or would have, for a name."""
    from silentspeech.files import accessing
    from silentspeech.model.model import Model
    from silentspeech.synthesis.pronunciation import say_phones

    own = Model.load(model, speaker)
    found = own.pronounce(name, _parsed(sounds))
    if wav:
        content = say_phones(own, [phone for _, phones in found for phone in phones])
        with accessing(wav), wav.open("xb") as file:
            file.write(content)
    for word, phones in found:
        print(f"{word}\t{' '.join(phones)}")


def _parsed(sounds: list[str] | None) -> dict[str, str]:
    if wrong := [sound for sound in sounds or () if "=" not in sound]:
        raise UsageError(f"--sound {wrong[0]}: write WORD=SOUND, such as Nguyễn=win.")
    return {word: sound for word, _, sound in (one.partition("=") for one in sounds or ())}
