"""The paper's Tables I to III, a score and a comparison, as tables and as text for the terminal."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from silentspeech.evaluation.errors import edit_path
from silentspeech.evaluation.results import Results, SpeakerResult
from silentspeech.evaluation.statistics import Difference, FileScore, Score
from silentspeech.language.orders import LOOP
from silentspeech.report.tables import EMPTY, SIMULATED, ReportTable, columns, p_value
from silentspeech.wording import counted

if TYPE_CHECKING:
    from silentspeech.training.adaptation_check import AdaptationCheck

LEVELS = {"word": "Words", "homophones_merged": "Homophones merged", "phone": "Phones"}
WHOLE_SENTENCES = "Whole sentences"
EXAMPLES = 2
"""Sentences for each speaker in the terminal's Table III."""


def describe_run(results: Results) -> str:
    """Tables I to III."""
    parts = [table.text() for table in result_tables(results) if table.rows]
    if examples := [_examples(name, found) for name, found in results.speakers.items() if found.sentences]:
        parts.append("Table III. Reference above hypothesis\n" + "\n\n".join(examples))
    return "\n\n".join([*parts, *[SIMULATED] * results.simulated])


def result_tables(results: Results) -> list[ReportTable]:
    """The tables that both the terminal and the report show."""
    return [table(results) for table in (sentence_table, accuracy_table, verdict_table, transfer_table)]


def sentence_table(results: Results) -> ReportTable:
    """Table I."""
    header = ["Speaker", "Training", "Development", "Test", "Vocabulary", "Out of vocabulary"]
    rows = []
    for speaker, found in results.speakers.items():
        counts = [str(found.training.sentences[split]) for split in ("train", "dev", "test")]
        rows.append([speaker, *counts, str(found.training.vocabulary), f"{found.out_of_vocabulary:.1f}%"])
    return ReportTable("sentences", "Table I. Sentences", header, rows)


def accuracy_table(results: Results) -> ReportTable:
    """Table II."""
    rows = [
        [
            speaker,
            lm_label(name),
            *(with_interval(result.scores[level]) for level in LEVELS),
            f"{result.perplexity:.1f}",
            whole_sentences(result.scores["word"]),
        ]
        for speaker, found in results.speakers.items()
        for name, result in found.language_models.items()
    ]
    return ReportTable(
        "accuracy",
        "Table II. Accuracy in per cent, with 95% intervals",
        ["Speaker", "Language model", *LEVELS.values(), "Perplexity", WHOLE_SENTENCES],
        rows,
        "Intervals are by bootstrap over sentences. Phones are those of the words' first pronunciations.",
    )


def verdict_table(results: Results) -> ReportTable:
    """How many test sentences got each verdict, and how many of those have no error."""
    rows = [
        [speaker, lm_label(name), *(f"{one.sentences} ({one.right})" for one in result.verdicts.values())]
        for speaker, found in results.speakers.items()
        for name, result in found.language_models.items()
        if result.verdicts
    ]
    return ReportTable(
        "verdicts",
        "Test sentences by verdict (and how many are exactly right)",
        ["Speaker", "Language model", "Sure", "Unsure", "Nothing"],
        rows,
        "Accuracy counts the best hypothesis of every sentence, whatever its verdict.",
    )


def transfer_table(results: Results) -> ReportTable:
    """Training under one condition and testing under another, before and after adaptation."""
    header = ["Speaker", "Trained on", "Tested on", "Before adaptation", "After", "Adaptation sentences"]
    header += [f"{WHOLE_SENTENCES} {when}" for when in ("before", "after")]
    rows = []
    for speaker, found in results.speakers.items():
        for cell in found.transfers:
            after = [with_interval(cell.after), str(cell.adaptation_sentences)] if cell.after else [EMPTY] * 2
            words = [speaker, cell.trained_on, cell.tested_on, with_interval(cell.before), *after]
            rows.append([*words, whole_sentences(cell.before), whole_sentences(cell.after)])
    return ReportTable("transfer", "Word accuracy across conditions", header, rows)


def lm_label(name: str) -> str:
    """A language model's name in a sentence or a table."""
    return "word loop" if name == LOOP else name


def with_interval(score: Score) -> str:
    """Such as `85.5 (83.1 to 87.6)`. Sentences that all score alike, or a lone one, give no interval."""
    if score.ci95[0] == score.ci95[1]:
        return f"{score.accuracy:.1f}"
    return f"{score.accuracy:.1f} ({score.ci95[0]:.1f} to {score.ci95[1]:.1f})"


def whole_sentences(score: Score | None) -> str:
    """The per cent of the sentences that have no error."""
    return f"{score.sentence_accuracy:.1f}" if score else EMPTY


def gain_with_interval(found: Difference) -> str:
    """Such as `+2.1 (-0.3 to +4.4)`."""
    return f"{found.gain:+.1f} ({found.ci95[0]:+.1f} to {found.ci95[1]:+.1f})"


def describe_score(score: FileScore) -> str:
    """The result of `ssi score`."""
    return (
        f"Word accuracy {score.accuracy:.2f}% (95% interval {score.ci95[0]:.1f} to {score.ci95[1]:.1f})\n"
        f"Sentence accuracy {score.sentence_accuracy:.2f}%\n"
        f"Words {score.n}, substitutions {score.substitutions}, deletions {score.deletions}, "
        f"insertions {score.insertions}\n"
        f"Sentences {score.sentences}, of which {score.missing} missing from the hypotheses"
    )


def describe_adaptation(check: "AdaptationCheck") -> str:
    """The result of `ssi adapt` for one speaker."""
    outcome = f"adapted from {counted(check.used, 'recording')}"
    if check.kept_because:
        outcome = f"the old model is kept, since {check.kept_because}"
    lines = [f"{check.speaker}: {outcome}" + (f"; {len(check.left_out)} left out" if check.left_out else "")]
    if check.held_out:
        held_out = counted(check.held_out, "held-out recording")
        lines.append(f"Word accuracy on {held_out}: {check.before:.1f}% before, {check.after:.1f}% after")
    return "\n".join(lines)


def describe_differences(differences: Mapping[str, Difference]) -> str:
    """The result of `ssi compare`."""
    rows = [["Speaker", "Sentences", "First", "Second", "Gain (95% interval)", "p", "Significant at 5%"]]
    for speaker, found in differences.items():
        cells = [str(found.sentences), f"{found.first:.1f}", f"{found.second:.1f}", gain_with_interval(found)]
        rows.append([speaker, *cells, p_value(found.p_value), "yes" if found.p_value < 0.05 else "no"])
    return columns(rows)


def _examples(speaker: str, found: SpeakerResult) -> str:
    shown, lm = [], found.training.best_lm
    for sentence in found.sentences[:EXAMPLES]:
        path = edit_path(sentence.reference.split(), sentence.hypotheses[lm].split())
        said, heard = ([step[side] or "*" for step in path] for side in (0, 1))
        shown.append(columns([[sentence.id, *said], [f"{speaker}, {lm_label(lm)}", *heard]], " "))
    return "\n\n".join(shown)
