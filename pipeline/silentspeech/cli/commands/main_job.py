"""`ssi demo`, `run`, `features`, `train`, `decode`, `align` and `adapt`."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import silentspeech
from silentspeech.cli.options import (
    BestLm,
    Cluster,
    Corpus,
    Jobs,
    ModelFolder,
    Out,
    Recipe,
    SpeakingVoice,
    takes_changes,
    takes_recipe,
)
from silentspeech.errors import UsageError
from silentspeech.wording import counted

app = typer.Typer()

_OFFERED = 2
"""Alternatives that `--json` gives unasked for an `unsure` sentence."""


_Split = Annotated[
    Literal["train", "dev", "test"] | None, Option(case_sensitive=False, help="Only the rows of this split.")
]


@app.command()
@takes_recipe
def demo(
    recipe: Recipe,
    out: Annotated[Path | None, Argument(metavar="[OUT]", help="[default: demo, or demo-words]")] = None,
    words: Annotated[bool, Option("--words", help="Simulate the isolated-word study instead.")] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Simulate a small tongue and lip corpus, then run it."""
    from silentspeech.report.run_text import describe_run
    from silentspeech.report.word_text import describe_study

    out = out or Path("demo-words" if words else "demo")
    if words:
        print(describe_study(silentspeech.demo_words(out, recipe, jobs=jobs, cluster=cluster)))
    else:
        print(describe_run(silentspeech.demo(out, recipe, jobs=jobs, cluster=cluster)))
    typer.echo(f"The report is {out / 'report.html'}", err=True)


@app.command()
@takes_recipe
def run(corpus: Corpus, out: Out, recipe: Recipe, jobs: Jobs = None, cluster: Cluster = None) -> None:
    """Train, tune, decode and score: the main job."""
    from silentspeech.report.run_text import describe_run

    print(describe_run(silentspeech.run(corpus, out, recipe, jobs=jobs, cluster=cluster)))
    typer.echo(f"The report is {out / 'report.html'}", err=True)


@app.command()
@takes_recipe
def features(corpus: Corpus, out: Out, recipe: Recipe, jobs: Jobs = None, cluster: Cluster = None) -> None:
    """Write an HTK parameter file for each recording."""
    written = silentspeech.write_features(corpus, out, recipe, jobs=jobs, cluster=cluster)
    print(f"{counted(len(written), 'file')} in {out}")


@app.command()
@takes_recipe
def train(
    corpus: Corpus,
    model: Annotated[Path, Argument(metavar="MODEL", help="The folder to write the model to.")],
    recipe: Recipe,
    keep_work: Annotated[bool, Option("--keep-work", help="Keep features, for a later training.")] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Train and tune a model for each speaker."""
    records = silentspeech.train(corpus, model, recipe, jobs=jobs, cluster=cluster, keep_work=keep_work)
    for speaker, record in records.items():
        print(
            f"{speaker}: {counted(record.sentences['train'], 'sentence')}, "
            f"{record.states} states, {record.gaussians} Gaussians, {counted(record.vocabulary, 'word')}"
        )


@app.command()
@takes_changes
def decode(
    model: ModelFolder,
    inputs: Annotated[list[Path], Argument(metavar="CORPUS|FILES", help="A corpus table, or stream files.")],
    changes: dict[str, Any],
    split: _Split = None,
    lm: BestLm = None,
    n_best: Annotated[int, Option(min=1, max=100, metavar="N", help="Sentences on each line.")] = 1,
    as_json: Annotated[bool, Option("--json", help="A JSON object a line, with verdicts.")] = False,
    references: Annotated[bool, Option("--references", help="Print what was said, for 'ssi score'.")] = False,
    speak: Annotated[Path | None, Option(metavar="FOLDER", help="Also write ID.wav there.")] = None,
    voice: SpeakingVoice = None,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Print ID<TAB>text for each recording."""
    from silentspeech.report.verdict_text import describe_verdict
    from silentspeech.words.folder import is_enrolled

    if is_enrolled(model):
        from silentspeech.report.word_text import describe_ranking

        if references or cluster or changes:
            raise UsageError("Enrolled words take no --references, --cluster or settings. Drop them.")
        for key, ranking in silentspeech.recognise_words(
            model, inputs, split=split, speak=speak, voice=voice, jobs=jobs
        ).items():
            print(describe_ranking(key, ranking, n_best, as_json, scored=bool(split)))
        return
    if references:
        for key, words in silentspeech.references(model, inputs[0], split=split, changes=changes).items():
            print(key, " ".join(words), sep="\t")
        return
    offers = as_json and n_best == 1 and changes.get("engine") != "htk"
    decoded = silentspeech.decode(
        model,
        inputs,
        split=split,
        lm=lm,
        alternatives=_OFFERED if offers else n_best - 1,
        confidences=as_json,
        speak=speak,
        voice=voice,
        changes=changes,
        jobs=jobs,
        cluster=cluster,
    )
    for key, found in decoded.items():
        if as_json:
            shown = replace(found, n_best=()) if offers and found.verdict != "unsure" else found
            print(json.dumps({"id": key, **describe_verdict(shown)}, ensure_ascii=False))
        else:
            print(key, *(" ".join(words) for words in (found.words, *found.alternatives)), sep="\t")


@app.command()
@takes_changes
def align(
    model: ModelFolder,
    corpus: Corpus,
    out: Out,
    changes: dict[str, Any],
    split: _Split = None,
    from_sound: Annotated[bool, Option("--from-sound", help="By the sound, where a row has it.")] = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Write word and phone times as TextGrid, ELAN and CSV."""
    found = silentspeech.align(
        model, corpus, out, split=split, from_sound=from_sound, changes=changes, jobs=jobs, cluster=cluster
    )
    print(f"{counted(len(found), 'recording')} aligned in {out}")


@app.command()
@takes_changes
def adapt(
    model: ModelFolder,
    corpus: Corpus,
    new_model: Annotated[Path, Argument(metavar="NEW_MODEL", help="The folder to write the model to.")],
    changes: dict[str, Any],
    jobs: Jobs = None,
    cluster: Cluster = None,
) -> None:
    """Fit a model to another session, speaking mode or speaker."""
    from silentspeech.report.run_text import describe_adaptation

    silentspeech.adapt(
        model,
        corpus,
        new_model,
        changes=changes,
        jobs=jobs,
        cluster=cluster,
        on_check=lambda check: print(describe_adaptation(check)),
    )
