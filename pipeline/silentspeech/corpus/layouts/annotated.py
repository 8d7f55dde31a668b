"""Long recordings whose sentences are marked in a TextGrid, an ELAN document or subtitles."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from silentspeech.corpus.layouts.folders import VIDEO_SUFFIXES
from silentspeech.corpus.recording import DEFAULT_SPEAKER, Recording
from silentspeech.corpus.spans import Span
from silentspeech.errors import InputError
from silentspeech.formats.alignments import linked_media, read_tiers
from silentspeech.formats.textgrid import Interval
from silentspeech.language.text import sentence_key

SUFFIXES = {"textgrid": (".textgrid",), "elan": (".eaf",), "subtitles": (".srt", ".vtt", ".ass", ".ssa")}
_SOUNDS = (".wav", ".flac")
_SENTENCE_TIER = re.compile(r"utter|senten|phrase|prompt|transcri|ortho|text", re.I)


def find_annotated(
    source: Path, layout: str, speaker: str | None, tier: str | None, stream: str
) -> list[Recording]:
    """A row for each labelled interval of an annotation file, or of those in a folder."""
    files = sorted(source.iterdir()) if source.is_dir() else [source]
    rows = []
    for path in files:
        if path.suffix.lower() in SUFFIXES[layout] and not path.name.startswith("."):
            linked = linked_media(path) if layout == "elan" else []
            whole = long_recording(path, speaker, stream, [file for file, _ in linked])
            origin = next((origin for file, origin in linked if file in whole.streams.values()), 0.0)
            marked = [(start + origin, end + origin, text) for start, end, text in _sentences(path, tier)]
            rows += parts(whole, [(Span(start, end), text) for start, end, text in marked])
    return rows


def long_recording(path: Path, speaker: str | None, stream: str, linked: Sequence[Path] = ()) -> Recording:
    """The streams and the sound that are `linked`, or else named as `path` is. A video is `stream`."""
    names = path.stem, Path(path.stem).stem  # subtitles may name their language: talk.en.srt
    beside = sorted(path.parent.iterdir())
    named = [file for file in beside if file.stem == names[0] and file != path]
    if path.suffix.lower() in SUFFIXES["subtitles"] and not any(
        one.suffix.lower() in VIDEO_SUFFIXES for one in named
    ):
        named += [file for file in beside if file.stem == names[1]]
    files = [*linked, *named]

    def first(suffixes: Sequence[str]) -> Path | None:
        return next((file for file in (path, *files) if file.suffix.lower() in suffixes), None)

    found = {stream: first(VIDEO_SUFFIXES) or first([".csv", ".npy", ".dcm"])} | (
        {"tongue": raw} if (raw := first([".ult"])) else {}
    )
    if not (streams := {name: file for name in ("tongue", "lips") if (file := found.get(name))}):
        raise InputError(
            f"{path} has no recording beside it. Give the video the same name, such as {path.stem}.mp4."
        )
    name = next(iter(streams.values())).stem
    return Recording(name, streams=streams, audio=first(_SOUNDS), speaker=speaker or DEFAULT_SPEAKER)


def parts(whole: Recording, sentences: Sequence[tuple[Span, str]]) -> list[Recording]:
    """A row of `whole` for each sentence. One file is one session."""
    return [
        replace(
            whole,
            id=f"{whole.id}_{number:04}",
            text=" ".join(text.split()),
            session=whole.id,
            extra=span.cells(),
        )
        for number, (span, text) in enumerate(sentences, 1)
    ]


def _sentences(path: Path, tier: str | None) -> list[Interval]:
    tiers = {
        name: spoken
        for name, intervals in read_tiers(path).items()
        if (spoken := [one for one in intervals if one[0] < one[1] and sentence_key(one[2])])
    }
    if tier:
        names = [name for name in tiers if name.casefold() == tier.casefold()]
    else:
        names = [name for name in tiers if _SENTENCE_TIER.search(name)] or list(tiers)
    if len(names) != 1:
        raise InputError(
            f"{path} has text on the tiers: {', '.join(tiers) or 'none'}. Name the sentences' with --tier."
        )
    return tiers[names[0]]
