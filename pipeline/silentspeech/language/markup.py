"""The spoken text of an XML transcript: TEI or Transcriber."""

import unicodedata
from pathlib import Path

from lxml import etree

from silentspeech.errors import InputError
from silentspeech.files import read_bytes

_UNSPOKEN = {
    *("teiHeader", "note", "desc", "speaker", "stage", "fw", "del", "sic", "timeline", "standOff"),
    *("vocal", "kinesic", "incident", "spanGrp", "Topics", "Speakers", "Comment"),
}
_BREAKS = {"u", "p", "s", "sp", "ab", "head", "item", "div", "lg", "cell", "Turn", "Sync", "Who"}
_SPACES = {"l", "lb", "pb", "w", "seg", "pause", "Event", "Background"}
_BREAK = "\0"  # cannot occur in XML


def read_paragraphs(path: Path) -> list[str]:
    """The paragraphs, turns or segments, without headers and annotations. Entities are never resolved."""
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, load_dtd=False, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(read_bytes(path), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(
            f"{path} is not well-formed XML: {error.msg}. Mend it or save it as text."
        ) from error
    pieces: list[str] = []
    _collect(root, pieces, path)
    paragraphs = unicodedata.normalize("NFC", "".join(pieces)).split(_BREAK)
    return [" ".join(paragraph.split()) for paragraph in paragraphs if paragraph.strip()]


def _collect(element: etree._Element, pieces: list[str], path: Path) -> None:
    """The parser refuses more than 256 levels, which bounds the recursion."""
    if not isinstance(element.tag, str):
        raise InputError(
            f"{path}, line {element.sourceline}: the entity {element.text} is not read. "
            "Write its text in its place."
        )
    name = element.tag.rpartition("}")[2]
    if name in _UNSPOKEN:
        return
    edge = _BREAK if name in _BREAKS else " " * (name in _SPACES and element.get("break") != "no")
    pieces += [edge, element.text or ""]
    children = list(element)
    # A choice lists the same words in several forms, by custom the edited one last.
    for child in children[-1:] if name == "choice" else children:
        _collect(child, pieces, path)
        pieces.append(child.tail or "")
    pieces.append(edge)
