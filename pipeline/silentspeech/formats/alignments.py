"""Word and phone times for Praat, ELAN and spreadsheets."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from lxml import etree
from praatio import textgrid
from praatio.utilities import errors, textgrid_io

from silentspeech.errors import InputError
from silentspeech.files import replacing, write_bytes
from silentspeech.formats.table import write_table

Interval = tuple[float, float, str]
"""Start and end in seconds, and the label."""
Tiers = Mapping[str, Sequence[Interval]]

SUFFIXES = (".TextGrid", ".eaf", ".csv")

_CONTROLS = re.compile(r"[\x00-\x1f\ufffe\uffff]")
_SCHEMA = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"


def write_alignment(folder: Path, name: str, tiers: Tiers, end: float) -> None:
    """Write `name` with each of `SUFFIXES`, for a recording of `end` seconds.

    An interval of no length is listed in the CSV only, since Praat and ELAN refuse one.
    """
    grid, elan, table = (folder / f"{name}{suffix}" for suffix in SUFFIXES)
    _write_textgrid(grid, _lasting(tiers, digits=6), end)
    write_bytes(elan, _encode_eaf(_lasting(tiers, digits=3)))
    rows = [
        (tier, f"{start:.6f}", f"{stop:.6f}", label)
        for tier, intervals in tiers.items()
        for start, stop, label in intervals
    ]
    write_table(table, ("tier", "start", "end", "label"), rows)


def describe_textgrid(text: str, place: str) -> dict[str, Any]:
    """The span in seconds of a TextGrid in Praat's long or short text form, and its labels on each tier."""
    try:
        grid = textgrid_io.parseTextgridStr(text, includeEmptyIntervals=False)
        tiers = Counter(tier["name"] for tier in grid["tiers"] for _ in tier["entries"])
        labels = {tier["name"]: tiers[tier["name"]] for tier in grid["tiers"]}
        start, end = float(grid["xmin"]), float(grid["xmax"])
    except (errors.PraatioException, ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{place} is a TextGrid whose tiers cannot be read. Save it again in Praat."
        ) from error
    return {"type": "Praat TextGrid", "start": start, "seconds": round(end - start, 6), "labels": labels}


def describe_eaf(text: str, place: str) -> dict[str, Any]:
    """The annotations on each tier of an ELAN document."""
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        root = etree.fromstring(text.encode(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{place} is not well-formed XML: {error.msg}. Save it again in ELAN.") from error
    return {
        "type": "ELAN annotations",
        "labels": {tier.get("TIER_ID"): len(tier) for tier in root.iter("TIER")},
    }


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


def _write_textgrid(path: Path, tiers: Tiers, end: float) -> None:
    end = max(round(end, 6), 0.001, *(stop for intervals in tiers.values() for _, stop, _ in intervals))
    grid = textgrid.Textgrid(0, end)
    for tier, intervals in tiers.items():
        grid.addTier(textgrid.IntervalTier(tier, intervals, 0, end))
    with replacing(path) as draft:
        grid.save(str(draft), "long_textgrid", includeBlankSpaces=True)


def _encode_eaf(tiers: Tiers) -> bytes:
    # The schema requires a date. A fixed one keeps the same alignment the same file.
    document = etree.Element(
        "ANNOTATION_DOCUMENT", AUTHOR="", DATE="1970-01-01T00:00:00Z", FORMAT="3.0", VERSION="3.0"
    )
    document.set(_SCHEMA, "http://www.mpi.nl/tools/elan/EAFv3.0.xsd")
    etree.SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    slots = etree.SubElement(document, "TIME_ORDER")
    times = []
    for tier, intervals in tiers.items():
        parent = etree.SubElement(document, "TIER", LINGUISTIC_TYPE_REF="timed", TIER_ID=tier)
        for start, stop, label in intervals:
            times += [round(1000 * start), round(1000 * stop)]
            annotation = etree.SubElement(
                etree.SubElement(parent, "ANNOTATION"),
                "ALIGNABLE_ANNOTATION",
                ANNOTATION_ID=f"a{len(times) // 2}",
                TIME_SLOT_REF1=f"ts{len(times) - 1}",
                TIME_SLOT_REF2=f"ts{len(times)}",
            )
            etree.SubElement(annotation, "ANNOTATION_VALUE").text = label
    for number, time in sorted(enumerate(times, 1), key=lambda slot: slot[1]):
        etree.SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=f"ts{number}", TIME_VALUE=str(time))
    etree.SubElement(
        document,
        "LINGUISTIC_TYPE",
        GRAPHIC_REFERENCES="false",
        LINGUISTIC_TYPE_ID="timed",
        TIME_ALIGNABLE="true",
    )
    return etree.tostring(document, encoding="UTF-8", xml_declaration=True, pretty_print=True)
