"""Running jobs in parallel: on the active cluster, or else in threads."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from contextvars import copy_context
from functools import lru_cache, partial
from itertools import chain, islice, starmap
from typing import Any, TypeVar

Result = TypeVar("Result")
_Job = tuple[Any, ...]

# Each holds a part of a table in memory.
_MOST_THREADS = 4
_QUICK_SECONDS = 0.2
# Process numbers repeat across machines.
_IMPORT = os.urandom(16)


def in_parallel(
    work: Callable[..., Result], *arguments: Iterable[Any], local: bool = False, small: bool = False
) -> Iterator[Result]:
    """As `map`. Only a few jobs and results are held at a time, unless they are `small`.

    `local` keeps the jobs off a cluster, as does an argument's own `is_local`.
    """
    jobs: Iterator[_Job] = zip(*arguments, strict=True)
    first = list(islice(jobs, 2))
    # A cluster cannot be in use unless joblib is, and importing it would slow a small job.
    if len(first) < 2 and "joblib" not in sys.modules:
        yield from starmap(work, first)
        return
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    where = {"prefer": "threads"}
    if local or any(getattr(argument, "is_local", False) for argument in chain(*first)):
        where["require"] = "sharedmem"
    is_single, jobs = len(first) < 2, chain(first, jobs)
    del first
    if small:
        yield from Parallel(-1, batch_size=1, **where)(starmap(delayed(work), jobs))
        return
    # With a preference, joblib says that one job was asked for wherever it falls back on threads.
    backend, asked = get_active_backend(**where)[0], get_active_backend()[1]
    width = backend.effective_n_jobs(asked or -1)
    uses_threads = getattr(backend, "uses_threads", False)
    if width == 1 or (uses_threads and is_single):
        yield from starmap(work, jobs)
    elif uses_threads:
        width = min(width, _MOST_THREADS)
        yield from _in_waves(partial(_on_threads, work, width), jobs, width)
    else:
        with Parallel(width, batch_size=1, **where) as parallel:
            yield from _in_waves(lambda wave: parallel(starmap(delayed(work), wave)), jobs, width)


def _in_waves(
    run: Callable[[list[_Job]], Iterable[Result]], jobs: Iterator[_Job], width: int
) -> Iterator[Result]:
    """Given all the jobs at once, the workers would run ahead of a slow reader without limit."""
    size = 2 * width
    while wave := list(islice(jobs, size)):
        start = time.monotonic()
        results = run(wave)
        # Quick jobs have small results, and would spend much of their time between waves.
        is_quick = time.monotonic() - start < _QUICK_SECONDS
        size = min(2 * size, 16 * width) if is_quick else max(size // 2, 2 * width)
        del wave
        yield from results
        del results


def _on_threads(work: Callable[..., Result], width: int, jobs: list[_Job]) -> Iterator[Result]:
    """Unlike joblib's threads, these raise a job's error in its turn, and none outlives it."""
    from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait

    pool = ThreadPoolExecutor(width)
    drop_waiting_jobs = partial(pool.shutdown, wait=False, cancel_futures=True)

    def stop_on_error(future: Future[Result]) -> None:
        """It runs on the job's thread, before that takes up another."""
        if not future.cancelled() and future.exception():
            drop_waiting_jobs()

    # Limited here, since jobs that did it side by side would restore each other's limit.
    with one_blas_thread():
        try:
            futures = [pool.submit(copy_context().run, partial(work, *job)) for job in jobs]
            for future in futures:
                future.add_done_callback(stop_on_error)
            wait(futures, return_when=FIRST_EXCEPTION)
        finally:
            drop_waiting_jobs()
        # Not reached after Ctrl-C, which should not wait for a long job.
        pool.shutdown()
    return (future.result() for future in futures)


def compute_all(
    work: Callable[..., Result], jobs: Iterable[tuple[Any, ...]], *, local: bool = False
) -> list[Result]:
    """`in_parallel` for arithmetic whose result must not depend on the number of cores.

    Each job gets one BLAS thread, since more would add in another order. A job is the arguments
    of `work`, which must leave them as they are.
    """
    with one_blas_thread():
        task = partial(_with_one_blas_thread, (_IMPORT, os.getpid()))
        arguments = zip(*((work, *job) for job in jobs), strict=True)
        return list(in_parallel(task, *arguments, local=local, small=True))


def one_blas_thread() -> AbstractContextManager[object]:
    """Limit the native libraries to one thread from now on, until the context is left."""
    limit: AbstractContextManager[object] = _native_pools(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(maxsize=1)
def _native_pools(n_modules: int) -> Any:
    """Finding them takes milliseconds, and it takes an import to bring another."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _with_one_blas_thread(
    caller: tuple[bytes, int], work: Callable[..., Result], *arguments: Any
) -> Result:
    if caller != (_IMPORT, os.getpid()):
        # For good: the limit is the whole worker's, whose other tasks may still be running.
        one_blas_thread()
    return work(*arguments)
