"""Learning from a sample in which a recording may be damaged.

It is passed over here, and named with all the others when the recordings are read in full.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from silentspeech.corpus.recording import Recording
from silentspeech.errors import InputError, raise_all
from silentspeech.progress import track
from silentspeech.runtime.workers import Item, Result, Shared, Workers


def attempt(job: tuple[Callable[[Shared, Item], Result], Shared], item: Item) -> Result | InputError:
    """For `Workers.map`: the result of a function on what is shared and `item`, or its error."""
    try:
        return job[0](job[1], item)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds frames


def readable(
    work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], workers: Workers, task: str
) -> Iterator[tuple[Item, Result]]:
    """Each item on which `work` succeeds, with its result. If there is none, all errors are raised."""
    problems = []
    outcomes = track(workers.map(attempt, (work, shared), items), task, len(items))
    for item, outcome in zip(items, outcomes, strict=True):
        if isinstance(outcome, InputError):
            problems.append(str(outcome))
        else:
            yield item, outcome
    if len(problems) == len(items):
        raise_all(problems)


def first_readable(
    read: Callable[[Recording], Result], recordings: Sequence[Recording]
) -> tuple[Recording, Result]:
    """The first recording that `read` takes, with its result. If there is none, the first one's error."""
    for recording in recordings:
        with suppress(InputError):
            return recording, read(recording)
    return recordings[0], read(recordings[0])
