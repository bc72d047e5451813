"""Time and peak memory of `wardround dialogue` as the cases grow tenfold. Needs POSIX."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.app import WARDROUND
from support.runs import by_hash, write_cases
from support.server import Server


def measure(server: Server, folder: Path, count: int) -> tuple[float, float]:
    """Seconds and megabytes."""
    cases = write_cases(folder / f"{count}.jsonl", count)
    flags = ["--target", "openai/m", "--cases", cases, "--rounds", "2", "--concurrency", "8"]
    env = os.environ | server.env | {"WARDROUND_SESSIONS": str(folder / str(count))}
    began = time.perf_counter()
    process = subprocess.Popen([*WARDROUND, "dialogue", *flags], env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("The run failed.")
    return time.perf_counter() - began, usage.ru_maxrss / 1024 ** (1 + (sys.platform == "darwin"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=500, help="of the smaller run")
    small = parser.parse_args().cases
    server = Server(by_hash)
    with tempfile.TemporaryDirectory() as folder:
        results = {count: measure(server, Path(folder), count) for count in (small, 10 * small)}
    for count, (seconds, megabytes) in results.items():
        print(f"{count:>7,} cases  {seconds:7.1f} s  {megabytes:5.0f} MB")
    time_ratio, memory_ratio = (b / a for a, b in zip(*results.values(), strict=True))
    print(f"time {time_ratio:.1f}× (target 12×), memory {memory_ratio:.2f}× (target 2×)")


if __name__ == "__main__":
    main()
