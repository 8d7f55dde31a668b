"""Dividing a corpus into folds, each of which is tested once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError, raise_all
from silentspeech.training.splits import shuffled
from silentspeech.wording import counted

BY_SENTENCE = "sentence"


def divide(
    recordings: Sequence[Recording], keys: Mapping[str, str], by: str, count: int | None, seed: int
) -> list[list[Recording]]:
    """For each fold, the rows with a text, marked `test` or `train` whatever their own split.

    Rows of one sentence (by `keys`), or with one value in the column `by`, are in one fold. Without
    a `count`, each value is a fold.
    """
    rows = [row for row in recordings if keys[row.id]]
    groups = {row.id: keys[row.id] if by == BY_SENTENCE else row.value(by) for row in rows}
    if not any(groups.values()):
        raise InputError(
            f"No row with a text has a value in the column '{by}'. Name another to make folds by."
        )
    raise_all(
        [f"{row.place} has no {by}, so it is in no fold. Fill it in." for row in rows if not groups[row.id]]
    )
    values = shuffled(set(groups.values()), seed)
    count = count or len(values)
    if not 2 <= count <= len(values):
        raise InputError(
            f"The corpus has {counted(len(values), 'value')} of '{by}', too few for {max(count, 2)} folds. "
            "Ask for fewer, or make them by another column."
        )
    folds = {value: place % count for place, value in enumerate(values)}
    return [
        [replace(row, split="test" if folds[groups[row.id]] == fold else "train") for row in rows]
        for fold in range(count)
    ]
