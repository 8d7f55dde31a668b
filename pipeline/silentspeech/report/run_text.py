"""Results as text for the terminal: the paper's Tables I to III, a score, and a comparison."""

from collections.abc import Mapping

from silentspeech.evaluation.errors import edit_path
from silentspeech.evaluation.results import Results, SpeakerResult
from silentspeech.evaluation.statistics import Difference, FileScore, Score
from silentspeech.report.tables import SIMULATED, columns

LEVELS = {"word": "Words", "homophones_merged": "Homophones merged", "phone": "Phones"}
LANGUAGE_MODELS = {"loop": "word loop", "bigram": "bigram", "trigram": "trigram"}
EXAMPLES = 2
"""Sentences for each speaker in Table III."""

Rows = list[list[str]]
"""A header, then the body."""


def describe_run(results: Results) -> str:
    """Tables I to III."""
    parts = [f"Table I. Sentences\n{columns(sentence_table(results))}"]
    if len(accuracy := accuracy_table(results)) > 1:
        parts.append(f"Table II. Accuracy in per cent, with 95% intervals\n{columns(accuracy)}")
        examples = [_examples(name, found) for name, found in results.speakers.items() if found.sentences]
        parts.append("Table III. Reference above hypothesis\n" + "\n\n".join(examples))
    if len(transfers := transfer_table(results)) > 1:
        parts.append(f"Word accuracy across conditions\n{columns(transfers)}")
    return "\n\n".join([*parts, *[SIMULATED] * results.simulated])


def sentence_table(results: Results) -> Rows:
    """Table I."""
    rows = [["Speaker", "Training", "Development", "Test", "Vocabulary", "Out of vocabulary"]]
    for speaker, found in results.speakers.items():
        counts = [str(found.training.sentences[split]) for split in ("train", "dev", "test")]
        rows.append([speaker, *counts, str(found.training.vocabulary), f"{found.out_of_vocabulary:.1f}%"])
    return rows


def accuracy_table(results: Results) -> Rows:
    """Table II."""
    rows = [["Speaker", "Language model", *LEVELS.values(), "Perplexity"]]
    for speaker, found in results.speakers.items():
        for name, result in found.language_models.items():
            cells = [with_interval(result.scores[level]) for level in LEVELS]
            rows.append([speaker, LANGUAGE_MODELS[name], *cells, f"{result.perplexity:.1f}"])
    return rows


def transfer_table(results: Results) -> Rows:
    """Training under one condition and testing under another, before and after adaptation."""
    rows = [["Speaker", "Trained on", "Tested on", "Before adaptation", "After", "Adaptation sentences"]]
    for speaker, found in results.speakers.items():
        for cell in found.transfers:
            after = [with_interval(cell.after), str(cell.adaptation_sentences)] if cell.after else ["", ""]
            rows.append([speaker, cell.trained_on, cell.tested_on, with_interval(cell.before), *after])
    return rows


def with_interval(score: Score) -> str:
    """Such as `85.5 (83.1 to 87.6)`."""
    return f"{score.accuracy:.1f} ({score.ci95[0]:.1f} to {score.ci95[1]:.1f})"


def describe_score(score: FileScore) -> str:
    """The result of `ssi score`."""
    return (
        f"Word accuracy {score.accuracy:.2f}% (95% interval {score.ci95[0]:.1f} to {score.ci95[1]:.1f})\n"
        f"Words {score.n}, substitutions {score.substitutions}, deletions {score.deletions}, "
        f"insertions {score.insertions}\n"
        f"Sentences {score.sentences}, of which {score.missing} missing from the hypotheses"
    )


def describe_differences(differences: Mapping[str, Difference]) -> str:
    """The result of `ssi compare`."""
    rows = [["Speaker", "Sentences", "First", "Second", "Gain (95% interval)", "p", "Significant at 5%"]]
    for speaker, found in differences.items():
        gain = f"{found.gain:+.1f} ({found.ci95[0]:+.1f} to {found.ci95[1]:+.1f})"
        cells = [str(found.sentences), f"{found.first:.1f}", f"{found.second:.1f}", gain]
        rows.append([speaker, *cells, f"{found.p_value:.4f}", "yes" if found.p_value < 0.05 else "no"])
    return columns(rows)


def _examples(speaker: str, found: SpeakerResult) -> str:
    shown = []
    for sentence in found.sentences[:EXAMPLES]:
        path = edit_path(sentence.reference.split(), sentence.hypotheses["bigram"].split())
        said, heard = ([step[side] or "*" for step in path] for side in (0, 1))
        shown.append(columns([[sentence.id, *said], [f"{speaker}, bigram", *heard]], " "))
    return "\n\n".join(shown)
