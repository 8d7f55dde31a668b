"""HTK label files and master label files (MLFs)."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from silentspeech.errors import InputError
from silentspeech.files import StrPath, read_text
from silentspeech.formats.names import quote, split_fields, unquote
from silentspeech.formats.parameters import TICKS

MLF_MARK = "#!MLF!#"
MAX_LINE = 10_000
LABEL_SUFFIXES = (".lab", ".rec")

_TEXTGRID = ".textgrid"
_PHONE_TIER = re.compile(r"phon|segment|^mau$", re.I)
_TIME = re.compile(r"\d{1,18}(?:\.\d*)?", re.A)
_SCORE = re.compile(r"[-+]?(?:\d++\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.A)
_BARE = re.compile(r"[^\W\d][^\s\\\x00-\x1f]*")


class Label(NamedTuple):
    """A line of a transcription. Times are in HTK's units of 100 ns (`TICKS` a second)."""

    name: str
    start: int | None = None
    end: int | None = None
    score: float | None = None
    above: tuple[str, ...] = ()
    """The labels of higher levels that begin here, such as the word above a phone."""


def is_mlf(text: str) -> bool:
    """Whether a text starts as an MLF does."""
    return text[:1000].lstrip().startswith(MLF_MARK)


def read_labels(path: StrPath) -> dict[str, list[Label]]:
    """The transcriptions of an MLF, a label file, a TextGrid, or a folder of the last two kinds, by id.

    An id is a file name or pattern without folder and extension. Of alternatives, the first is kept.
    """
    path = Path(path)
    if path.suffix.lower() == _TEXTGRID:
        return {path.stem: _textgrid_phones(path)}
    if not path.is_dir():
        text = read_text(path)
        return parse_mlf(text, str(path)) if is_mlf(text) else {path.stem: parse_labels(text, str(path))}
    # Where an id has both, the reference `.lab` comes last and replaces the recognised `.rec`.
    files = [
        file
        for suffix in (_TEXTGRID, *reversed(LABEL_SUFFIXES))
        for file in sorted(path.iterdir())
        if file.suffix.lower() == suffix and not file.name.startswith(".")
    ]
    if not files:
        raise InputError(
            f"{path} holds no .lab, .rec or .TextGrid file. Name an MLF or a folder of label files."
        )
    return {key: labels for file in files for key, labels in read_labels(file).items()}


def _textgrid_phones(path: Path) -> list[Label]:
    """The tier that is named for phones, or else the only one. What it leaves blank is silence."""
    from silentspeech.formats.alignments import read_tiers

    tiers = {name: tier for name, tier in read_tiers(path).items() if tier}
    names = [name for name in tiers if _PHONE_TIER.search(name)] or list(tiers)
    if len(names) != 1 and "phones" not in names:
        raise InputError(
            f"{path} has the tiers {', '.join(tiers) or 'none'}. Name the one with the phones 'phones'."
        )
    labels, reached = [], 0
    for start, end, name in tiers["phones" if "phones" in names else names[0]]:
        first, last = round(start * TICKS), round(end * TICKS)
        labels += [Label("sil", reached, first)] * (first > reached) + [Label(name.strip(), first, last)]
        reached = last
    return labels


def parse_labels(text: str, place: str) -> list[Label]:
    """The lines of one label file. `place` names the text in errors."""
    return _transcription(_lines(text, place), place)


def parse_mlf(text: str, place: str) -> dict[str, list[Label]]:
    """See `read_labels`. An id that stands twice is an error."""
    transcriptions: dict[str, list[Label]] = {}
    name: str | None = None
    body: list[tuple[int, str]] = []
    for row, line in _lines(text, place):
        if name is None:
            if line == MLF_MARK:  # also between files that were joined
                continue
            if re.search(r"\s[-=]>\s", line):
                raise InputError(f"{place}, row {row} points to a folder of label files. Name that folder.")
            if line[0] not in "'\"" and not re.search(r"\.\w+$", line):
                raise InputError(f'{place}, row {row}: expected a name such as "*/ID.lab", not {line[:40]}.')
            name = _pattern_id(line)
            if name in transcriptions:
                raise InputError(f"{place}, row {row}: the id '{name}' stands twice. Keep one of the two.")
        elif line == ".":
            transcriptions[name] = _transcription(body, place)
            name, body = None, []
        elif line[0] == '"' and line.lower().endswith(('.lab"', '.rec"')):
            break
        else:
            body.append((row, line))
    if name is not None:
        raise InputError(f"{place}: the labels of '{name}' do not end. Add a line with a full stop.")
    return transcriptions


def format_mlf(transcriptions: Mapping[str, Iterable[Label]], suffix: str = ".lab") -> str:
    """The text of an MLF with a pattern `*/ID.lab` for each id."""
    lines = [MLF_MARK]
    for key, labels in transcriptions.items():
        lines.append(quote(f"*/{key}{suffix}"))
        for name, start, end, score, above in labels:
            fields = (start, end, _field(name), score, *map(_field, above))
            lines.append(" ".join(str(field) for field in fields if field is not None))
        lines.append(".")
    return "\n".join(lines) + "\n"


def frame_span(label: Label, rate: float) -> tuple[int, int]:
    """The first frame of a timed label and the one after its last, at `rate` frames a second."""
    period = round(TICKS / rate)
    return round((label.start or 0) / period), round((label.end or 0) / period)


def _field(name: str) -> str:
    return name if _BARE.fullmatch(name) else quote(name)


def _pattern_id(line: str) -> str:
    pattern = unquote(line)
    if pattern.startswith("*/") and pattern.count("/") == 1:
        name = pattern[2:]
    else:
        name = re.split(r"[/\\]", pattern)[-1].lstrip("*")
    return name.rpartition(".")[0] or name


def _lines(text: str, place: str) -> list[tuple[int, str]]:
    lines = [(row, bare) for row, line in enumerate(text.split("\n"), 1) if (bare := line.strip())]
    for row, line in lines:
        if len(line) > MAX_LINE or "\0" in line:
            raise InputError(f"{place}, row {row} is not a label. Name an MLF or an HTK label file.")
    return lines


def _transcription(lines: Sequence[tuple[int, str]], place: str) -> list[Label]:
    labels = []
    for row, line in lines:
        if line == "///":
            break
        fields = split_fields(line)
        times: list[int] = []
        while len(times) < 2 and len(fields) > 1 and _TIME.fullmatch(fields[0]):
            whole, _, fraction = fields.pop(0).partition(".")
            if fraction.strip("0") and int(whole) < 10_000:
                raise InputError(f"{place}, row {row}: times seem to be seconds. HTK counts units of 100 ns.")
            times.append(int(whole))
        if times != sorted(times):
            raise InputError(f"{place}, row {row}: the label ends before it starts. Mend its times.")
        name, *rest = fields
        score = float(rest.pop(0)) if rest and _SCORE.fullmatch(rest[0]) else None
        above: list[str] = []
        scored = True
        for field in rest:  # each name may be followed by one score
            scored = not scored and bool(_SCORE.fullmatch(field))
            if not scored:
                above.append(unquote(field))
        start, end = [*times, None, None][:2]
        labels.append(Label(unquote(name), start, end, score, tuple(above)))
    return labels
