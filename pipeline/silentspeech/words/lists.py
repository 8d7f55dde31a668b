"""A corpus of isolated words: which word and list each row is, and its frames."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from silentspeech.corpus.frames import Block
from silentspeech.corpus.recording import Recording, group_by
from silentspeech.corpus.streams import recording_stream
from silentspeech.errors import InputError, raise_all
from silentspeech.features.dct import SIDE
from silentspeech.features.frontend import Frontend
from silentspeech.features.settings import MAX_CLOCK, FeatureSettings
from silentspeech.features.synchronise import synchronise
from silentspeech.language.text import sentence_key
from silentspeech.runtime.each import for_each
from silentspeech.runtime.workers import Workers
from silentspeech.wording import some
from silentspeech.words.exemplar import MAX_FRAMES
from silentspeech.words.takes import WordRecording

_log = logging.getLogger(__name__)


def labelled(recordings: Sequence[Recording]) -> list[Recording]:
    """The rows with each word in its commonest spelling as `text`, and their list's name as `repetition`."""
    problems = [
        f"{row.place} has no text. Write the word that was said." for row in recordings if not row.text
    ]
    for rows in group_by(recordings, "speaker").values():
        for column in ("mode", "repetition"):
            if any(row.value(column) for row in rows):
                problems += [
                    f"{row.place} has no {column}, but others of its speaker's rows have one. Fill it in."
                    for row in rows
                    if not row.value(column)
                ]
    raise_all(problems)
    rows = [replace(row, repetition=_plain_number(row.repetition)) for row in recordings]
    spellings = _spellings(rows)
    rows = [replace(row, text=spellings[row.text]) for row in rows]

    # Where each session counts its repetitions anew, the session is part of a list's name.
    sessions = {(*_condition(row), row.repetition, row.text, row.session) for row in rows}
    anew = {key[0] for key, count in Counter(key[:-1] for key in sessions).items() if count > 1}
    seen: Counter[tuple[str, ...]] = Counter()
    for index, row in enumerate(rows):
        if not row.repetition:
            seen[key := (*_condition(row), row.text)] += 1
            rows[index] = replace(row, repetition=str(seen[key]))
        elif row.speaker in anew:
            rows[index] = replace(row, repetition=f"{row.session}/{row.repetition}")
    return rows


def _plain_number(repetition: str) -> str:
    """`01` and a spreadsheet's `1.0` are list 1."""
    found = re.fullmatch(r"(\d{1,9})(?:[.,]0+)?", repetition)
    return str(int(found[1])) if found else repetition


def _spellings(rows: Sequence[Recording]) -> dict[str, str]:
    """For each text, the commonest that differs from it only in case, spaces and punctuation.

    Texts that most lists hold side by side, as SAMPA's `asa` and `aSa`, are different words.
    """
    alike: dict[str, list[str]] = {}
    for text, _ in Counter(row.text for row in rows).most_common():
        alike.setdefault(sentence_key(text) or text, []).append(text)
    lists: dict[str, set[tuple[str, ...]]] = {row.text: set() for row in rows}
    for row in rows:
        if row.repetition:
            lists[row.text].add((*_condition(row), row.session, row.repetition))

    def apart(a: str, b: str) -> bool:
        return a != b and 2 * len(lists[a] & lists[b]) > len(lists[a] | lists[b])

    spellings = {
        text: next(other for other in texts if not apart(text, other))
        for texts in alike.values()
        for text in texts
    }
    if merged := [f"'{text}' as '{word}'" for text, word in spellings.items() if text != word]:
        _log.warning("Read %s. If they are different words, spell them with different letters.", some(merged))
    return spellings


def _condition(row: Recording) -> tuple[str, str, str]:
    return row.speaker, row.system, row.mode


def require_word_length(frames: int, place: str) -> None:
    """Refuse what is too long to be a word."""
    if frames > MAX_FRAMES:
        raise InputError(
            f"{place} has {frames:,} frames, and a word can have {MAX_FRAMES:,}. "
            "Cut it to one word, or lower 'rate'."
        )


def read_takes(
    rows: Sequence[Recording], settings: FeatureSettings, flow: bool, workers: Workers
) -> tuple[list[WordRecording], float]:
    """The frames of one speaker's `labelled` rows, and the rate at which they are to be compared.

    With `flow`, pictures of the lips also give their optical flow.
    """
    frontend = _unlearnt_frontend(rows, settings)
    takes = list(for_each(_read, (frontend, flow), rows, workers, "Reading"))
    first: dict[bytes, Recording] = {}
    problems = []
    for row, take in zip(rows, takes, strict=True):
        other = first.setdefault(_digest(take.streams), row)
        if (other.mode, other.repetition) != (row.mode, row.repetition):
            problems.append(
                f"{row.place} has the same frames as {other.place}, and would be its own reference. "
                "Remove one of the two rows, or correct its path."
            )
    raise_all(problems)
    return takes, frontend.rate


def _unlearnt_frontend(rows: Sequence[Recording], settings: FeatureSettings) -> Frontend:
    """Every list is tested in turn, so no region is learnt: without a region or a face, frames stay whole."""
    common = {
        name: path for name, path in rows[0].streams.items() if all(name in row.streams for row in rows)
    }
    for row in rows:
        if not common and not row.features:
            raise InputError(f"The rows of {row.speaker} share no stream. Give them all the same columns.")
    for name in dict.fromkeys(name for row in rows for name in row.streams if name not in common):
        lacking = next(row for row in rows if name not in row.streams)
        _log.warning("%s has no %s, so that stream is left out for %s.", lacking.place, name, lacking.speaker)
    from silentspeech.features.face_survey import shows_face

    changes: dict[str, object] = {"correct_pose": False}
    for name in common:
        shape, own = recording_stream(rows[0], name).shape, settings.stream(name)
        face = len(shape) == 2 and shows_face(rows, name, settings)
        region = own.region or (None if face else (0, 0, shape[-1], shape[0]))
        changes[name] = own.model_copy(update={"region": region, "basis": "dct", "motion": False})
    return Frontend.fit([replace(rows[0], streams=common)], settings.model_copy(update=changes))


def _read(shared: tuple[Frontend, bool], row: Recording) -> WordRecording:
    frontend, flow = shared
    blocks = {name: Block(*series) for name, series in frontend.crops(row, {}, (SIDE, SIDE)).items()}
    others = {name: source for name, source in frontend.sources.items() if name not in blocks}
    if others or frontend.ready:
        plain = replace(frontend, sources=others)
        start, values = plain.statics(row, {})
        times = start + np.arange(len(values)) / plain.rate
        blocks |= {name: Block(times, values[:, columns]) for name, columns in plain.columns.items()}
    try:
        clock = {name: (times, np.zeros((len(times), 1), np.float32)) for name, (times, _) in blocks.items()}
        frames = len(synchronise(clock, frontend.rate)[1])
    except InputError as error:
        raise InputError(f"{row.place}: {error}") from error
    require_word_length(frames, row.place)
    streams, flows = {name: blocks[name] for name in frontend.columns}, {}
    if flow and "lips" in frontend.views:
        from silentspeech.words.flow import lip_flow

        times, crops = blocks["lips"]
        own_rate = float(1 / np.median(np.diff(times))) if len(times) > 1 else frontend.rate
        flows["lips"] = Block(times, lip_flow(crops, min(own_rate, MAX_CLOCK)))
    return WordRecording(row.id, row.text, row.mode, row.repetition, streams, flows)


def _digest(streams: Mapping[str, Block]) -> bytes:
    return hashlib.sha256(b"".join(block.frames.tobytes() for block in streams.values())).digest()
