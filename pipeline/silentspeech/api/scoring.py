"""Scoring files of hypotheses, and comparing two runs."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from silentspeech.corpus.recording import POOLED
from silentspeech.errors import InputError, UsageError
from silentspeech.evaluation.errors import Counts, count_errors
from silentspeech.evaluation.levels import Pair
from silentspeech.evaluation.statistics import Difference, FileScore, paired_difference, pooled_score
from silentspeech.files import StrPath, read_text
from silentspeech.formats.transcripts import read_transcripts
from silentspeech.language.non_speech import without_non_speech
from silentspeech.language.orders import BIGRAM, name_of, order_of
from silentspeech.language.text import sentence_key
from silentspeech.wording import some

_log = logging.getLogger(__name__)

_Errors = dict[str, dict[tuple[str, str], Counts]]
"""By speaker, then by id and reference."""


def score(reference: StrPath, hypothesis: StrPath, ids: StrPath | None = None) -> FileScore:
    """Score `hypothesis` against `reference`: `ID<TAB>text` files or MLFs, paired by id.

    Words are compared as written, after Unicode NFC, and tags such as `[cough]` are none. `ids` is a file
    of either kind, or a list of ids, that selects the sentences to score.
    """
    references, hypotheses = read_transcripts(Path(reference)), read_transcripts(Path(hypothesis))
    _require_known(hypotheses, hypothesis, references, reference)
    if ids is not None:
        chosen = read_transcripts(Path(ids))
        _require_known(chosen, ids, references, reference)
        references = {key: words for key, words in references.items() if key in chosen}
    if not any(map(without_non_speech, references.values())):
        raise InputError(f"{ids or reference} has no words to score. Write ID<TAB>text on each line.")
    missing = [key for key in references if key not in hypotheses]
    if missing:
        _log.warning(
            "%s lacks %d of the %d sentences of %s (%s); their words count as deletions. "
            "If it is meant to hold only a part, such as the test sentences, select that with --ids FILE.",
            *(hypothesis, len(missing), len(references), reference, some(missing)),
        )
    pairs = [
        (without_non_speech(references[key]), without_non_speech(hypotheses.get(key, ())))
        for key in sorted(references)
    ]
    _warn_of_typing(pairs, reference)
    pooled = pooled_score([count_errors(*pair) for pair in pairs])
    return FileScore(**vars(pooled), sentences=len(references), missing=len(missing))


def _warn_of_typing(pairs: Sequence[Pair], reference: StrPath) -> None:
    """A reference that was typed as prose has capitals and commas, which no hypothesis has."""
    alike: dict[str, None] = {}
    for words, hypothesis in pairs:
        spelt = {sentence_key(word): word for word in set(hypothesis) - set(words)}
        for word in set(words) - set(hypothesis) if spelt else ():
            if (key := sentence_key(word)) and key in spelt:
                alike[f"{word} / {spelt[key]}"] = None
    if alike:
        _log.warning(
            "Words that differ only in how they are typed count as errors: %s. If that is not meant, replace "
            "%s by what 'ssi decode MODEL CORPUS --references' prints.",
            *(some(sorted(alike)), reference),
        )


def compare(
    first: StrPath, second: StrPath, lm: str = BIGRAM, reference: StrPath | None = None
) -> dict[str, Difference]:
    """Whether two runs' word accuracies differ, by a paired test on each speaker's test sentences.

    The sentences of a pooled run are divided among the other run's speakers. Instead of runs it takes two
    files of hypotheses, as `score` does, with their `reference`. That is `test.reference.tsv` beside
    the first unless it is given.
    """
    if reference or not all(
        Path(run).is_dir() or read_text(Path(run)).startswith("{") for run in (first, second)
    ):
        return {"all": _compare_files(Path(first), Path(second), reference)}
    before, after = (_run_errors(Path(run), name_of(order_of(lm))) for run in (first, second))
    before, after = _divided(before, after), _divided(after, before)
    shared = [speaker for speaker in before if speaker in after]
    if not shared or any(before[speaker].keys() != after[speaker].keys() for speaker in shared):
        raise InputError(
            f"{first} and {second} were not tested on the same speakers and sentences. "
            "Run both on one corpus, with the same split and seed."
        )
    if alone := sorted(before.keys() ^ after.keys()):
        _log.warning("Not compared, being in only one of the runs: %s", some(alone))
    return {
        speaker: paired_difference(
            list(before[speaker].values()), [after[speaker][k] for k in before[speaker]]
        )
        for speaker in shared
    }


def _compare_files(first: Path, second: Path, reference: StrPath | None) -> Difference:
    """On the sentences that either file has. One that the other lacks counts there as deletions."""
    beside = first.with_name("test.reference.tsv")
    reference = reference or beside
    if reference == beside and not beside.exists():
        raise UsageError("Files of hypotheses need what was said. Name it with --reference FILE.")
    references = read_transcripts(Path(reference))
    found = [read_transcripts(path) for path in (first, second)]
    for path, hypotheses in zip((first, second), found, strict=True):
        _require_known(hypotheses, path, references, reference)
    if missing := sorted(found[0].keys() ^ found[1].keys()):
        _log.warning("Counted as deletions, being in only one of the files: %s", some(missing))
    said = {key: without_non_speech(references[key]) for key in sorted(found[0].keys() | found[1].keys())}
    if not any(said.values()):
        raise InputError(f"{reference} has no words for these hypotheses. Write ID<TAB>text on each line.")
    before, after = ([count_errors(said[key], own.get(key, ())) for key in said] for own in found)
    return paired_difference(before, after)


def _divided(run: _Errors, other: _Errors) -> _Errors:
    """A pooled `run` under the speakers whom `other` names for the same recordings."""
    if POOLED not in run or POOLED in other:
        return run
    pooled = run[POOLED]
    shares = {speaker: {key: pooled[key] for key in own if key in pooled} for speaker, own in other.items()}
    return {speaker: own for speaker, own in shares.items() if own}


def _run_errors(run: Path, lm: str) -> _Errors:
    """Of the sentences that the run scored: those with a text."""
    path = run / "results.json" if run.is_dir() else run
    if run.is_dir() and not path.exists():
        raise InputError(f"{run} holds no results.json. Name the output folder of 'ssi run'.")
    try:
        return {
            speaker: {
                (row["id"], row["reference"]): count_errors(
                    row["reference"].split(), row["hypotheses"][lm].split()
                )
                for row in result["sentences"]
                if row["reference"]
            }
            for speaker, result in json.loads(read_text(path))["speakers"].items()
            if any(row["reference"] for row in result["sentences"])
        }
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} holds no {lm} results. Name the output folder of 'ssi run'.") from error


def _require_known(
    rows: Mapping[str, object], path: StrPath, known: Mapping[str, object], ref: StrPath
) -> None:
    unknown = [key for key in rows if key not in known]
    if unknown:
        raise InputError(f"{path} has ids that {ref} lacks: {some(unknown)}. Add them there, or remove them.")
