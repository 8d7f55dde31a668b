"""Labelled times, as Praat, ELAN, subtitles and spreadsheets hold them."""

import io
import mimetypes
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from lxml import etree
from lxml.builder import E
from praatio import textgrid

from silentspeech.errors import InputError
from silentspeech.files import read_text, replacing, write_bytes
from silentspeech.formats.table import parse_number, write_table
from silentspeech.formats.textgrid import Interval, parse_textgrid

Tiers = Mapping[str, Sequence[Interval]]

SUFFIXES = (".TextGrid", ".eaf", ".csv")

_SUBTITLES = {"format_whitelist": "srt,webvtt,ass"}
_DEEPEST_REFERENCE = 8
_CONTROLS = re.compile(r"[\x00-\x1f\ufffe\uffff]")
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"


def write_alignment(
    folder: Path,
    name: str,
    tiers: Tiers,
    end: float,
    more: Tiers | None = None,
    media: Mapping[Path, Path] | None = None,
) -> None:
    """Write `name` with each of `SUFFIXES`, for a recording of `end` seconds.

    An interval of no length is listed in the CSV only, since Praat and ELAN refuse one. They also get the
    tiers of `more`. `media` gives the files for ELAN to link, each with the document's final folder.
    """
    grid, elan, table = (folder / f"{name}{suffix}" for suffix in SUFFIXES)
    shown = with_tiers(tiers, more or {})
    points = {name: own for name, own in (more or {}).items() if own and all(a == b for a, b, _ in own)}
    _write_textgrid(grid, {**_lasting(shown, digits=6), **points}, points.keys(), end)
    write_bytes(elan, _encode_eaf(_lasting(shown, digits=3), media or {}))
    rows = [
        (tier, f"{start:.6f}", f"{stop:.6f}", label)
        for tier, intervals in tiers.items()
        for start, stop, label in intervals
    ]
    write_table(table, ("tier", "start", "end", "label"), rows)


def read_tiers(path: Path) -> dict[str, list[Interval]]:
    """The labelled intervals of a TextGrid, an ELAN document or subtitles, by tier. A point takes no time."""
    text, suffix = read_text(path), path.suffix.lower()
    if suffix == ".textgrid":
        return _by_name(parse_textgrid(text, str(path)).tiers)
    return (_parse_eaf if suffix == ".eaf" else _parse_subtitles)(text, str(path))


def describe_textgrid(text: str, place: str) -> dict[str, Any]:
    """The span in seconds of a TextGrid, and its labels on each tier."""
    start, end, tiers = parse_textgrid(text, place)
    labels = {name: len(intervals) for name, intervals in _by_name(tiers).items()}
    return {"type": "Praat TextGrid", "start": start, "seconds": round(end - start, 6), "labels": labels}


def describe_eaf(text: str, place: str) -> dict[str, Any]:
    """The annotations on each tier of an ELAN document."""
    labels = {tier.get("TIER_ID"): len(tier) for tier in _xml(text, place).iter("TIER")}
    return {"type": "ELAN annotations", "labels": labels}


def linked_media(path: Path) -> list[tuple[Path, float]]:
    """The files that an ELAN document links, if they are there, each with the time at which it starts."""
    found = []
    for link in _xml(read_text(path), str(path)).iter("MEDIA_DESCRIPTOR"):
        addresses = [
            unquote(link.get(name, "")).removeprefix("file:") for name in ("RELATIVE_MEDIA_URL", "MEDIA_URL")
        ]
        # Only a file's name is taken from an absolute address: that may lead to another machine.
        names = addresses[0].lstrip("/"), re.split(r"[/\\]", addresses[1])[-1]
        origin = (parse_number(link.get("TIME_ORIGIN", "0")) or 0) / 1000
        found += [(path.parent / name, origin) for name in names if (path.parent / name).is_file()][:1]
    return found


def with_tiers(ours: Tiers, theirs: Tiers) -> Tiers:
    """`ours` and then `theirs`. Where both have a name, the user's tier keeps it."""
    return {**{_free_name(name, theirs, " (aligned)"): tier for name, tier in ours.items()}, **theirs}


def _free_name(name: str, taken: Collection[str], mark: str = "'") -> str:
    return _free_name(name + mark, taken, mark) if name in taken else name


def _by_name(tiers: Sequence[tuple[str, list[Interval]]]) -> dict[str, list[Interval]]:
    """Praat lets tiers share a name."""
    named: dict[str, list[Interval]] = {}
    for name, intervals in tiers:
        named[_free_name(name, named)] = intervals
    return named


def _xml(text: str, place: str) -> Any:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        return etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{place} is not well-formed XML: {error.msg}. Save it again in ELAN.") from error


def _parse_eaf(text: str, place: str) -> dict[str, list[Interval]]:
    """An annotation that refers to another takes its times. One without times of its own is passed over."""
    root = _xml(text, place)
    slots = {
        slot.get("TIME_SLOT_ID"): parse_number(slot.get("TIME_VALUE", "")) for slot in root.iter("TIME_SLOT")
    }
    annotations = {
        one.get("ANNOTATION_ID"): one for one in root.iter("ALIGNABLE_ANNOTATION", "REF_ANNOTATION")
    }
    tiers: dict[str, list[Interval]] = {}
    for tier in root.iter("TIER"):
        spans: dict[tuple[float, float], list[str]] = {}
        for one in tier.iter("ALIGNABLE_ANNOTATION", "REF_ANNOTATION"):
            timed = one
            for _ in range(_DEEPEST_REFERENCE):
                timed = annotations.get(timed.get("ANNOTATION_REF"), timed)
            start, end = (slots.get(timed.get(f"TIME_SLOT_REF{side}")) for side in (1, 2))
            if (
                start is not None
                and end is not None
                and (label := one.findtext("ANNOTATION_VALUE", "").strip())
            ):
                spans.setdefault((start / 1000, end / 1000), []).append(label)
        tiers[tier.get("TIER_ID", "")] = [(*span, " ".join(labels)) for span, labels in sorted(spans.items())]
    return tiers


def _parse_subtitles(text: str, place: str) -> dict[str, list[Interval]]:
    import av

    cues = []
    try:
        with av.open(io.BytesIO(text.lstrip().encode()), "r", options=_SUBTITLES) as file:
            for packet in file.demux(subtitles=0):
                words = b" ".join(cue.dialogue for cue in packet.decode()).decode().strip()  # type: ignore[union-attr]
                if words and packet.pts is not None:
                    times = packet.pts, packet.pts + (packet.duration or 0)
                    start, end = (float(ticks * packet.time_base) for ticks in times)
                    cues.append((start, end, words))
    except av.FFmpegError as error:
        raise InputError(
            f"{place} holds no subtitles that can be read. Save them as SRT or WebVTT."
        ) from error
    return {"subtitles": sorted(cues)}


def _lasting(tiers: Tiers, digits: int) -> Tiers:
    """The intervals that still take time in a format of this precision, and none of it before zero."""
    return {
        tier: [
            (first, last, _CONTROLS.sub(" ", label))
            for start, stop, label in intervals
            if (first := round(max(start, 0.0), digits)) < (last := round(stop, digits))
        ]
        for tier, intervals in tiers.items()
    }


def _write_textgrid(path: Path, tiers: Tiers, points: Collection[str], end: float) -> None:
    end = max(round(end, 6), 0.001, *(stop for intervals in tiers.values() for _, stop, _ in intervals))
    grid = textgrid.Textgrid(0, end)
    for tier, intervals in tiers.items():
        if tier in points:
            grid.addTier(textgrid.PointTier(tier, [one[1:] for one in intervals], 0, end))
        else:
            grid.addTier(textgrid.IntervalTier(tier, intervals, 0, end))
    with replacing(path) as draft:
        grid.save(str(draft), "long_textgrid", includeBlankSpaces=True)


def _encode_eaf(tiers: Tiers, media: Mapping[Path, Path]) -> bytes:
    links, annotated, times = [], [], []
    for path, folder in media.items():
        kind = mimetypes.guess_type(path.name)[0] or "unknown"
        links.append(E.MEDIA_DESCRIPTOR(MEDIA_URL=path.as_uri(), MIME_TYPE=kind))
        if path.drive == folder.drive:
            links[-1].set("RELATIVE_MEDIA_URL", quote(f"./{Path(os.path.relpath(path, folder)).as_posix()}"))
    for tier, intervals in tiers.items():
        annotated.append(E.TIER(LINGUISTIC_TYPE_REF="timed", TIER_ID=tier))
        for start, stop, label in intervals:
            times += [round(1000 * start), round(1000 * stop)]
            slots = {"TIME_SLOT_REF1": f"ts{len(times) - 1}", "TIME_SLOT_REF2": f"ts{len(times)}"}
            one = E.ALIGNABLE_ANNOTATION(
                E.ANNOTATION_VALUE(label), slots, ANNOTATION_ID=f"a{len(times) // 2}"
            )
            annotated[-1].append(E.ANNOTATION(one))
    order = sorted(enumerate(times, 1), key=lambda slot: slot[1])
    document = E.ANNOTATION_DOCUMENT(
        # The schema requires a date. A fixed one keeps the same alignment the same file.
        {"AUTHOR": "", "DATE": "1970-01-01T00:00:00Z", "FORMAT": "3.0", "VERSION": "3.0"},
        {_SCHEMA: "http://www.mpi.nl/tools/elan/EAFv3.0.xsd"},
        E.HEADER(*links, MEDIA_FILE="", TIME_UNITS="milliseconds"),
        E.TIME_ORDER(*(E.TIME_SLOT(TIME_SLOT_ID=f"ts{n}", TIME_VALUE=str(time)) for n, time in order)),
        *annotated,
        E.LINGUISTIC_TYPE(GRAPHIC_REFERENCES="false", LINGUISTIC_TYPE_ID="timed", TIME_ALIGNABLE="true"),
    )
    return etree.tostring(document, encoding="UTF-8", xml_declaration=True, pretty_print=True)
