"""The folder of tables that the benchmarks of `fit` run on."""

import argparse
from pathlib import Path

import pandas as pd

TARGET = "target"


def parser(description):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("folder", type=Path, help=f"NAME.csv.gz files with a column {TARGET!r}")
    options.add_argument("names", nargs="*", help="the tables to use; by default, all")
    return options


def tables(options):
    """Each table's name, path and frame."""
    for path in sorted(options.folder.glob("*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        if name in (options.names or [name]):
            yield name, path, pd.read_csv(path)


def has_classes(frame):
    return frame[TARGET].dtype.kind not in "if" or frame[TARGET].nunique() <= 20
