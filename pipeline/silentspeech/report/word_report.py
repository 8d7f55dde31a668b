"""The report of the isolated-word study."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from silentspeech.report import plots
from silentspeech.report.page import Page, Section, render
from silentspeech.report.plots import Plot
from silentspeech.report.tables import EMPTY, ReportTable
from silentspeech.report.word_text import (
    STREAMS,
    accuracy_tables,
    adaptation_table,
    filled,
    ratio_table,
    with_margin,
)
from silentspeech.words.differences import paired
from silentspeech.words.jackknife import Outcome
from silentspeech.words.results import Comparison, WordResults

_MATRIX_WORDS = 60
_EIGENIMAGES = 8
_PICTURED_SITTINGS = 4


def word_report(
    results: WordResults, outcomes: Sequence[Outcome], settings: Mapping[str, object]
) -> dict[str, str]:
    """By path, the text of `report.html` and of its tables and plots."""
    speakers = {fold.speaker for fold in results.folds}
    words = {said for comparison in results.comparisons for said, _, _ in comparison.confusions}
    takes = {trial.id for outcome in outcomes for trial in outcome.trials}
    sections = [
        Section(
            "Accuracy",
            "Each list is tested in turn against the same speaker's other lists on the same system, and "
            "against all their lists of another mode. Figures are means over the tested lists.",
            [*accuracy_tables(results), *_speaker_table(results)],
        ),
        Section("Adaptation", "", adaptation_table(results)),
        Section(
            "Movement",
            "Duration runs from leaving the first posture to reaching the last. Extent is the greatest "
            "distance from the first posture, and speed the length of the path over the duration. Both are "
            "in the unit of tracked points, or for images in eigenimage coefficients, where they measure "
            "change in the picture.",
            [*ratio_table(results), *_movement_plot(results), *_movement_table(results)],
        ),
        Section("Tongue and lips", "", _weight_plot(results)),
        Section("Confusions", "", [*map(_confusion_plot, results.comparisons), *_confusion_table(results)]),
        Section("What the references gave", "", [*_eigenimage_plot(outcomes), *_fold_table(results)]),
    ]
    summary = (
        f"Recipe: {results.recipe}. Speakers: {len(speakers)}. Words: {len(words)}. Takes: {len(takes):,}."
    )
    headlines = [
        (f"{_pooled(one):.1f}%", _name(one) or "of all takes recognised") for one in results.comparisons
    ]
    facts = results.simulated, results.notes, settings, results.seed, results.versions
    return render(Page("Isolated-word study", summary, headlines, sections, *facts))


def _name(comparison: Comparison) -> str:
    return f"{comparison.test} against {comparison.reference}" if comparison.test else ""


def _pooled(comparison: Comparison) -> float:
    right = sum(count for said, recognised, count in comparison.confusions if said == recognised)
    return 100 * right / sum(count for _, _, count in comparison.confusions)


def _speaker_table(results: WordResults) -> list[ReportTable]:
    streams = [name for name in STREAMS if any(cell.streams == name for cell in results.cells)]
    cells: dict[tuple[str, str, str, str], dict[str, str]] = {}
    for cell in results.cells:
        for speaker, accuracy in cell.speakers.items():
            own = cells.setdefault((speaker, cell.system, cell.test, cell.reference), {})
            own[cell.streams] = with_margin(accuracy)
    ordered = sorted(cells.items(), key=lambda item: item[0][0])
    rows = [[*key, *(own.get(name, EMPTY) for name in streams)] for key, own in ordered]
    header = ["Speaker", "System", "Test", "References", *(STREAMS[name].capitalize() for name in streams)]
    return filled("speakers", "Words recognised for each speaker: per cent ± 95% interval", header, rows)


def _movement_plot(results: WordResults) -> list[Plot]:
    pairs = paired(results.movements)
    modes = sorted({other.mode for _, other in pairs})
    names = [", ".join(filter(None, [m.speaker, m.system, m.mode * (len(modes) > 1)])) for _, m in pairs]
    panels: dict[str, dict[str, tuple[list[float], list[float]]]] = {}
    for name, (aloud, other) in zip(names, pairs, strict=True):
        for measure, value in other.measures.items():
            x, y = panels.setdefault(measure.capitalize(), {each: ([], []) for each in names})[name]
            x.append(aloud.measures[measure])
            y.append(value)
    if not panels:
        return []
    svg = plots.against_diagonal(panels, "vocalized", " or ".join(modes))
    return [
        Plot(
            "movement",
            "Each word in two modes",
            svg,
            "A point is one speaker's word; on the line, the modes agree.",
        )
    ]


def _movement_table(results: WordResults) -> list[ReportTable]:
    measures = list(dict.fromkeys(name for found in results.movements for name in found.measures))
    rows = [
        [
            m.speaker,
            m.system,
            m.word,
            m.mode,
            *(f"{m.measures[n]:.2f}" if n in m.measures else EMPTY for n in measures),
        ]
        for m in sorted(results.movements, key=lambda m: (m.speaker, m.system, m.word))
    ]
    header = ["Speaker", "System", "Word", "Mode", *map(str.capitalize, measures)]
    return filled("movement-words", "Movement for each speaker and word", header, rows)


def _weight_plot(results: WordResults) -> list[Plot | ReportTable]:
    curves = {_name(one) or "Accuracy": one.by_weight for one in results.comparisons if one.by_weight}
    if not curves:
        return []
    series = {name: (list(map(float, curve)), list(curve.values())) for name, curve in curves.items()}
    svg = plots.lines(series, "λ, from lips only to tongue only", "Words recognised (%)")
    note = "Measured on the tested lists, so it describes and does not choose: no decision used these curves."
    rows = [[name, *(f"{value:.1f}" for value in curve.values())] for name, curve in curves.items()]
    table = ReportTable(
        "weights", "Per cent recognised for each λ", ["λ", *next(iter(curves.values()))], rows
    )
    return [Plot("weight", "Accuracy against λ", svg, note), table]


def _confusion_plot(comparison: Comparison) -> Plot:
    errors: Counter[str] = Counter()
    takes: Counter[str] = Counter()
    for said, recognised, count in comparison.confusions:
        errors.update(dict.fromkeys((said, recognised), count * (said != recognised)))
        takes[said] += count
    place = {
        word: at for at, word in enumerate(sorted(word for word, _ in errors.most_common(_MATRIX_WORDS)))
    }
    shares = np.zeros((len(place), len(place)))
    for said, recognised, count in comparison.confusions:
        if said in place and recognised in place:
            shares[place[said], place[recognised]] = 100 * count / takes[said]
    return Plot(
        "-".join(filter(None, ["confusions", comparison.test, comparison.reference or "matrix"])),
        ": ".join(filter(None, ["Confusion matrix", _name(comparison)])),
        plots.heat_map(shares, list(place), list(place), ("Said", "Recognised", "Per cent of takes")),
        f"Only the {_MATRIX_WORDS} most confused words are shown." * (len(errors) > len(place)),
    )


def _confusion_table(results: WordResults) -> list[ReportTable]:
    rows = [
        [comparison.test, comparison.reference, said, recognised, str(count)]
        for comparison in results.comparisons
        for said, recognised, count in comparison.confusions
        if said != recognised
    ]
    return filled(
        "errors", "Errors, the commonest first", ["Test", "References", "Said", "Recognised", "Takes"], rows
    )


def _eigenimage_plot(outcomes: Sequence[Outcome]) -> list[Plot]:
    from silentspeech.features.concealment import blurred

    firsts: dict[tuple[str, str], Outcome] = {}
    for outcome in outcomes:
        if outcome.eigenimages:
            firsts.setdefault((outcome.speaker, outcome.system), outcome)
    rows = {
        ", ".join(filter(None, [*key, stream])): [
            (title, blurred(image, stream))
            for title, image in zip(
                ["mean", *(f"{share:.1%}" for share in eigen.explained)],
                [eigen.mean, *eigen.components[:_EIGENIMAGES]],
                strict=False,
            )
        ]
        for key, outcome in list(firsts.items())[:_PICTURED_SITTINGS]
        for stream, eigen in outcome.eigenimages.items()
    }
    note = "The first components with their shares of the variance, from each first set of references."
    note += " They are blurred, to hide faces and names."
    note += f" Only {_PICTURED_SITTINGS} pairs of speaker and system are shown." * (
        len(firsts) > _PICTURED_SITTINGS
    )
    return [Plot("eigenimages", "EigenTongues and EigenLips", plots.pictures(rows), note)] if rows else []


def _fold_table(results: WordResults) -> list[ReportTable]:
    rows = [
        [
            *(fold.speaker, fold.system, fold.test, fold.reference, fold.held_out_list or "all"),
            "" if fold.tongue_weight is None else f"{fold.tongue_weight:.2f}",
            *(
                f"{share:.1f}" if (share := fold.explained_variance.get(name)) else ""
                for name in ("tongue", "lips")
            ),
        ]
        for fold in results.folds
        if fold.explained_variance or fold.tongue_weight is not None
    ]
    header = [
        "Speaker",
        "System",
        "Test",
        "References",
        "List",
        "λ",
        "Tongue variance (%)",
        "Lip variance (%)",
    ]
    return filled("folds", "λ, and the variance that the eigenimages explain", header, rows)
