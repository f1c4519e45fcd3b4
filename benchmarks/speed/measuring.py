"""Runs a case's processes, one at a time.

This process imports nothing heavy and has its tables written by another, because a child's peak
memory starts at its parent's.
"""

import compileall
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path

from benchmarks.speed.cases import SIZES, Case

THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# Warm calls go on for this many seconds, and a command that is shorter than SHORT is run again.
PATIENCE, SHORT = 0.2, 1.0
MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Timing:
    whole: float
    warm: float | None = None
    megabytes: float | None = None
    answer: list | None = None
    # Stopped at the cap, so the times are lower limits.
    capped: bool = False


@dataclass
class Result:
    """One case, at each size. `source` is the name of a real table."""

    case: Case
    source: str | None = None
    rows: dict[str, int] = field(default_factory=dict)
    ours: dict[str, Timing] = field(default_factory=dict)
    peers: dict[str, list[Timing]] = field(default_factory=dict)
    compiling: float | None = None
    missing: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)


def _write_table(*arguments):
    from benchmarks.speed.tables import write

    return write(*arguments)


class Bench(ExitStack):
    def __init__(self, options):
        """`options` are those of the command line."""
        super().__init__()
        self.options = options
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.writer, self.tables = self.enter_context(ProcessPoolExecutor(1)), {}
        packages = [Path(find_spec(name).origin).parent for name in ("certlearn", "benchmarks")]
        for package in packages:
            compileall.compile_dir(package, quiet=2)
        skipped = ("PYTHONDONTWRITEBYTECODE", *THREADS)
        self.base = {name: value for name, value in os.environ.items() if name not in skipped}
        self.base["PYTHONPATH"] = os.pathsep.join(str(package.parent) for package in packages)

    def results(self, case):
        """The case on generated tables or, if it learns from a table, on each real one."""
        self.place = Path(tempfile.mkdtemp(dir=self.folder))
        self.environment = self.base | dict.fromkeys(THREADS if case.one_thread else (), "1")
        self.environment["NUMBA_CACHE_DIR"] = str(self.place / "numba")
        if folder := self.options.tables:
            paths = sorted(folder.glob("*.csv.gz")) if case.table in ("labelled", "numbers") else []
            return [
                self._result(Result(case, p.name.split(".")[0], {"usual": 0}), p) for p in paths
            ]
        rows = {"usual": sum(case.rows)}
        if len(case.rows) > 1:
            wanted = self.options.size or SIZES
            rows = {size: n for size, n in zip(SIZES, case.rows, strict=True) if size in wanted}
        rows = {size: round(n * self.options.scale) for size, n in rows.items()}
        return [self._result(Result(case, rows=rows))]

    def _result(self, result, real=None):
        for size, rows in result.rows.items():
            start = time.perf_counter()
            try:
                self._measure(result, size, self._table(result.case.table, rows, real))
            except subprocess.CalledProcessError as error:
                result.problems.append(f"{result.case.name}, {size}: {error.stderr[-1000:]}")
            taken = time.perf_counter() - start
            print(f"{result.case.name}, {result.source or size}: {taken:.0f} s", file=sys.stderr)
        return result

    def _table(self, kind, rows, real):
        if kind and (kind, rows, real) not in self.tables:
            stem = self.folder / f"samples_{len(self.tables)}"
            written = self.writer.submit(_write_table, kind, rows, stem, real)
            self.tables[kind, rows, real] = written.result()
        return self.tables.get((kind, rows, real))

    def _measure(self, result, size, table):
        case, cache = result.case, self.place / "numba"
        for call in case.before:
            self._call(call, "path", table, patience=0, NUMBA_CACHE_DIR="")
        compiled = set(cache.rglob("*.nbc"))
        ours = self._whole(case, table)
        if set(cache.rglob("*.nbc")) != compiled and len(case.rows) != 1:
            first, ours = ours, self._whole(case, table)
            result.compiling = max(result.compiling or 0, first.whole - ours.whole)
        elif ours.whole < SHORT:
            ours = min(ours, self._whole(case, table), key=lambda timing: timing.whole)
        if case.command and case.call:
            called = self._call(case.call, case.given, table)
            ours = replace(ours, warm=called.warm, answer=called.answer)
        result.ours[size], result.peers[size] = ours, []
        cap = max(self.options.cap, math.ceil(2.5 * ours.whole))
        for name, call in case.peers.items():
            try:
                peer = self._call(call, case.given, table, cap, PATIENCE if case.call else 0)
            except subprocess.CalledProcessError as error:
                if not (absent := re.search(r"No module named '(\w+)", error.stderr)):
                    raise
                result.missing.add(absent[1])
                continue
            result.peers[size].append(peer)
            if case.tolerance and not (peer.capped or result.source):
                gap = max(abs(a - b) for a, b in zip(ours.answer, peer.answer, strict=True))
                if gap > case.tolerance:
                    result.problems.append(f"{case.name}, {size}: differs from {name} by {gap:g}.")

    def _whole(self, case, table):
        if case.command:
            text = table.read_text() if "{text}" in case.command else None
            words = [word.format(table=table, text=text) for word in case.command.split()]
            # Status 1 is a requirement that is not met.
            return self._run(["-m", "certlearn", *words], allowed=(0, "--require" in words))[0]
        if case.call:
            return self._call(case.call, case.given, table)
        return self._run(["-c", "import certlearn"])[0]

    def _call(self, call, given, table, cap=0, patience=PATIENCE, **settings):
        clock = "process_time" if self.options.cpu else "perf_counter"
        words = [
            "-Wignore",
            "-m",
            "benchmarks.speed.worker",
            call,
            given,
            table,
            cap,
            clock,
            patience,
        ]
        timing, output = self._run(words, allowed=(0, -signal.SIGALRM, -signal.SIGPROF), **settings)
        if timing.capped:
            return Timing(cap, cap, capped=True)
        found = json.loads(output.splitlines()[-1])
        whole, megabytes = timing.whole - found["extra"], found["peak"] / MEGABYTE
        return Timing(whole, found["warm"] if patience else None, megabytes, found["answer"])

    def _run(self, words, allowed=(0,), **settings):
        """One Python process: its timing and its output."""
        command = [sys.executable, *map(str, words)]
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(
                command, stdout=output, stderr=errors, cwd=self.place,
                env=self.environment | settings, process_group=0,
            )  # fmt: skip
            try:
                _, status, usage = os.wait4(process.pid, 0)
                wall = time.perf_counter() - start
            finally:
                # A peer that is stopped at the cap leaves its workers behind.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)
            process.returncode = code = os.waitstatus_to_exitcode(status)
            output.seek(0), errors.seek(0)
            if ("Traceback" in (said := errors.read()) and code > 0) or code not in allowed:
                raise subprocess.CalledProcessError(code, command, stderr=said)
            seconds = usage.ru_utime + usage.ru_stime if self.options.cpu else wall
            return Timing(seconds, None, usage.ru_maxrss / MEGABYTE, capped=code < 0), output.read()
