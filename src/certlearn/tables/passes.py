"""A job reads a file in several passes, which share one parse of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from certlearn.tables.settings import ReadOptions, read_options

Parsed = TypeVar("Parsed")
# A larger file is parsed again, so that it does not stay in memory beside its columns.
_MOST_BYTES = 2**26


class _Parse(NamedTuple):
    data: bytes
    options: ReadOptions
    parsed: Any


# By parser, its latest work in this job.
_LATEST: ContextVar[dict[object, _Parse] | None] = ContextVar("latest_parses", default=None)
# By function and file, what this job has found.
_FOUND: ContextVar[dict[tuple[object, Path], Any] | None] = ContextVar("found", default=None)


@contextmanager
def sharing_parses() -> Iterator[None]:
    latest, found = _LATEST.set({}), _FOUND.set({})
    try:
        yield
    finally:
        _LATEST.reset(latest)
        _FOUND.reset(found)


def once_per_job(look: Callable[[Path], Parsed]) -> Callable[[Path], Parsed]:
    """For a function of a file's bytes alone, whose result nobody changes."""

    @wraps(look)
    def remembered(path: Path) -> Parsed:
        if (found := _FOUND.get()) is None:
            return look(path)
        if (look, path) not in found:
            found[look, path] = look(path)
        result: Parsed = found[look, path]
        return result

    return remembered


def shared_by_passes(parse: Callable[[bytes], Parsed]) -> Callable[[bytes], Parsed]:
    """For a function of a file's bytes and `read_options` alone, whose result nobody changes."""

    @wraps(parse)
    def shared(data: bytes) -> Parsed:
        latest, options = _LATEST.get(), read_options()
        if latest is None or len(data) > _MOST_BYTES:
            return parse(data)
        if parse not in latest or (latest[parse].data, latest[parse].options) != (data, options):
            latest[parse] = _Parse(data, options, parse(data))
        parsed: Parsed = latest[parse].parsed
        return parsed

    return shared
