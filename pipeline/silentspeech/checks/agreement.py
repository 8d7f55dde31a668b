"""Whether a speaker's recordings can share a model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from silentspeech.corpus.recording import Recording, group_by
from silentspeech.wording import some

_NAMED_ROWS = 10


def column_problems(recordings: Sequence[Recording]) -> Iterator[str]:
    """Rows that fill other columns than most of their speaker's do."""
    columns = {row.id: " and ".join(row.streams) or "features" for row in recordings}
    for odd, usual in _minorities(recordings, columns):
        yield (
            f"{odd[0].place} has {columns[odd[0].id]}, but {usual.place} has {columns[usual.id]}. "
            f"Give all of a speaker's rows the same, or remove this one.{_others(odd)}"
        )


def size_problems(recordings: Sequence[Recording], sizes: Mapping[str, Mapping[str, str]]) -> Iterator[str]:
    """Rows whose frames differ from most of their speaker's; `sizes` goes by id, then column."""
    for column in dict.fromkeys(column for found in sizes.values() for column in found):
        size = {name: found[column] for name, found in sizes.items() if column in found}
        for odd, usual in _minorities([row for row in recordings if row.id in size], size):
            yield (
                f"{odd[0].place}: its {column} frames are {size[odd[0].id]}, but those of {usual.place} are "
                f"{size[usual.id]}. Export all of a speaker's recordings alike.{_others(odd)}"
            )


def _minorities(
    recordings: Sequence[Recording], values: Mapping[str, str]
) -> Iterator[tuple[list[Recording], Recording]]:
    """Each group of rows with a rarer value, and a row of that speaker with the commonest."""
    for own in group_by(recordings, "speaker").values():
        groups: defaultdict[str, list[Recording]] = defaultdict(list)
        for row in own:
            groups[values[row.id]].append(row)
        usual, *rarer = sorted(groups.values(), key=len, reverse=True)
        yield from ((odd, usual[0]) for odd in rarer)


def _others(rows: Sequence[Recording]) -> str:
    others = some([row.id for row in rows[1:]], _NAMED_ROWS)
    return f" The same goes for {others}." if others else ""
