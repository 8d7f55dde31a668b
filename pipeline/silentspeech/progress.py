"""How long work tells where it is. The command line and the studio listen; the library never prints."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Listener = Callable[[str, int, int], None]
"""Is given what is being done, how many steps are finished, and how many there are."""

_listener: ContextVar[Listener] = ContextVar("listener", default=lambda task, done, total: None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of the work inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[Item], task: str, total: int) -> Iterator[Item]:
    """Yield `items`, and report each one as a finished step of `task`."""
    report = _listener.get()
    report(task, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        report(task, done, total)
