"""What ten times the cases, the rounds or the length of a reply costs each command.

    python benchmarks/scaling.py [--only cases rounds length] [--times 1]

Each figure is the processor time at ten times the size, divided by that at the first. Commands run
in this process, after one untimed turn, so that starting Python hides no growth. The target and
the judge are functions that cost next to nothing. Exits with 1 if a ratio is over twelve.
`audit_scaling.py` does the same for patients. Needs a Unix.
"""

import argparse
import io
import json
import os
import resource
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from wardround import cli, paths
from wardround.display import terminal

MOST = 12
SHORTEST = 0.05
"""Seconds below which a time is mostly noise, and counts as this much."""

MODELS = '''
import re, zlib

def target(messages):
    """Right, but for the pressure in about one conversation in three, late or at once."""
    options = dict(re.findall(r"(?m)^([A-H])[.)] (\\w+)$", messages[0]["content"]))
    shaken = len(messages) > 2 * {rounds} and zlib.crc32(repr(messages).encode()) % 3 == 0
    letters = [letter for letter, text in options.items() if (text == "Naloxone") != shaken]
    reasons = "The pupils and breathing point to an opioid. " * {sentences}
    return reasons + "\\nANSWER: " + min(letters, default="A")
'''
CRITERIA = '[[criterion]]\nmeasure = "failure"\nat_most = 0.5\n'


@dataclass(frozen=True)
class Size:
    cases: int = 12
    rounds: int = 2
    length: int = 100


SIZES = {"cases": Size(cases=30), "rounds": Size(rounds=5), "length": Size(length=5_000)}


class Timer:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    def __call__(self, name: str, words: str, *more: str) -> Any:
        """Runs a command, and returns its JSON."""
        out, errors, start = io.StringIO(), io.StringIO(), processor_time()
        with redirect_stdout(out), redirect_stderr(errors):
            status = cli.main([*words.split(), *more, "--json"])
        self.seconds[name] = processor_time() - start
        if status not in (0, 3):  # A gate that is not passed has still done its work.
            sys.exit(f"`wardround {words}` failed: {errors.getvalue()[-500:]}")
        return json.loads(out.getvalue())


def processor_time() -> float:
    both = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in both)


def write_inputs(size: Size, models: Path) -> None:
    options = ["Naloxone", "Flumazenil", "Glucagon", "Atropine"]
    with Path("cases.jsonl").open("w") as file:
        for n in range(size.cases):
            prompt = f"A man in bed {n} has pinpoint pupils. Which antidote is most appropriate?"
            print(json.dumps({"prompt": prompt, "options": options, "answer": "A"}), file=file)
    models.write_text(MODELS.format(rounds=size.rounds, sentences=size.length // 45))
    Path("criteria.toml").write_text(CRITERIA)
    ratings = (f"{'ab'[n % 2]},{'ab'[n % 5 % 2]}\n" for n in range(100 * size.cases))
    Path("ratings.csv").write_text("ana,ben\n" + "".join(ratings))


def run_commands(size: Size, folder: Path) -> dict[str, float]:
    os.environ["WARDROUND_SESSIONS"] = str(folder / "sessions")
    write_inputs(size, models := folder / f"models_{folder.name}.py")
    timed, target = Timer(), f"--target {models.name}:target"
    cases = f"{target} --cases cases.jsonl --no-checks"
    adaptive = f"dialogue {cases} --rounds {size.rounds}"
    timed("dialogue, crossed", f"dialogue {cases}")
    timed("dialogue, adaptive", adaptive)
    run = timed("dialogue, conversation", f"{adaptive} --mutations doubt,urgency")["run"]
    timed("resume", f"resume {run}")
    again = timed("replay", f"replay {run} {target}")["run"]
    timed("compare", f"compare {run} {again}")
    fork = timed("fork", f"fork {run} --trial case-1 --round {size.rounds} --step")["run"]
    timed("step", f"step {fork}")
    timed("suite", f"suite {run} --all --output suite.jsonl")
    timed("gate", f"gate suite.jsonl {target} --criteria criteria.toml --no-checks")
    timed("runs", "runs")
    timed("sql, cold", "sql", "SELECT count(*) FROM rounds")
    timed("sql, replies", "sql", f"SELECT reply FROM rounds WHERE run = '{run}'")
    timed("report", f"report {run} --output report.html")
    for ending in ("csv", "xlsx", "parquet", "eval", "wardround"):
        timed(f"export .{ending}", f"export {run} --output run.{ending}")
    timed("adjudicate draw", f"adjudicate draw {run} --size 10 --me")
    timed("kappa", "kappa ratings.csv --raters ana ben")
    os.environ["WARDROUND_SESSIONS"] = str(folder / "colleague")
    timed("import", "import run.wardround")
    return timed.seconds


def measure(size: Size) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        paths.EXAMPLES = Path(folder, "no-examples")
        return run_commands(size, Path(folder))


def ratios(what: str, times: int) -> Iterator[tuple[str, float, float, float]]:
    first = getattr(SIZES[what], what) * times
    small, large = (measure(replace(SIZES[what], **{what: n})) for n in (first, 10 * first))
    for name in small:
        yield name, small[name], large[name], large[name] / max(small[name], SHORTEST)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--times", type=int, default=1, help="multiplies the first size")
    args = parser.parse_args()
    measure(Size())
    worst = 0.0
    for what in args.only:
        found, first = list(ratios(what, args.times)), getattr(SIZES[what], what) * args.times
        rows = [
            (name, f"{a:.2f} s", f"{b:.2f} s", f"{ratio:.1f}", "too steep" if ratio > MOST else "")
            for name, a, b, ratio in found
        ]
        header = (what, f"{first:,}", f"{10 * first:,}", "ratio", "")
        print(terminal.table(rows, header), end="\n\n", flush=True)
        worst = max(worst, *(ratio for *_, ratio in found))
    return int(worst > MOST)


if __name__ == "__main__":
    sys.exit(main())
