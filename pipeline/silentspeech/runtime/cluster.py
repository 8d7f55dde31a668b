"""Workers on Dask distributed, over a shared file system."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from threadpoolctl import threadpool_limits

from silentspeech.errors import InputError
from silentspeech.runtime.notes import noting_warnings, unpacked
from silentspeech.runtime.workers import Item, Result, Shared, Workers, in_order

CONNECT_SECONDS = 5


@dataclass(frozen=True)
class _Parcel:
    """Keeps Dask from looking inside an argument for tasks of its own."""

    content: Any


def _hold(parcel: _Parcel) -> _Parcel:
    # Left in force: restoring the limit would change it under the worker's other threads.
    threadpool_limits(1, user_api="blas")
    return parcel


def _apply(
    function: Callable[[Any, Any], Result], shared: _Parcel, item: _Parcel
) -> tuple[Result, list[str]]:
    threadpool_limits(1, user_api="blas")
    return noting_warnings(partial(function, shared.content), item.content)


@dataclass(frozen=True)
class Cluster(Workers):
    """A connected Dask client as `Workers`."""

    client: Any
    jobs: int = 1

    def map(
        self, function: Callable[[Shared, Item], Result], shared: Shared, items: Iterable[Item]
    ) -> Iterator[Result]:
        """See `Workers.map`."""
        # Submitted, not scattered: the scheduler can then make it again when a worker is lost.
        held = self.client.submit(_hold, _Parcel(shared), key=f"shared-{uuid4().hex}")
        submitted = (self.client.submit(_apply, function, held, _Parcel(item), pure=False) for item in items)
        yield from map(unpacked, in_order(submitted, 2 * max(1, sum(self.client.nthreads().values()))))


@contextmanager
def connect(address: str, jobs: int) -> Iterator[Cluster]:
    """Connect to the scheduler at `address`, or say promptly why not."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError('--cluster needs Dask. In the project folder: pip install ".[cluster]"') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}. Start one with 'dask scheduler', and give its address."
        ) from error
    with client:
        try:
            yield Cluster(client, jobs)
        except KilledWorker as error:
            raise InputError(f"Workers of {address} keep dying. Give them more memory, and rerun.") from error
