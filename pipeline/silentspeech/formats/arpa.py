"""Back-off n-gram models in the ARPA format."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from silentspeech.arrays import Floats, Ints
from silentspeech.errors import InputError
from silentspeech.files import StrPath, read_packed_text
from silentspeech.formats.names import SENTENCE_END, SENTENCE_MARKS, SENTENCE_START, escape, unescape

MAX_ORDER = 9
NEVER = -99.0
"""The log10 probability that stands for zero."""

DATA_MARK = re.compile(r"^[ \t]*\\data\\[ \t]*$", re.M)
_COUNT = re.compile(r"ngram +(\d{1,3}) *= *(\d{1,12})")
_SECTION = re.compile(r"\n[ \t]*\\(\d{1,3}-grams:|end\b)")


@dataclass(frozen=True, eq=False)
class Ngrams:
    """The n-grams of one order, sorted by `ids`. Logarithms are to base 10."""

    ids: Ints  # (n, order), into the model's words
    log_probabilities: Floats  # (n,)
    backoffs: Floats  # (n,), zero where there is none


@dataclass(frozen=True, eq=False)
class NgramModel:
    """`words` start with `<s>` and `</s>`; `orders[0]` has a row for each of them, in their order."""

    words: tuple[str, ...]
    orders: tuple[Ngrams, ...]


def read_arpa(path: StrPath) -> NgramModel:
    """A model as SRILM, KenLM, the CMU toolkit or HLStats writes it. Empty top orders are dropped."""
    return parse_arpa(read_packed_text(Path(path)), str(path))


def parse_arpa(text: str, place: str) -> NgramModel:
    """See `read_arpa`. `place` names the text in errors."""
    if (start := DATA_MARK.search(text)) is None:
        raise InputError(f"{place} has no \\data\\ line. Name a language model in the ARPA format.")
    head, *parts = _SECTION.split(text[start.start() :])
    counts = {int(order): int(count) for order, count in _COUNT.findall(head)}
    if "end" not in parts[::2]:
        raise InputError(f"{place} has no \\end\\ line, so it is cut short. Copy or estimate it again.")
    if not counts.get(1) or sorted(counts) != list(range(1, len(counts) + 1)) or len(counts) > MAX_ORDER:
        raise InputError(f"{place}: \\data\\ must count the n-grams of orders 1 to at most {MAX_ORDER}.")
    sections = {}
    row = text.count("\n", 0, start.start()) + head.count("\n") + 2
    for title, body in zip(parts[::2], parts[1::2], strict=True):
        if title == "end":
            break
        order = int(title.partition("-")[0])
        if order in sections or order not in counts:
            raise InputError(f"{place}, row {row}: \\data\\ does not announce this section. Mend the header.")
        sections[order] = _Section(body, order, place, row)
        row += body.count("\n") + 1
    for order, count in counts.items():
        if (held := len(sections[order].rows) if order in sections else 0) != count:
            raise InputError(
                f"{place} announces {count} {order}-grams and holds {held}. Mend or copy the file."
            )
    top = max(order for order, count in counts.items() if count)
    words, ids = _vocabulary(sections[1])
    orders = [sections.get(order, _Section("", order, place, 0)).ngrams(ids) for order in range(1, top + 1)]
    return NgramModel(words, (_with_sentence_marks(orders[0], len(words)), *orders[1:]))


def format_arpa(model: NgramModel) -> str:
    """The model as text that reads back to the same float32 values."""
    words = np.array([word if unescape(word) == word else escape(word) for word in model.words], object)
    lines = ["\\data\\", *(f"ngram {n}={len(ngrams.ids)}" for n, ngrams in enumerate(model.orders, 1))]
    for order, ngrams in enumerate(model.orders, 1):
        columns = [_decimals(ngrams.log_probabilities), map(" ".join, words[ngrams.ids].tolist())]
        if order < len(model.orders):
            columns.append(_decimals(ngrams.backoffs))
        lines += ["", f"\\{order}-grams:", *map("\t".join, zip(*columns, strict=True))]
    return "\n".join([*lines, "", "\\end\\", ""])


def _decimals(values: Floats) -> list[str]:
    distinct, which = np.unique(np.maximum(values, NEVER).astype(np.float32), return_inverse=True)
    return list(np.array(list(map(str, distinct)), object)[which])


class _Section:
    """The fields of one order's lines, as bytes, which split at ASCII white space only."""

    def __init__(self, body: str, order: int, place: str, first_row: int) -> None:
        content = body.encode()
        codes = np.frombuffer(b" " + content + b"\n", np.uint8)
        blank = (codes == ord(" ")) | (codes - np.uint8(ord("\t")) <= ord("\r") - ord("\t"))
        firsts = np.flatnonzero(blank[:-1] > blank[1:])
        widths = np.diff(np.searchsorted(firsts, np.flatnonzero(codes == ord("\n"))), prepend=0)
        self.order, self.place = order, place
        self.rows = np.flatnonzero(widths) + first_row
        self.widths = widths[widths > 0]
        self.starts = np.cumsum(self.widths) - self.widths
        self.fields = np.fromiter(content.split(), object, len(firsts))
        self.refuse(
            (self.widths <= order) | (self.widths > order + 2),
            f"expected a log probability, {order} word(s) and perhaps a back-off weight",
        )

    def fail(self, index: int, cause: str) -> NoReturn:
        raise InputError(f"{self.place}, row {self.rows[index]}: {cause}. Mend or remove the row.")

    def refuse(self, faulty: NDArray[np.bool_], cause: str) -> None:
        if faulty.any():
            self.fail(int(faulty.argmax()), cause)

    def numbers(self, fields: NDArray[Any]) -> Floats:
        unread = iter(listed := fields.tolist())
        try:
            numbers = np.fromiter(map(float, unread), float, len(listed))
        except ValueError:
            index = len(listed) - len(list(unread)) - 1
            self.fail(index, f"'{listed[index].decode()[:40]}' is not a number")
        self.refuse(~(numbers < -NEVER), "a value is not a logarithm")
        return np.asarray(np.maximum(numbers, NEVER), np.float32)

    def ngrams(self, index: dict[bytes, int]) -> Ngrams:
        spelt = self.fields[(self.starts[:, None] + np.arange(1, self.order + 1)).ravel()].tolist()
        try:
            ids = np.fromiter(map(index.__getitem__, spelt), np.int32, len(spelt)).reshape(-1, self.order)
        except KeyError as error:
            (word,) = error.args
            self.fail(spelt.index(word) // self.order, f"'{word.decode()}' is not among the 1-grams")
        log_probabilities = self.numbers(self.fields[self.starts])
        self.refuse(log_probabilities > 1e-3, "the log probability is above zero")
        backoffs, weighted = np.zeros_like(log_probabilities), self.widths > self.order + 1
        if weighted.any():
            backoffs = self.numbers(np.where(weighted, self.fields[self.starts + self.widths - 1], b"0"))
        # As big-endian bytes a row is one key. A stable sort is quick on those that are already in order.
        ranks = np.argsort(ids.astype(">i4").view(f"S{4 * self.order}").ravel(), kind="stable")
        ids = ids[ranks]
        if (repeated := (ids[1:] == ids[:-1]).all(axis=1)).any():
            self.fail(ranks[repeated.argmax() + 1], "this n-gram stands twice")
        return Ngrams(ids, log_probabilities[ranks], backoffs[ranks])


def _vocabulary(unigrams: _Section) -> tuple[tuple[str, ...], dict[bytes, int]]:
    """The words, and the id of each spelling in the file."""
    words = {SENTENCE_START: 0, SENTENCE_END: 1}
    spellings = unigrams.fields[unigrams.starts + 1].tolist()
    marks = {} if SENTENCE_START.encode() in spellings else SENTENCE_MARKS
    ids = {}
    for spelling in spellings:
        word = unescape(spelling.decode())
        ids[spelling] = words.setdefault(marks.get(word, word), len(words))
    return tuple(words), ids


def _with_sentence_marks(unigrams: Ngrams, size: int) -> Ngrams:
    """In a model without `</s>` a sentence ends anywhere at no cost."""
    log_probabilities, backoffs = np.zeros((2, size), np.float32)
    log_probabilities[0] = NEVER
    log_probabilities[unigrams.ids[:, 0]] = unigrams.log_probabilities
    backoffs[unigrams.ids[:, 0]] = unigrams.backoffs
    return Ngrams(np.arange(size, dtype=np.int32)[:, None], log_probabilities, backoffs)
