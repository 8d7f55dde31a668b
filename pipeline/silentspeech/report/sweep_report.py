"""The report of a sweep, its table for spreadsheets, and its text for the terminal."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.figure import Figure

from silentspeech.evaluation.sweep import Combination, SweepResults
from silentspeech.formats.table import format_table
from silentspeech.report.page import Page, Section, render
from silentspeech.report.plots import COLOURS, Plot, draw
from silentspeech.report.run_text import gain_with_interval, lm_label, whole_sentences, with_interval
from silentspeech.report.tables import EMPTY, SIMULATED, ReportTable, p_value

_MOST_LINES = 12


def sweep_report(results: SweepResults, settings: Mapping[str, object], seed: int) -> dict[str, str]:
    """By path, the text of `sweep.csv`, `report.html` and its tables and plots."""
    best = max(results.rows, key=lambda row: row.score.accuracy)
    tested = f"{results.folds} folds over all rows" if results.folds else "The table's own test sentences"
    sections = [
        Section(
            "Accuracy", "Errors are pooled over all folds and speakers.", [_table(results), *_curves(results)]
        ),
        Section("In detail", "", list(_details(results))),
    ]
    headline = f"{best.score.accuracy:.1f}%", f"words, at best: {_label(best.settings) or 'the recipe'}"
    facts = results.simulated, results.notes, settings, seed, results.versions
    page = Page("Sweep", f"Combinations: {len(results.rows)}. {tested}.", [headline], sections, *facts)
    return render(page) | {"sweep.csv": _csv(results)}


def describe_sweep(results: SweepResults) -> str:
    """The result of `ssi sweep`."""
    return "\n\n".join([_table(results).text(), *[SIMULATED] * results.simulated])


def _shown(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _label(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_shown(value)}" for key, value in settings.items())


def _cells(row: Combination) -> list[str]:
    return [_shown(value) for value in row.settings.values()]


def _table(results: SweepResults) -> ReportTable:
    rows = []
    for row in results.rows:
        found = row.difference
        test = [gain_with_interval(found), p_value(found.p_value)] if found else [EMPTY] * 2
        rows.append([*_cells(row), with_interval(row.score), whole_sentences(row.score), *test])
    return ReportTable(
        "sweep",
        "Accuracy in per cent, with 95% intervals",
        [*results.rows[0].settings, "Words", "Sentences", "Gain over the first row", "p"],
        rows,
        "Each run uses the language model that did best on its development sentences. The p-values come from "
        "paired permutation tests, and are corrected for their number by Holm's method.",
    )


def _details(results: SweepResults) -> Iterator[ReportTable]:
    keys = list(results.rows[0].settings)
    rows = [
        [*_cells(row), lm_label(lm), with_interval(one), whole_sentences(one)]
        for row in results.rows
        for lm, one in row.language_models.items()
    ]
    yield ReportTable(
        "language-models", "Accuracy by language model", [*keys, "Language model", "Words", "Sentences"], rows
    )
    rows = [
        [*_cells(row), name, with_interval(one), whole_sentences(one)]
        for row in results.rows
        for name, one in row.speakers.items()
    ]
    if len(rows) > len(results.rows):
        yield ReportTable("speakers", "Accuracy by speaker", [*keys, "Speaker", "Words", "Sentences"], rows)


def _curves(results: SweepResults) -> Iterator[Plot]:
    """Accuracy against each key, with a line for each combination of the others."""
    for number, key in enumerate(results.rows[0].settings, 1):
        lines: dict[str, list[Combination]] = {}
        for row in results.rows:
            others = {name: value for name, value in row.settings.items() if name != key}
            lines.setdefault(_label(others), []).append(row)
        if len(lines) <= _MOST_LINES and len(lines) < len(results.rows):
            yield Plot(
                f"curve-{number}", f"Word accuracy by {key}", _curve(key, lines), "Bars are 95% intervals."
            )


def _curve(key: str, lines: Mapping[str, list[Combination]]) -> str:
    def paint(figure: Figure) -> None:
        axes = figure.subplots()
        for place, (name, rows) in enumerate(lines.items()):
            numeric = all(type(row.settings[key]) in (int, float) for row in rows)
            rows = sorted(rows, key=lambda row: row.settings[key]) if numeric else rows
            x = [row.settings[key] if numeric else _shown(row.settings[key]) for row in rows]
            bars = [[abs(row.score.ci95[side] - row.score.accuracy) for row in rows] for side in (0, 1)]
            style = ("o" if place < len(COLOURS) else "s") + "-" * numeric
            colour = COLOURS[place % len(COLOURS)]
            axes.errorbar(
                x, [row.score.accuracy for row in rows], bars, fmt=style, color=colour, capsize=3, label=name
            )
        axes.set(xlabel=key, ylabel="Words right (%)")
        axes.grid(axis="y")
        if len(lines) > 1:
            figure.legend(loc="outside right upper")

    return draw(paint)


def _csv(results: SweepResults) -> str:
    rows = []
    for row in results.rows:
        score, found = row.score, row.difference
        figures = {"accuracy": score.accuracy, "accuracy_low": score.ci95[0], "accuracy_high": score.ci95[1]}
        figures["sentence_accuracy"] = score.sentence_accuracy
        if found:
            figures |= {"gain": found.gain, "gain_low": found.ci95[0], "gain_high": found.ci95[1]}
        figures |= {f"accuracy_{lm}": own.accuracy for lm, own in row.language_models.items()}
        cells = {key: _shown(value) for key, value in row.settings.items()}
        cells |= {name: f"{figure:.2f}" for name, figure in figures.items()} | {"words": str(score.n)}
        cells |= {"p_value": p_value(found.p_value)} if found else {}
        rows.append(cells | ({"data": "simulated"} if results.simulated else {}))
    header = list(dict.fromkeys(name for row in rows[::-1] for name in row))
    return format_table(header, ([row.get(name, "") for name in header] for row in rows), ",")
