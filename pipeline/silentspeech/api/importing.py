"""`ssi import`: a corpus table for a folder as its recorder wrote it."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from silentspeech.checks.agreement import column_problems
from silentspeech.corpus.frames import MAX_RATE, MIN_RATE
from silentspeech.corpus.layouts.aaa import find_aaa, find_tal
from silentspeech.corpus.layouts.annotated import SUFFIXES, find_annotated, long_recording, parts
from silentspeech.corpus.layouts.grid import find_grid
from silentspeech.corpus.layouts.prompts import read_prompts
from silentspeech.corpus.layouts.ultraspeech import find_ultraspeech
from silentspeech.corpus.recording import DEFAULT_SPEAKER, STREAMS, Recording
from silentspeech.corpus.spans import overlaps
from silentspeech.corpus.table import TABLE_NAMES, corpus_cells
from silentspeech.errors import InputError, UsageError, raise_all
from silentspeech.files import StrPath, accessing, read_bytes, replacing
from silentspeech.formats.table import write_table
from silentspeech.language.text import sentence_key
from silentspeech.wording import some

_EXPECTED = {
    "ultraspeech": "numbered images in folders such as langue and levre. Describe other names with --pattern",
    "aaa": "NAME.ult beside NAME.txt and NAMEUS.txt or NAME.param. Check the folder and the layout",
    "tal": "files such as 001_aud.ult or 001_aud.mp4. Check the folder and the layout",
    "grid": "videos such as bbaf2n.mpg. Check the folder and the layout",
    "textgrid": "NAME.TextGrid beside a video such as NAME.mp4",
    "elan": "NAME.eaf, which links a video or stands beside one such as NAME.mp4",
    "subtitles": "NAME.srt or NAME.vtt beside a video such as NAME.mp4",
    "prompts": "one recording in which the prompts are said, with a rest after each",
}

_log = logging.getLogger(__name__)


def import_corpus(
    layout: str,
    folder: StrPath,
    table: StrPath,
    *,
    speaker: str | None = None,
    patterns: Mapping[str, str] | None = None,
    prompts: StrPath | None = None,
    rate: float | None = None,
    fan: bool = False,
    overwrite: bool = False,
    tier: str | None = None,
    stream: str = "lips",
) -> list[Recording]:
    """Write `table` for the recordings in `folder`, which stay untouched. What one lacks is a warning.

    Args:
        layout: `ultraspeech`, `aaa`, `tal` or `grid`. For long recordings: `textgrid`, `elan` or `subtitles`,
            where `folder` may be one such file; or `prompts`, where it is the recording.
        speaker: Of all recordings, in place of the one that folder names give.
        patterns: For Ultraspeech, where each column's files lie: `{"tongue": "us/{id}_{frame}.bmp"}`.
        prompts: For Ultraspeech and `prompts`, the prompt list.
        rate: For Ultraspeech, frames a second of images without timestamps, if not 60.
        fan: Read raw ultrasound as the fan, not as scan lines.
        overwrite: Replace a table that holds something else.
        tier: Of a TextGrid or ELAN document, the one that holds the sentences.
        stream: What a long recording's video shows: `lips` or `tongue`.
    """
    root, path = Path(folder).resolve(), Path(table)
    if layout not in _EXPECTED:
        raise UsageError(f"There is no layout '{layout}'. Choose {', '.join(_EXPECTED)}.")
    if layout == "prompts" and not prompts:
        raise UsageError("The prompts layout needs what was said. Name the list with --prompts FILE.")
    if stream not in STREAMS:
        raise UsageError(f"There is no stream '{stream}'. Choose {' or '.join(STREAMS)}.")
    if layout != "ultraspeech" and (patterns or rate or (prompts and layout != "prompts")):
        raise UsageError("--pattern, --prompts and --rate describe the ultraspeech layout. Leave them out.")
    if fan and layout in ("ultraspeech", "grid"):
        raise UsageError("--fan is for raw ultrasound, in the aaa and tal layouts. Leave it out.")
    if rate is not None and not MIN_RATE <= rate <= MAX_RATE:
        raise UsageError(f"The rate is {rate:g}. Give frames a second, from {MIN_RATE} to {MAX_RATE}.")
    if layout == "prompts" or layout in SUFFIXES:
        with accessing(root):
            root.stat()
    elif not root.is_dir():
        raise InputError(f"{folder} is not a folder. Name the one that holds the recordings.")

    if layout == "ultraspeech":
        found = find_ultraspeech(root, speaker, patterns or {}, Path(prompts) if prompts else None)
    elif layout in SUFFIXES:
        found = find_annotated(root, layout, speaker, tier, stream)
    elif layout == "prompts" and prompts:
        found = _segmented(root, Path(prompts), speaker, stream)
    else:
        found = {"aaa": find_aaa, "tal": find_tal, "grid": find_grid}[layout](root, speaker)
    if not found:
        raise InputError(f"{folder} holds no recording in the {layout} layout: {_EXPECTED[layout]}.")
    recordings = [_with_options(recording, rate, fan) for recording in found]
    raise_all(list(overlaps(recordings)))
    _warn_of_gaps(recordings, layout)

    path = path / TABLE_NAMES[0] if path.is_dir() else path
    with replacing(path) as draft:
        write_table(draft, *corpus_cells(path, recordings))
        if path.exists() and not overwrite and read_bytes(path) != read_bytes(draft):
            raise InputError(
                f"{path} exists, and holds something else. Name another table, or pass --overwrite."
            )
    return recordings


def _segmented(path: Path, prompts: Path, speaker: str | None, stream: str) -> list[Recording]:
    from silentspeech.features.frontend import Frontend
    from silentspeech.features.settings import FeatureSettings
    from silentspeech.training.segmentation import find_sentences

    texts = list(filter(sentence_key, read_prompts(prompts)))  # a rule such as ----- is not said
    if not texts:
        raise InputError(f"{prompts} holds no prompt. Write one a line.")
    whole = Recording(path.name, streams={stream: path}, speaker=speaker or DEFAULT_SPEAKER)
    whole = whole if path.is_dir() else long_recording(path, speaker, stream)
    frontend = Frontend.fit([whole], FeatureSettings())
    spans = find_sentences(frontend, frontend.read(whole, {}), texts)
    if missing := [f"'{text}'" for text, span in zip(texts, spans, strict=True) if not span]:
        _log.warning("Not found in %s, so check the rows beside them: %s", path.name, some(missing, 20))
    return parts(whole, [(span, text) for span, text in zip(spans, texts, strict=True) if span])


def _with_options(recording: Recording, rate: float | None, fan: bool) -> Recording:
    cells = {f"{name}_rate": f"{rate:.10g}" for name in recording.streams if rate}
    if fan and "tongue" in recording.streams:
        cells["tongue_geometry"] = "fan"
    return replace(recording, extra={**recording.extra, **cells})


def _warn_of_gaps(recordings: Sequence[Recording], layout: str) -> None:
    for problem in column_problems(recordings):
        _log.warning("%s", problem)
    if untold := [recording.id for recording in recordings if not recording.text]:
        _log.warning(
            "There is no text in %d of %d rows, such as %s. %s before training.",
            *(len(untold), len(recordings), ", ".join(untold[:5])),
            "Give a list with --prompts, or fill it in" if layout == "ultraspeech" else "Fill it in",
        )
