"""The report of a run."""

from collections.abc import Iterator, Mapping, Sequence

from silentspeech.evaluation.errors import edit_path
from silentspeech.evaluation.results import Choice, Results, SpeakerResult, TrainingRecord
from silentspeech.features.samples import Samples
from silentspeech.language.orders import BIGRAM, LOOP
from silentspeech.report import run_plots
from silentspeech.report.page import Page, Section, render
from silentspeech.report.plots import Plot
from silentspeech.report.run_text import (
    WHOLE_SENTENCES,
    lm_label,
    result_tables,
    whole_sentences,
    with_interval,
)
from silentspeech.report.tables import EMPTY, MarkedTable, ReportTable

_HEADLINES = 8


def run_report(
    results: Results,
    curves: Mapping[str, str],
    samples: Mapping[str, Sequence[Samples]],
    settings: Mapping[str, object],
) -> dict[str, str]:
    """By path, the text of `report.html` and of its tables and plots.

    `curves`, from `run_plots.training_and_tuning`, and `samples` are by speaker.
    """
    speakers = list(enumerate(results.speakers.items(), 1))
    scored = [(number, name, found) for number, (name, found) in speakers if found.language_models]
    training = [_curves(number, name, curves[name]) for number, (name, _) in speakers]
    images = [_frames(number, name, one) for number, (name, _) in speakers for one in samples[name]]
    sections = [
        Section(
            "Accuracy",
            "Accuracy is the words less substitutions, deletions and insertions, pooled over every test "
            "sentence.",
            [*result_tables(results), _groups(results)],
        ),
        Section("Sentences", "", [_sentences(*speaker) for speaker in scored]),
        Section("Phones", "", [_confusions(*speaker) for speaker in scored]),
        Section(
            "Confidence",
            "",
            [*(plot for speaker in scored for plot in _confidence(*speaker)), _calibration(results)],
        ),
        Section("Training and tuning", "", [_models(results), _choices(results), *training]),
        Section("Images", "", [*images, _sessions(results)]),
        Section("Skipped and undecoded", "", [_left_out(results)]),
    ]
    headlines = [
        (f"{score.accuracy:.1f}%", f"words, {name}, {lm_label(lm)}; {whole_sentences(score)}% of sentences")
        for _, name, found in scored[:_HEADLINES]
        for lm in dict.fromkeys(
            [found.training.best_lm, *(found.language_models if len(scored) == 1 else ())]
        )
        for score in [found.language_models[lm].scores["word"]]
    ]
    tests = sum(len(found.sentences) for found in results.speakers.values())
    summary = f"Recipe: {results.recipe}. Engine: {results.engine}. "
    summary += f"Speakers: {len(speakers)}. Test sentences: {tests}."
    facts = results.simulated, results.notes, settings, results.seed, results.versions
    return render(Page("Continuous speech", summary, headlines, sections, *facts))


def _groups(results: Results) -> ReportTable:
    rows = [
        [speaker, column, value or EMPTY, str(score.n), with_interval(score), whole_sentences(score)]
        for speaker, found in results.speakers.items()
        if found.language_models
        for column, scores in found.language_models[found.training.best_lm].groups.items()
        for value, score in scores.items()
    ]
    header = ["Speaker", "Column", "Value", "Words", "Accuracy", WHOLE_SENTENCES]
    return ReportTable(
        "groups", "Word accuracy with the best language model, by session and other columns", header, rows
    )


def _sentences(number: int, speaker: str, found: SpeakerResult) -> MarkedTable:
    marked, lm = [], found.training.best_lm
    for sentence in found.sentences:
        said, heard = sentence.reference, sentence.hypotheses[lm]
        path = edit_path(said.split(), heard.split())
        errors = sum(a != b for a, b in path)
        if said:
            marked.append((-errors / len(said.split()), [sentence.id, str(errors), said, heard], path))
    marked.sort(key=lambda entry: entry[0])
    return MarkedTable(
        f"sentences-{number}",
        f"Table III. {speaker}: reference above hypothesis, with the {lm_label(lm)}, worst first",
        ["Recording", "Errors", "Reference", "Hypothesis"],
        [row for _, row, _ in marked],
        "A star stands opposite a deleted or an inserted word.",
        [path for _, _, path in marked],
    )


def _confusions(number: int, speaker: str, found: SpeakerResult) -> Plot:
    return Plot(
        f"phones-{number}",
        f"{speaker}: phone confusions with the word loop",
        run_plots.confusions(found.language_models[LOOP].phone_confusions),
        f"The word loop shows what the images tell apart. The column {run_plots.NOTHING} holds deletions, "
        "and the row insertions.",
    )


def _confidence(number: int, speaker: str, found: SpeakerResult) -> Iterator[Plot]:
    name = found.training.best_lm
    if found.language_models[name].sentence_calibration:
        yield Plot(
            f"confidence-{number}",
            f"{speaker}: reliability with the {lm_label(name)}, and what a threshold would let through",
            run_plots.confidence(found.language_models[name], found.sentences),
            "Honest confidences lie on the diagonal; a larger dot holds more cases. On the right, the test "
            "sentences are spoken from the most confident down, and a dot marks those that are sure.",
        )


def _calibration(results: Results) -> ReportTable:
    rows = [
        [speaker, f"{100 * confidence:.0f}%", f"{100 * right:.0f}%", str(words)]
        for speaker, found in results.speakers.items()
        if found.language_models and (measured := found.language_models[found.training.best_lm].calibration)
        for confidence, right, words in measured.bins
    ]
    header = ["Speaker", "Mean confidence", "Right", "Words"]
    note = "Test words, in bins of a tenth. Where confidence is honest, the two shares agree."
    return ReportTable("confidence", "Confidence against words right", header, rows, note)


def _models(results: Results) -> ReportTable:
    rows = []
    for speaker, found in results.speakers.items():
        record, best = found.training, found.training.tuning[BIGRAM]["best"]
        figures = (
            record.dimensions,
            record.states,
            record.gaussians,
            best["lm_factor"],
            best["insertion_penalty"],
            record.removed_from_lm_text,
        )
        rows.append([speaker, *(f"{figure:g}" for figure in figures)])
    header = [
        "Speaker",
        "Values a frame",
        "States",
        "Gaussians",
        "Factor",
        "Penalty",
        "Removed from the text",
    ]
    note = "The last column counts test and development sentences that stood in the language-model text."
    return ReportTable("models", "Models, and the bigram's weights", header, rows, note)


def _choices(results: Results) -> ReportTable:
    rows = [
        [
            speaker,
            one.subject,
            one.chosen,
            one.reason,
            "; ".join(f"{v}: {a:.1f}%" for v, a in one.tried.items()) or EMPTY,
        ]
        for speaker, found in results.speakers.items()
        for one in (*found.training.choices, _language_model_choice(found.training))
    ]
    header = ["Speaker", "Step", "Chosen", "Why", "Phone accuracy"]
    note = "In this order, on training sentences that were held out. The final model learns from those too."
    return ReportTable("choices", "What training chose", header, rows, note)


def _language_model_choice(record: TrainingRecord) -> Choice:
    errors = ", ".join(f"{lm_label(name)} {one['errors']}" for name, one in record.tuning.items())
    reason = f"Word errors on the development sentences: {errors}. The loop must win beyond chance."
    if not record.sentences["dev"]:
        reason = "There is no development sentence, so it is the highest order."
    return Choice("language model", lm_label(record.best_lm), reason, {})


def _curves(number: int, speaker: str, svg: str) -> Plot:
    return Plot(
        f"training-{number}",
        f"{speaker}: training curve and tuning surface",
        svg,
        "The curve shows the last Baum-Welch training; for `standard`, that of the first alignment. "
        "The outlined setting was chosen.",
    )


def _frames(number: int, speaker: str, samples: Samples) -> Plot:
    title = f"{speaker}: {samples.stream}, region {list(samples.region)}"
    note = "Only a mouth that was found in a face is sharp. The rest is blurred, to hide faces and names."
    return Plot(f"{samples.stream}-{number}", title, run_plots.frames(samples), note)


def _sessions(results: Results) -> ReportTable:
    rows = [
        [
            speaker,
            " ".join(filter(None, [one["session"], one["system"]])) or EMPTY,
            one["stream"],
            *(f"{one['pose'][key]:z.1f}" for key in ("dx", "dy", "degrees")),
            f"{one['pose']['scale']:.3f}",
            f"{one['located']} of {one['measured']}",
        ]
        for speaker, found in results.speakers.items()
        for one in found.sessions
    ]
    header = ["Speaker", "Session", "Stream", "Right", "Down", "Degrees", "Scale", "Recordings located"]
    note = "Against the first training session's mean image, in pixels. The setting correct_pose undoes it."
    return ReportTable("sessions", "How the probe and camera sat", header, rows, note)


def _left_out(results: Results) -> ReportTable:
    rows = []
    for speaker, found in results.speakers.items():
        rows += [[speaker, key, f"Not trained on: {why}"] for key, why in found.training.skipped.items()]
        for lm, result in found.language_models.items():
            why = f"The {lm_label(lm)} found no path with a word: its words count as deletions."
            rows += [[speaker, key, why] for key in result.undecoded]
    header, nothing = ["Speaker", "Recording", "What happened"], "None was skipped or left undecoded."
    return ReportTable("left-out", "Recordings", header, rows or [[EMPTY, EMPTY, nothing]])
