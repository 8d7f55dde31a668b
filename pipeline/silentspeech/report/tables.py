"""A table of results, and its forms: for the terminal, for spreadsheets and for LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from silentspeech.formats.table import format_table

SIMULATED = "SIMULATED DATA: these accuracies say nothing about real speech."
EMPTY = "–"
"""Stands in a cell that has no value."""

_FIGURE = re.compile(rf"[-+−]?\d[\d\s.,%±()\[\]–−+×-]*(to [-+\d.]+\))?|{EMPTY}|")
_NUMBER = r"[-+−]?\d+(?:\.\d+)?(?:e-\d+)?"
_BESIDE = rf" \(({_NUMBER})%? to ({_NUMBER})%?\)| ± ({_NUMBER})%?| \((\d+)\)| of (\d+)"
_MEASURED = re.compile(rf"({_NUMBER})(%?)(?:{_BESIDE})?|{EMPTY}|")
_PARTS = {1: "", 3: ", low", 4: ", high", 5: ", ±", 6: ", right", 7: ", of"}
"""By group of `_MEASURED`, what ends the name of its column."""
_NUMBERED = re.compile(r"^Table [IVX\d]+\. ")
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # after a line break they would be its argument
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "×": r"$\times$",
        "λ": r"$\lambda$",
        "−": "$-$",
        "–": "--",
        "\n": " ",
    }
)


@dataclass(frozen=True)
class ReportTable:
    """Cells as they are to be shown. `name` is that of its files, without a suffix."""

    name: str
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""

    @property
    def figures(self) -> list[bool]:
        """For each column, whether it holds numbers, which are set flush right."""
        return [all(_FIGURE.fullmatch(row[at]) for row in self.rows) for at in range(len(self.header))]

    def text(self) -> str:
        """The title above aligned columns."""
        return f"{self.title}\n{columns([self.header, *self.rows])}"

    def csv(self) -> str:
        """Figures are plain numbers, with an interval in columns of its own. No cell runs as a formula.

        The byte order mark tells spreadsheets that it is UTF-8.
        """
        split = [
            part
            for at, name in enumerate(self.header)
            for part in _numbers(name, [row[at] for row in self.rows])
        ]
        header, *rows = zip(*split, strict=True)
        return "\ufeff" + format_table(header, rows, ",")

    def latex(self) -> str:
        """A `table` environment that needs no package. LaTeX gives it its number."""
        header, *rows = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in (self.header, *self.rows)
        )
        caption = f"{_NUMBERED.sub('', self.title)}. {self.note}".strip().translate(_LATEX)
        alignment = "".join("r" if figures else "l" for figures in self.figures)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{caption}}}",
            rf"\label{{tab:{self.name}}}",
            rf"\begin{{tabular}}{{{alignment}}}",
        ]
        lines += [r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}", r"\end{table}"]
        return "\n".join(lines) + "\n"


@dataclass(frozen=True)
class MarkedTable(ReportTable):
    """Sentences whose errors the page marks. The last two cells of a row are what its path pairs."""

    paths: Sequence[Sequence[tuple[str | None, str | None]]] = ()


def p_value(value: float) -> str:
    """A probability as text that is never zero."""
    return f"{value:.4f}" if value >= 1e-3 else f"{value:.2g}"


def _numbers(name: str, cells: Sequence[str]) -> list[list[str]]:
    """A column as one or more, each headed by its name. Only one that holds nothing but figures changes."""
    found = [match for cell in cells if (match := _MEASURED.fullmatch(cell.replace("−", "-")))]
    if len(found) < len(cells) or not any(match[1] for match in found):
        return [[name, *cells]]
    name += " (%)" * any(match[2] for match in found)
    filled = ([name + end, *(match[group] or "" for match in found)] for group, end in _PARTS.items())
    return [column for column in filled if any(column[1:])]


def columns(rows: Sequence[Sequence[str]], gap: str = "   ") -> str:
    """Cells padded into columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(gap.join(map(str.ljust, row, widths)).rstrip() for row in rows)
