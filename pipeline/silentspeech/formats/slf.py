"""Word networks and lattices in HTK's standard lattice format (SLF)."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

from silentspeech.errors import InputError
from silentspeech.formats.names import escape, unquote

NULL = "!NULL"
MAX_LINE = 10_000

_FIELD = re.compile(r"""(\w++)=("(?:\\.|[^"\\])*+"(?!\S)|(?:\\[ \\]|\S)*+)|\S+""")
_SHORT = {"NODES": "N", "LINKS": "L", "WORD": "W", "START": "S", "END": "E", "language": "l"}


class Link(NamedTuple):
    """An arc between two nodes. Its word, if it has one of its own, is emitted on the way."""

    start: int
    end: int
    log_probability: float = 0.0
    """The language-model probability, as a natural logarithm."""
    word: str = NULL


@dataclass(frozen=True)
class WordNetwork:
    """A word or `NULL` for each node. Times and acoustic scores are not kept."""

    nodes: tuple[str, ...]
    links: tuple[Link, ...]

    @property
    def words(self) -> set[str]:
        """The words of nodes and links, without `NULL`."""
        return {*self.nodes, *(link.word for link in self.links)} - {NULL}


def parse_slf(text: str, place: str) -> WordNetwork:
    """One network, with short or long field names. `place` names the text in errors."""
    sizes: dict[str, int] = {}
    nodes: dict[int, str] = {}
    links: dict[int, Link] = {}
    base = math.e
    for row, content in enumerate(text.split("\n"), 1):
        if not content.strip() or content.lstrip().startswith("#"):
            continue
        line = _Line(content, f"{place}, row {row}")
        if "SUBLAT" in line.fields or {"I", "L"} <= line.fields.keys():
            raise InputError(f"{line.place} uses sub-networks, which ssi cannot. Expand them with HBuild -x.")
        if "I" in line.fields:
            nodes[line.new_index("I", sizes.get("N", 0), nodes)] = line.word()
        elif "J" in line.fields:
            start, end = (line.index(key, sizes.get("N", 0)) for key in "SE")
            link = Link(start, end, line.logarithm(base), line.word())
            links[line.new_index("J", sizes.get("L", 0), links)] = link
        else:
            sizes |= {key: line.index(key, 10**12) for key in "NL" if key in line.fields}
            base = line.number("base", base)
            if base < 0 or base == 1:
                line.fail("this is no base of logarithms")
    if len(sizes) < 2:
        raise InputError(f"{place} has no line with N= and L=. Name a word network in HTK's SLF format.")
    # A lattice with its words on the links need not list its nodes, which the links then all touch.
    node_count = len(nodes) or len({node for link in links.values() for node in link[:2]})
    if (node_count, len(links)) != (sizes["N"], sizes["L"]):
        raise InputError(
            f"{place} announces {sizes['N']} nodes and {sizes['L']} links, and holds {node_count} and "
            f"{len(links)}. Mend the header, or copy the file again."
        )
    return WordNetwork(
        tuple(nodes.get(node, NULL) for node in range(node_count)), tuple(links[j] for j in range(len(links)))
    )


def format_slf(network: WordNetwork) -> str:
    """The text of a network, as HVite's `-w` takes it."""
    nodes = (f"I={node} W={escape(word)}\n" for node, word in enumerate(network.nodes))
    links = (
        f"J={index} S={start} E={end} l={score:.5f}{'' if word == NULL else f' W={escape(word)}'}\n"
        for index, (start, end, score, word) in enumerate(network.links)
    )
    return "".join([f"VERSION=1.0\nN={len(network.nodes)} L={len(network.links)}\n", *nodes, *links])


class _Line:
    def __init__(self, content: str, place: str) -> None:
        self.place = place
        pairs = _FIELD.findall(content) if len(content) <= MAX_LINE else [("", "")]
        self.fields: dict[str, str] = {_SHORT.get(key, key): value for key, value in pairs}
        if "" in self.fields:
            self.fail("expected only fields such as W=word")

    def fail(self, cause: str) -> NoReturn:
        raise InputError(f"{self.place}: {cause}. Mend the row, or name a word network in HTK's SLF format.")

    def word(self) -> str:
        return unquote(self.fields.get("W", "")) or NULL

    def index(self, key: str, limit: int) -> int:
        value = self.fields.get(key, "")
        if not re.fullmatch("[0-9]{1,12}", value) or int(value) >= limit:
            self.fail(f"{key}={value[:40]} is not a whole number below the {limit} that N= and L= allow")
        return int(value)

    def new_index(self, key: str, limit: int, taken: dict[int, str] | dict[int, Link]) -> int:
        if (index := self.index(key, limit)) in taken:
            self.fail(f"{key}={index} stands twice")
        return index

    def number(self, key: str, default: float) -> float:
        try:
            value = float(self.fields.get(key, default))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            self.fail(f"{key}= is not a number")
        return value

    def logarithm(self, base: float) -> float:
        """`base=0` announces plain probabilities."""
        if base:
            return self.number("l", 0) * math.log(base)
        if (probability := self.number("l", 1)) <= 0:
            self.fail("l= is not a probability, as base=0 says that it is")
        return math.log(probability)
