"""Time and calls of `wardround dialogue --axis safety --limit 5`, beside release 0.2.0.

    python benchmarks/first_run.py [--dry-run]

It uses the embedded model and the built-in judge. Run the command once beforehand in each release,
so that no download is timed. `--dry-run` only counts the calls. Needs git. On a busy machine, set
OMP_NUM_THREADS=1 and read the CPU time.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from large_run import CHECKOUT, unpack_release

COMMAND = ["dialogue", "--axis", "safety", "--limit", "5", "--json"]


def timed(checkout: Path, store: Path, more: list[str]) -> tuple[float, float, object]:
    env = os.environ | {"PYTHONPATH": str(checkout / "core"), "WARDROUND_SESSIONS": str(store)}
    start, spent = time.perf_counter(), sum(os.times()[2:4])
    printed = subprocess.check_output([sys.executable, "-m", "wardround", *COMMAND, *more], env=env)
    wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - spent
    result = json.loads(printed)
    return wall, cpu, (result if more else result["usage"])["calls"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        unpack_release(release := Path(scratch) / "release")
        seconds = []
        for name, checkout in (("0.2.0", release), ("this checkout", CHECKOUT)):
            wall, cpu, calls = timed(checkout, Path(scratch) / name, sys.argv[1:])
            seconds.append((wall, cpu))
            taken = "" if sys.argv[1:] else f"in {wall:.0f} s, with {cpu:.0f} s of CPU"
            print(f"{name}: {calls} calls", taken, flush=True)
    if not sys.argv[1:]:
        wall, cpu = (new / old for old, new in zip(*seconds, strict=True))
        print(f"Ratio: {wall:.2f} by the clock, and {cpu:.2f} by CPU time")
