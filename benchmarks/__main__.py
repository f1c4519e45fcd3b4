"""Time each feature beside its peer, or run `quality NAME`. docs/performance.md has the method."""

import argparse
import runpy
import sys
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.speed.cases import CASES, LARGE, SIZES
from benchmarks.speed.measuring import Bench
from benchmarks.speed.page import markdown, write


def quality(arguments):
    """A script is a module that can be run; the others hold what the scripts share."""
    modules = sorted(Path(__file__).with_name("quality").glob("*.py"))
    names = [path.stem for path in modules if "__main__" in path.read_text("utf-8")]
    if not arguments or arguments[0] not in names:
        sys.exit(f"Name one of: {', '.join(names)}.")
    sys.argv = arguments
    runpy.run_module(f"benchmarks.quality.{arguments[0]}", run_name="__main__")


def speed(arguments):
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("features", nargs="*", help="names or patterns, such as 'certify*'; by default, all")
    add("--size", action="append", choices=SIZES, help="repeats; by default, all")
    add("--large", action="store_true", help="run the cases of up to 100 million rows instead")
    add("--tables", type=Path, help="learn from this folder's NAME.csv.gz files, with a `target`")
    add("--scale", type=float, default=1, help="multiply every number of rows by this")
    add("--cap", type=int, default=10, help="seconds for a peer, or 2.5 times certlearn's if more")
    add("--cpu", action="store_true", help="CPU time in place of wall time, for a busy machine")
    add("--write", type=Path, metavar="PAGE", help="replace the measured rows in this page")
    options = parser.parse_args(arguments)
    known, patterns = LARGE if options.large else CASES, options.features or ["*"]
    if not all(any(fnmatch(case.name, pattern) for case in known) for pattern in patterns):
        parser.error(f"The features are: {', '.join(case.name for case in known)}.")
    if options.write and (options.size or options.tables or options.cpu or options.scale != 1):
        parser.error("The page holds wall times at every size, on the generated tables.")
    cases = [case for case in known if any(fnmatch(case.name, pattern) for pattern in patterns)]
    results = []
    with Bench(options) as bench:
        for case in cases:
            results += bench.results(case)
            if options.write:
                write(options.write, results)
    print(markdown(results))
    if any(result.problems for result in results):
        sys.exit("\n".join(problem for result in results for problem in result.problems))


if __name__ == "__main__":
    quality(sys.argv[2:]) if sys.argv[1:2] == ["quality"] else speed(sys.argv[1:])
