"""Where work runs: on this machine or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy  # noqa: F401  (BLAS must be loaded before its threads can be limited)
from threadpoolctl import threadpool_limits

from silentspeech.errors import UsageError
from silentspeech.runtime.processes import Local
from silentspeech.runtime.workers import Workers, available_cores


@contextmanager
def open_workers(jobs: int | None = None, cluster: str | None = None) -> Iterator[Workers]:
    """`jobs` local workers (by default one for each core), or the Dask scheduler at `cluster`.

    Each job gets one BLAS thread, so that results do not depend on how many there are.
    """
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs is {jobs}. Give 1 or more.")
    jobs = jobs or available_cores()
    with threadpool_limits(1, user_api="blas"):
        if cluster is None:
            yield Local(jobs)
        else:
            from silentspeech.runtime.cluster import connect

            with connect(cluster, jobs) as workers:
                yield workers
