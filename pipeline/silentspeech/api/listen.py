"""`ssi live`: recognising a source for as long as it runs."""

import heapq
from collections.abc import Iterator, Sequence
from pathlib import Path

from silentspeech.corpus.frames import DEFAULT_RATE
from silentspeech.corpus.streams import open_stream
from silentspeech.errors import InputError, UsageError
from silentspeech.files import StrPath
from silentspeech.live.recogniser import LiveRecogniser, Result, load_model
from silentspeech.live.sources import Frame, Pause, camera, growing, paced, recorded


def listen(
    model: StrPath,
    sources: Sequence[StrPath],
    *,
    speaker: str | None = None,
    lm: str | None = None,
    rate: float | None = None,
    wait: float | None = None,
) -> Iterator[Result]:
    """Yield partial and final results until the sources end.

    Args:
        sources: One for each of the model's streams, tongue first: a camera's number, a recording, which is
            played at its own pace, or a folder that a recorder is filling with numbered images.
        rate: Frames a second of numbered images; by default that of the folder's timestamps, or 60.
        wait: Seconds without a new image after which a folder has ended; by default it never does.
    """
    loaded = load_model(model, speaker)
    recogniser, streams = LiveRecogniser(loaded, lm=lm), loaded.frontend.sources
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
    for event in paced(events) if "a recording" in kinds else events:
        if isinstance(event, Frame):
            yield from recogniser.push(event.stream, event.time, event.image)
        else:
            yield from _ended(recogniser)
    yield from _ended(recogniser)


def _own_rate(folder: Path) -> float:
    """As batch would take it. A folder that is still empty has no timestamps to tell it."""
    try:
        return open_stream(folder).rate
    except InputError:
        return DEFAULT_RATE


def _ended(recogniser: LiveRecogniser) -> list[Result]:
    result = recogniser.end()
    return [result] if result.words else []
