"""One self-contained `report.html`, with each of its tables and plots also as files of their own."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from silentspeech.report.plots import Plot
from silentspeech.report.tables import SIMULATED, ReportTable

FOLDED_ROWS = 24
"""A longer table is folded away until the reader opens it."""

_TYPES = {"svg": "image/svg+xml", "csv": "text/csv", "tex": "application/x-tex"}


@dataclass(frozen=True)
class Section:
    """A heading, a paragraph of plain text, and tables and plots. Empty tables and sections are left out."""

    title: str
    text: str
    items: Sequence[ReportTable | Plot]


@dataclass(frozen=True)
class Page:
    """What a report says. All text is escaped; the names of tables and plots are ours, and unique."""

    title: str
    summary: str
    headlines: Sequence[tuple[str, str]]
    """The main figures, each with what it measures."""
    sections: Sequence[Section]
    simulated: bool
    notes: Sequence[str]
    settings: Mapping[str, object]
    """By dotted key."""
    seed: int
    versions: Mapping[str, str]


def render(page: Page) -> dict[str, str]:
    """By path, the text of `report.html`, `tables/NAME.csv`, `tables/NAME.tex` and `plots/NAME.svg`.

    The page holds the other files too. It has no script, for which mail filters would hold it back.
    """
    filled = ([item for item in one.items if isinstance(item, Plot) or item.rows] for one in page.sections)
    sections = [replace(one, items=items) for one, items in zip(page.sections, filled, strict=True) if items]
    files = {}
    for item in (item for section in sections for item in section.items):
        if isinstance(item, Plot):
            files[f"plots/{item.name}.svg"] = _labelled_plot(item) if page.simulated else item.svg
        else:
            table = _labelled_table(item) if page.simulated else item
            files |= {f"tables/{item.name}.csv": table.csv(), f"tables/{item.name}.tex": table.latex()}
    loader = PackageLoader("silentspeech.report")
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    files["report.html"] = environment.get_template("report.html").render(
        page=page,
        sections=sections,
        addresses={path: _address(path, text) for path, text in files.items()},
        settings={
            key: json.dumps(value, ensure_ascii=False, default=str) for key, value in page.settings.items()
        },
        simulated=SIMULATED,
        folded_rows=FOLDED_ROWS,
    )
    return files


def _address(path: str, text: str) -> str:
    """A `data:` address. Escaping only what must be takes less room than base64."""
    return f"data:{_TYPES[path.rpartition('.')[2]]};charset=utf-8,{quote(text, ' /:=,;+()')}"


def _labelled_table(table: ReportTable) -> ReportTable:
    """A file that leaves the report takes the label along."""
    return replace(table, header=[*table.header, "Data"], rows=[[*row, "simulated"] for row in table.rows])


def _labelled_plot(plot: Plot) -> str:
    style = "font: 7px sans-serif; fill: #9a3412"
    label = f'<text x="99%" y="99%" text-anchor="end" style="{style}">simulated data</text>'
    return plot.svg.replace("</svg>", f"{label}\n</svg>")
