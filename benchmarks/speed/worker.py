"""The process in which a call is timed: read the table, call once cold, then again warm.

python -m benchmarks.speed.worker CALL GIVEN PATH CAP CLOCK PATIENCE
"""

import json
import resource
import signal
import sys
import time
from functools import partial
from pkgutil import resolve_name

# A first call that is longer than this is not repeated: its imports are then a small part of it.
LONG = 8


def resolved(name):
    is_local = name.partition(":")[0] in ("calls", "peers", "twins")
    return resolve_name(f"benchmarks.speed.{name}" if is_local else name)


def inputs(given, path):
    if given == "path":
        return [path]
    import pandas as pd

    table = pd.read_parquet(path) if path.endswith(".parquet") else pd.read_csv(path)
    if given == "frame":
        return [table]
    return [table.drop(columns="target").to_numpy(), table.target.to_numpy()]


def main(call, given, path, cap, clock, patience):
    arguments, clock = inputs(given, path), getattr(time, clock)
    timer = signal.ITIMER_PROF if clock is time.process_time else signal.ITIMER_REAL
    # The signal's default action ends the process, even inside compiled code.
    signal.setitimer(timer, int(cap))
    start = clock()
    work = partial(*map(resolved, call.split()), *arguments)
    answer = work()
    first, times = clock() - start, []
    signal.setitimer(timer, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    while first < LONG and sum(times) < float(patience):
        start = clock()
        work()
        times.append(clock() - start)
    numbers = answer.ravel().tolist() if hasattr(answer, "ravel") else [answer]
    warm = sorted(times)[len(times) // 2] if times else first
    found = {"warm": warm, "extra": sum(times), "peak": peak, "answer": numbers}
    print(json.dumps(found, default=lambda _: None))


if __name__ == "__main__":
    main(*sys.argv[1:])
