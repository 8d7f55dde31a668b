"""`ssi live` and `ssi studio`."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import silentspeech
from silentspeech.cli.options import BestLm, ModelFolder, SpeakingVoice

app = typer.Typer()


@app.command()
def live(
    model: ModelFolder,
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...",
            help="A camera's number, a video, or a folder being filled; for two streams, tongue first.",
        ),
    ],
    speaker: Annotated[str | None, Option(metavar="NAME", help="Whose model, if there are several.")] = None,
    lm: BestLm = None,
    rate: Annotated[
        float | None,
        Option(min=1, max=1000, metavar="N", help="Images a second.  [default: by timestamps, or 60]"),
    ] = None,
    wait: Annotated[
        float | None,
        Option(min=0, metavar="SECONDS", help="End when a folder gets nothing new for this long."),
    ] = None,
    speak: Annotated[Path | None, Option(metavar="FOLDER", help="Also write 0001.wav, ... there.")] = None,
    voice: SpeakingVoice = None,
    as_json: Annotated[bool, Option("--json", help="A JSON object a line, with verdicts.")] = False,
    times: Annotated[bool, Option("--times", help="Give each sentence's start and end, in seconds.")] = False,
) -> None:
    """Print each sentence as it is mouthed. It goes on until the source ends, or Ctrl-C."""
    from silentspeech.report.verdict_text import describe_verdict

    with suppress(KeyboardInterrupt):
        for result in silentspeech.listen(
            model, sources, speaker=speaker, lm=lm, rate=rate, wait=wait, speak=speak, voice=voice
        ):
            if sys.stderr.isatty():
                shown = "" if result.final else result.text[-70:]
                print(f"\r{shown:<70}\r", end="", file=sys.stderr, flush=True)
            edges = result.times if times and result.times else ()
            span = {name: round(edge, 2) for name, edge in zip(("start", "end"), edges, strict=False)}
            if result.final and as_json:
                print(json.dumps(describe_verdict(result) | span, ensure_ascii=False), flush=True)
            elif result.final and result.words:
                print(*span.values(), result.text, sep="\t", flush=True)
                if result.verdict == "unsure":
                    others = "".join(f"; or {' '.join(words)}" for words in result.alternatives)
                    print(f"  unsure{others}", file=sys.stderr, flush=True)


@app.command()
def studio(
    folder: Annotated[
        Path, Argument(metavar="[FOLDER]", help="Where recordings and models are kept.")
    ] = Path("studio"),
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="The port.  [default: 8765, or any free one]")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Record, train, talk and practise in a local web page."""
    from silentspeech.studio.server import serve

    serve(folder, port=port, browser=not no_browser, announce=lambda address: print(address, flush=True))
