"""Work on many recordings, of which some may be damaged."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain

from silentspeech.errors import InputError, raise_all
from silentspeech.progress import track
from silentspeech.runtime.workers import Item, Result, Shared, Workers, batches

_BATCH = 16


def attempt(job: tuple[Callable[[Shared, Item], Result], Shared], item: Item) -> Result | InputError:
    """For `Workers.map`: the result of a function on what is shared and `item`, or its error."""
    try:
        return job[0](job[1], item)
    except InputError as error:
        return InputError(str(error))  # without the traceback, which holds frames


def for_each(
    work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], workers: Workers, task: str
) -> Iterator[Result]:
    """`work` on each recording, in order. Those that are bad are passed over, and then named all at once."""
    size = max(1, min(_BATCH, len(items) // (32 * workers.jobs)))
    done = chain.from_iterable(workers.map_apart(_attempt, (work, shared), batches(items, size)))
    problems = []
    for outcome in track(done, task, len(items)):
        if isinstance(outcome, InputError):
            problems.append(str(outcome))
        else:
            yield outcome
    raise_all(problems)


def _attempt(
    job: tuple[Callable[[Shared, Item], Result], Shared], batch: Sequence[Item]
) -> list[Result | InputError]:
    return [attempt(job, item) for item in batch]


def readable(
    work: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], workers: Workers, task: str
) -> Iterator[tuple[Item, Result]]:
    """Each item on which `work` succeeds, with its result. If there is none, all errors are raised.

    For learning from a sample: a damaged recording is named later, when all are read.
    """
    problems = []
    outcomes = track(workers.map(attempt, (work, shared), items), task, len(items))
    for item, outcome in zip(items, outcomes, strict=True):
        if isinstance(outcome, InputError):
            problems.append(str(outcome))
        else:
            yield item, outcome
    if len(problems) == len(items):
        raise_all(problems)


def first_readable(read: Callable[[Item], Result], recordings: Sequence[Item]) -> tuple[Item, Result]:
    """The first recording that `read` takes, with its result. If there is none, the first one's error."""
    for recording in recordings:
        with suppress(InputError):
            return recording, read(recording)
    return recordings[0], read(recordings[0])
