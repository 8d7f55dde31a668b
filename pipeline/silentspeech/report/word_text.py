"""The tables of the isolated-word study, and its summary for the terminal."""

import json
from collections.abc import Iterable, Sequence

from silentspeech.report.tables import EMPTY, SIMULATED, ReportTable
from silentspeech.words.model import Ranking
from silentspeech.words.results import Accuracy, WordResults

STREAMS = {"both": "tongue and lips", "tongue": "tongue only", "lips": "lips only", "features": "features"}
_NUMBERS = {"both": "Table 2. ", "tongue": "Table 3. ", "lips": "Table 4. ", "features": ""}
_RANKED = 5


def describe_study(results: WordResults) -> str:
    """The paper's Tables 2 to 4, adaptation, and how the modes differ."""
    tables = [*accuracy_tables(results), *adaptation_table(results), *ratio_table(results)]
    return "\n\n".join([table.text() for table in tables] + [SIMULATED] * results.simulated)


def describe_ranking(key: str, ranking: Ranking, count: int, as_json: bool, scored: bool) -> str:
    """A line of `ssi decode`: the `count` nearest words; as JSON at least `_RANKED`, with their distances.

    Where no speech was seen it has no word, unless accuracy is being `scored`.
    """
    shown = (
        ranking[: max(count, _RANKED) if as_json else count] if scored or ranking.verdict != "nothing" else []
    )
    text, *others = [match.word for match in shown] or [""]
    if not as_json:
        return "\t".join([key, text, *others])
    line = {
        "id": key,
        "text": text,
        "verdict": ranking.verdict,
        "confidence": ranking.confidence and round(ranking.confidence, 4),
        "alternatives": others,
        "distances": [round(match.distance, 4) for match in shown],
    }
    return json.dumps(line, ensure_ascii=False)


def accuracy_tables(results: WordResults) -> list[ReportTable]:
    """Tables 2 to 4, for the streams that the corpus has."""
    tables = []
    for streams, name in STREAMS.items():
        cells = {(c.system, c.test, c.reference): c.accuracy for c in results.cells if c.streams == streams}
        references = in_order(reference for _, _, reference in cells)
        rows = [
            [system, test, *(with_margin(cells.get((system, test, reference))) for reference in references)]
            for system in dict.fromkeys(key[0] for key in cells)
            for test in in_order(key[1] for key in cells if key[0] == system)
        ]
        header = [
            "System",
            "Test",
            *(f"{mode.capitalize()} references" if mode else "Accuracy" for mode in references),
        ]
        title = f"{_NUMBERS[streams]}Words recognised, {name}: per cent ± 95% interval"
        tables += filled(f"accuracy-{streams}", title, header, rows)
    return tables


def adaptation_table(results: WordResults) -> list[ReportTable]:
    """Vocalized references before and after adaptation, if the corpus allows it."""
    rows = [
        [found.system, found.test, str(found.words), with_margin(found.before), with_margin(found.after)]
        for found in results.adaptations
    ]
    title = "Vocalized references adapted from a few words: per cent ± 95% interval"
    note = (
        "The few words come from another list than the one under test, and only the other words are scored."
    )
    return filled("adaptation", title, ["System", "Test", "Adapted from", "Before", "After"], rows, note)


def ratio_table(results: WordResults) -> list[ReportTable]:
    """Each measure of movement over its vocalized value, if there are two modes."""
    rows = []
    for found in results.ratios:
        interval = " ({:.2f} to {:.2f})".format(*found.ci95) if found.ci95 else ""
        rows.append([found.speaker, found.system, found.mode, found.measure, f"{found.ratio:.2f}{interval}"])
    header = ["Speaker", "System", "Mode", "Measure", "Ratio"]
    note = "Geometric means over words. Above 1 is longer, larger or faster."
    return filled(
        "movement-ratios", "Movement as a ratio to vocalized speech, with 95% intervals", header, rows, note
    )


def filled(
    name: str, title: str, header: Sequence[str], rows: Sequence[Sequence[str]], note: str = ""
) -> list[ReportTable]:
    """The table without the columns that no row fills; nothing if there is no row."""
    kept = [at for at in range(len(header)) if any(row[at] for row in rows)]
    body = [[row[at] for at in kept] for row in rows]
    return [ReportTable(name, title, [header[at] for at in kept], body, note)] if rows else []


def with_margin(accuracy: Accuracy | None) -> str:
    """Such as `75.3 ± 7.9`."""
    if accuracy is None:
        return EMPTY
    return f"{accuracy.mean:.1f}" + ("" if accuracy.margin95 is None else f" ± {accuracy.margin95:.1f}")


def in_order(modes: Iterable[str]) -> list[str]:
    """Each mode once, vocalized first as in the paper."""
    return sorted(set(modes), key=lambda mode: (mode != "vocalized", mode))
