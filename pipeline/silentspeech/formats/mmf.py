"""Reading HTK's master macro files (MMFs), text or binary."""

import codecs
import re
from collections.abc import Callable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from silentspeech.arrays import Floats
from silentspeech.errors import InputError
from silentspeech.files import StrPath, read_bytes, read_text
from silentspeech.formats.mixtures import Mixtures
from silentspeech.formats.mmf_tokens import END, Scanner, decode_name
from silentspeech.formats.models import FLOOR_MACRO, ModelSet
from silentspeech.formats.parameters import MAX_DIMENSIONS, kind_code, kind_name

MAX_MMF_BYTES = 1 << 30
MAX_STATES = 250
"""The most states in one HMM."""
MAX_GAUSSIANS = 4096
"""The most Gaussians in one state."""
MAX_VALUES = 1 << 26
"""The most values in all the means together, once shared ones are copied out."""

Value = TypeVar("Value")
_Run = tuple[Floats, Floats, Floats]
"""The weights, means and variances of one or more Gaussians: big-endian views, copied only at the end."""
_ONE = np.array(1, ">f4").tobytes()
_SUM_TOLERANCE = 0.02

_QUOTED = rb' ("[^"\\]+")\n?'
_TIED_HMM = re.compile(
    b"~h%b:\0:\4\0\5:\x0f\0\2~s%b:\x0f\0\3~s%b:\x0f\0\4~s%b~t%b:\2" % ((_QUOTED,) * 5),
)
"""A binary HMM of three shared states and a shared matrix. A tied system has thousands in a row."""
_RUN = b"(?:%b){1,4096}"
"""Not `++`: before Python 3.11.5, a possessive group that holds a repeat can end inside a failed try."""
_TIED_HMMS = re.compile(_RUN % _TIED_HMM.pattern.replace(b"(", b"(?:"))


def read_mmf(*paths: StrPath) -> ModelSet:
    """The models of these files, in the order of HTK's `-H` options: macros before their use."""
    parser = _Parser()
    for path in map(Path, paths):
        content = read_bytes(path, MAX_MMF_BYTES)
        if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            content = read_text(path, MAX_MMF_BYTES).encode()
        parser.read(Scanner(content, str(path)), path.stem)
    return parser.model_set(" and ".join(map(str, paths)))


class _Parser:
    """Gathers the definitions of one file after another."""

    def __init__(self) -> None:
        self.kind, self.size = "", 0
        self.macros: dict[str, dict[str, Any]] = {f"~{letter}": {} for letter in "hstmuv"}
        self.states: list[list[_Run]] = []
        self.transitions: list[bytes] = []

    def read(self, scanner: Scanner, file_name: str) -> None:
        self.scanner = scanner
        bodies: dict[str, Callable[[], Any]] = {
            "~h": self.hmm,
            "~s": self.state,
            "~t": self.matrix,
            "~m": self.gaussian,
            "~u": lambda: self.vector("<MEAN>"),
            "~v": lambda: self.vector("<VARIANCE>"),
        }
        while (token := scanner.peek()) != END:
            if token == "~h" and self.tied_hmms():
                continue
            if scanner.take("~o"):
                self.options()
            elif token == "<BEGINHMM>":
                self.define("~h", file_name, self.hmm)
            elif scanner.take(*bodies):
                self.define(token, scanner.name(), bodies[token])
            else:
                scanner.fail(f"expected a macro such as ~h, not {token}")

    def define(self, letter: str, name: str, body: Callable[[], Any]) -> None:
        if name in self.macros[letter]:
            self.scanner.fail(f'{letter} "{name}" is defined twice')
        self.macros[letter][name] = body()

    def shared(self, letter: str, body: Callable[[], Value]) -> Value:
        """What a reference to a macro stands for, or else what is written out here."""
        if not self.scanner.take(letter):
            return body()
        if (name := self.scanner.name()) not in self.macros[letter]:
            self.scanner.fail(f'{letter} "{name}" is used before it is defined')
        value: Value = self.macros[letter][name]
        return value

    def options(self) -> None:
        scanner = self.scanner
        while True:
            token = scanner.peek()
            if scanner.take("<STREAMINFO>", "<VECSIZE>"):
                if token == "<STREAMINFO>" and scanner.integer("the number of streams", 1, 99) > 1:
                    scanner.unsupported("several streams (<STREAMINFO>)")
                self.width()
            elif scanner.take("<HMMSETID>"):
                scanner.name()
            elif (code := kind_code(token[1:-1])) is not None:
                if self.kind not in ("", kind := kind_name(code, without="CK")):
                    scanner.fail(f"the kind {kind} contradicts {self.kind}")
                self.kind = kind
                scanner.take(token)
            elif not scanner.take("<NULLD>", "<DIAGC>"):
                return

    def width(self) -> None:
        self.size = self.scanner.integer("the size of a vector", self.size or 1, self.size or MAX_DIMENSIONS)

    def vector(self, token: str) -> bytes:
        self.scanner.expect(token)
        self.width()
        return self.scanner.floats(self.size)

    def gaussian(self) -> tuple[bytes, bytes]:
        mean = self.shared("~u", lambda: self.vector("<MEAN>"))
        variance = self.shared("~v", lambda: self.vector("<VARIANCE>"))
        if self.scanner.take("<GCONST>"):
            self.scanner.floats(1)
        return mean, variance

    def state(self) -> int:
        scanner = self.scanner
        count = (
            scanner.integer("the number of Gaussians", 1, MAX_GAUSSIANS) if scanner.take("<NUMMIXES>") else 1
        )
        if scanner.take("<SWEIGHTS>"):
            scanner.integer("the number of streams", 1, 1)
            if scanner.floats(1) != _ONE:
                scanner.unsupported("stream weights (<SWEIGHTS>)")
        if scanner.take("<STREAM>"):
            scanner.integer("the stream", 1, 1)
        runs = self.binary_gaussians() if count > 1 else []
        while scanner.take("<MIXTURE>"):  # HTK leaves out those whose weight has fallen to nothing
            scanner.integer("the number of the Gaussian", 1, count)
            runs.append(self.weighted(scanner.floats(1)))
        if _count(runs) > count:
            scanner.fail(f"the state has more than the {count} Gaussians that it announces")
        self.states.append(runs or [self.weighted(_ONE)])
        return len(self.states) - 1

    def weighted(self, weight: bytes) -> _Run:
        mean, variance = (np.frombuffer(part, ">f4")[None] for part in self.shared("~m", self.gaussian))
        return np.frombuffer(weight, ">f4"), mean, variance

    def binary_gaussians(self) -> list[_Run]:
        """The Gaussians that follow without macros, in one match: they are nearly all of a large file."""
        scanner, size = self.scanner, self.size
        vector = b"%b.{%d}" % (re.escape(size.to_bytes(2)), 4 * size)
        pattern = re.compile(_RUN % (b":\x11......:\x14%b:\x15%b:\x18...." % (vector, vector)), re.S)
        if not size or (found := pattern.match(scanner.content, scanner.position)) is None:
            return []
        # A keyword with its integer is as long as a number, so a Gaussian is one row of these.
        stride, scanner.position = 8 * size + 22, found.end()
        shape = ((found.end() - found.start()) // stride, 2 * size + 4)
        rows = np.ndarray(shape, ">f4", scanner.content, found.start(), (stride, 4))
        return [(rows[:, 1], rows[:, 3 : 3 + size], rows[:, 4 + size :])]

    def matrix(self) -> int:
        self.scanner.expect("<TRANSP>")
        size = self.scanner.integer("the size of the matrix", 3, MAX_STATES + 2)
        self.transitions.append(self.scanner.floats(size * size))
        return len(self.transitions) - 1

    def hmm(self) -> tuple[int, ...]:
        """The index of an HMM's transition matrix, then those of its states."""
        scanner = self.scanner
        scanner.expect("<BEGINHMM>")
        self.options()
        scanner.expect("<NUMSTATES>")
        count = scanner.integer("the number of states", 3, MAX_STATES + 2)
        states = {}
        for _ in range(count - 2):
            scanner.expect("<STATE>")
            if (number := scanner.integer("the number of the state", 2, count - 1)) in states:
                scanner.fail(f"state {number} stands twice")
            states[number] = self.shared("~s", self.state)
        matrix = self.shared("~t", self.matrix)
        scanner.expect("<ENDHMM>")
        return (matrix, *(states[number] for number in sorted(states)))

    def tied_hmms(self) -> bool:
        """Read a run of `_TIED_HMM` a column at a time, if one follows."""
        scanner = self.scanner
        if (run := _TIED_HMMS.match(scanner.content, scanner.position)) is None:
            return False
        names, *states, matrices = zip(*_TIED_HMM.findall(run[0]), strict=True)
        columns = []
        for letter, column in (("~t", matrices), *(("~s", column) for column in states)):
            known = {field: self.macros[letter].get(decode_name(field)) for field in set(column)}
            if None in known.values():
                scanner.fail(f"a model here uses a {letter} macro before it is defined")
            columns.append(map(known.__getitem__, column))
        hmms = self.macros["~h"]
        expected = len(hmms) + len(names)
        hmms.update(zip(map(decode_name, names), zip(*columns, strict=True), strict=True))
        if len(hmms) != expected:
            scanner.fail("a model here is defined twice")
        scanner.position = run.end()
        return True

    def model_set(self, place: str) -> ModelSet:
        def require(sound: Any, fault: str) -> None:
            if not sound:
                raise InputError(f"{place}: {fault}.")

        def values(parts: Any) -> Floats:
            return np.frombuffer(b"".join(parts), ">f4").astype(np.float32)

        hmms = self.macros["~h"]
        require(hmms, "there is no HMM. Name the file with the ~h definitions too")
        require(self.kind, "no kind such as <USER> is given. Name the file with the ~o options too")
        lengths = np.fromiter(map(len, hmms.values()), np.int32)
        offsets = np.cumsum([0, *map(_count, self.states)], dtype=np.int32)
        require(
            max(int(offsets[-1]) * self.size, len(hmms) * int(lengths.max())) <= MAX_VALUES,
            f"the models hold more than the limit of {MAX_VALUES} values. Use a smaller set",
        )
        table = np.full((len(hmms), lengths.max()), -1, np.int32)
        table[np.arange(table.shape[1]) < lengths[:, None]] = list(chain.from_iterable(hmms.values()))
        weights, means, variances = (
            np.concatenate(parts, dtype=np.float32)
            for parts in zip(*chain.from_iterable(self.states), strict=True)
        )
        sizes = np.array([round((len(matrix) // 4) ** 0.5) for matrix in self.transitions])
        floor = values([self.macros["~v"][FLOOR_MACRO]]) if FLOOR_MACRO in self.macros["~v"] else None
        remedy = "Train the model again, with a variance floor"
        with np.errstate(all="ignore"):
            transitions = [
                values([m]).reshape(n, n).astype(float) for m, n in zip(self.transitions, sizes, strict=True)
            ]
            require(np.isfinite(means).all(), f"a mean is not a finite number. {remedy}")
            require(variances.min() > 0 and variances.max() < np.inf, f"a variance is not positive. {remedy}")
            require(floor is None or np.isfinite(floor).all(), f"the floor is not a finite number. {remedy}")
            require(
                weights.min() >= 0 and abs(np.add.reduceat(weights, offsets[:-1]) - 1).max() < _SUM_TOLERANCE,
                "the weights of a state's Gaussians do not add up to one. Mend them",
            )
            require(
                all(t.min() >= 0 and abs(t[:-1].sum(axis=1) - 1).max() < _SUM_TOLERANCE for t in transitions),
                "the transitions out of a state do not add up to one. Mend the matrix",
            )
        require((sizes[table[:, 0]] == lengths + 1).all(), "a matrix does not fit its HMM's states. Mend it")
        return ModelSet(
            self.kind,
            tuple(hmms),
            np.ascontiguousarray(table[:, 1:]),
            table[:, 0].copy(),
            tuple(transitions),
            Mixtures(offsets, weights, means, variances),
            _macro_names(self.macros["~s"], len(self.states)),
            _macro_names(self.macros["~t"], len(transitions)),
            floor,
        )


def _count(runs: list[_Run]) -> int:
    return sum(len(weights) for weights, _, _ in runs)


def _macro_names(macros: Mapping[str, int], count: int) -> tuple[str, ...]:
    names = {index: name for name, index in macros.items()}
    return tuple(names.get(index, "") for index in range(count))
