"""`ssi live`: recognising a source for as long as it runs."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from silentspeech.api.speaking import speak_results
from silentspeech.corpus.frames import DEFAULT_RATE
from silentspeech.corpus.streams import open_stream
from silentspeech.errors import InputError, UsageError
from silentspeech.files import StrPath
from silentspeech.live.recogniser import LiveRecogniser, Result, load_model
from silentspeech.live.sources import Frame, Pause, camera, growing, paced, recorded
from silentspeech.model.model import Model
from silentspeech.synthesis.voice import Voice
from silentspeech.words.beside import phrases_beside


def listen(
    model: StrPath,
    sources: Sequence[StrPath],
    *,
    speaker: str | None = None,
    lm: str | None = None,
    rate: float | None = None,
    wait: float | None = None,
    speak: StrPath | None = None,
    voice: StrPath | None = None,
) -> Iterator[Result]:
    """Yield partial and final results until the sources end.

    Args:
        sources: One for each of the model's streams, tongue first: a camera's number, a recording, which is
            played at its own pace, or a folder that a recorder is filling with numbered images.
        rate: Frames a second of numbered images; by default that of the folder's timestamps, or 60.
        wait: Seconds without a new image after which a folder has ended; by default it never does.
        speak: A folder for each sentence as `0001.wav`, `0002.wav`, ..., in `voice`: see `decode`.
            One that is `unsure` is named like `0003.unsure.wav`.
    """
    loaded = load_model(model, speaker)
    phrases = phrases_beside(model, loaded.speaker) if isinstance(loaded, Model) else None
    recogniser, streams = LiveRecogniser(loaded, phrases=phrases, lm=lm), loaded.frontend.sources
    if len(sources) != len(streams):
        raise UsageError(
            f"The model takes {loaded.frontend.inputs}. Name one source for each, in that order."
        )
    opened: list[Iterator[Frame | Pause]] = []
    kinds = set()
    for name, (stream, fitted) in zip(map(str, sources), streams.items(), strict=True):
        if Path(name).is_dir():
            kinds.add("a folder")
            opened.append(growing(Path(name), stream, rate or _own_rate(Path(name)), wait))
        elif name.isascii() and name.isdigit() and len(name) < 5:
            kinds.add("a camera")
            opened.append(camera(int(name), stream, fitted.shape))
        else:
            kinds.add("a recording")
            opened.append(recorded(Path(name), stream, rate))
    if len(kinds) > 1:
        raise UsageError(f"{' and '.join(sorted(kinds)).capitalize()} share no clock. Name two of one kind.")
    events = heapq.merge(*opened, key=lambda event: event.time)
    results = _results(recogniser, paced(events) if "a recording" in kinds else events)
    if speak is not None:
        language = loaded.recipe.language if isinstance(loaded, Model) else loaded.language
        results = speak_results(results, Voice(language or "en", voice, speaker=loaded.speaker), speak)
    yield from results


def _results(recogniser: LiveRecogniser, events: Iterable[Frame | Pause]) -> Iterator[Result]:
    under_way = False
    for event in chain(events, [None]):
        if isinstance(event, Frame):
            results = recogniser.push(event.stream, event.time, event.image)
        else:
            results = [last] if (last := recogniser.end()).words or under_way else []
        under_way = not results[-1].final if results else under_way
        yield from results


def _own_rate(folder: Path) -> float:
    """As batch would take it. A folder that is still empty has no timestamps to tell it."""
    try:
        return open_stream(folder).rate
    except InputError:
        return DEFAULT_RATE
