"""Parallel work whose result does not depend on the number of cores.

Each task gets one BLAS thread, since more would add in another order.
"""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

T = TypeVar("T")

# Process numbers repeat across machines.
_IMPORT = os.urandom(16)


def in_parallel(work: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> list[T]:
    """On the active cluster, or else in threads. `work` must leave its arguments as they are."""
    return _run(work, jobs, prefer="threads")


def in_threads(work: Callable[..., T], jobs: Iterable[tuple[Any, ...]]) -> list[T]:
    """For work that takes less time than sending it to a cluster would."""
    return _run(work, jobs, require="sharedmem")


def _run(work: Callable[..., T], jobs: Iterable[tuple[Any, ...]], **where: str) -> list[T]:
    with threadpool_limits(1):
        parallel = Parallel(n_jobs=-1, batch_size=1, **where)
        return list(parallel(delayed(_task)((_IMPORT, os.getpid()), work, *job) for job in jobs))


def _task(caller: tuple[bytes, int], work: Callable[..., T], *arguments: Any) -> T:
    if caller != (_IMPORT, os.getpid()):
        # For good: the limit is the whole worker's, whose other tasks may still be running.
        threadpool_limits(1)
    return work(*arguments)
