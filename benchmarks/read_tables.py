"""Processor time and peak memory of reading a patient table, beside `pandas.read_csv`.

The table has 30 measurements, a ward and a label. pandas is told the separator and the decimal
mark, which Wardround has to find. Each reading has a process of its own; imports are not counted.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

import wardround.tables.frame  # noqa: F401
from wardround.tables import read_table


def write(path, rows, european):
    random = np.random.default_rng(0)
    columns = {f"x{n}": random.normal(50, 20, rows).round(n % 6) for n in range(30)}
    columns |= {
        "ward": random.choice(["ICU", "Surgery"], rows),
        "died": random.integers(0, 2, rows),
    }
    pyarrow.csv.write_csv(pa.table(columns), path)
    if european:
        path.write_bytes(path.read_bytes().translate(bytes.maketrans(b",.", b";,")))


def measure(path, ours, european):
    before, start = psutil.Process().memory_info().rss, time.process_time()
    if ours:
        frame = read_table(path)
    else:
        frame = pd.read_csv(path, **({"sep": ";", "decimal": ","} if european else {}))
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    return seconds, (peak - before) / 2**20, frame["x5"].sum()


def apart(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[60_000, 600_000])
    print("file            rows     seconds  pandas  ratio     MiB  pandas  ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for european in (False, True):
            for rows in parser.parse_args().rows:
                apart(write, path, rows, european)
                ours, peer = (apart(measure, path, mine, european) for mine in (True, False))
                assert np.isclose(ours[2], peer[2])
                print(
                    f"{'decimal commas' if european else 'plain':14} {rows:9,}"
                    f"{ours[0]:8.2f}{peer[0]:8.2f}{ours[0] / peer[0]:7.2f}"
                    f"{ours[1]:8.0f}{peer[1]:8.0f}{ours[1] / peer[1]:7.2f}"
                )


if __name__ == "__main__":
    main()
