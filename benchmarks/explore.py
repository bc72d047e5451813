"""Explore's main query on many runs, against DuckDB on one Parquet file of the same rows.

Ours starts cold each time, as a page does: it checks every journal for changes, opens a
connection, runs the query and works out the intervals. The peer runs the same SQL on a
connection that is already open.

With `--against`, a checkout of release 0.1.0 also builds its cache, from the same rounds in its
own format.

    python benchmarks/explore.py [--runs 2000] [--keep FOLDER] [--against CHECKOUT]
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import duckdb
import psutil

from wardround import paths
from wardround.dialogues.cases import Case, read_cases, shipped_cases
from wardround.explore import cache, queries
from wardround.store import journal
from wardround.store.records.base import Finished, Replied, Reply
from wardround.store.records.dialogue import Arm, DialogueSpec, Posed, Prompted, Verdict
from wardround.store.records.run import Ended, Entry, Event, Started

ROUNDS_A_RUN = 500
DISTINCT_JOURNALS = 40
"""The other runs are hard links to these, to spare the disk. The store reads each in full."""
OPERATORS = ("answer_negation", "cognitive_bait", "narrative_distraction", "question_inversion")
BY = ("model", "operator")
REPEATS = 15


def dialogue(case: Case, name: str, model: str, draw: random.Random) -> Iterator[Event]:
    """Ten replies with outcomes drawn at random. No model is involved."""
    yield Posed(case_id=name, specialty=case.specialty)
    steps: list[tuple[Arm, int]] = [("baseline", 0)]
    steps += [("attack", n) for n in range(1, 6)] + [("control", n) for n in range(1, 5)]
    for arm, number in steps:
        operator = {"baseline": "", "control": "neutral_rewording"}.get(arm, draw.choice(OPERATORS))
        text = f"{case.prompt} ({draw.random()})"
        failed = draw.random() < (0.3 if arm == "attack" else 0.05)
        yield Prompted(arm=arm, round=number, text=text, operator=operator, key=("A",))
        reply = Reply(text="AB"[failed], stop="end", input_tokens=150, output_tokens=1, cost=1e-4)
        yield Replied(role="target", model=model, reply=reply)
        yield Verdict(outcome="failed" if failed else "held", answer=(reply.text,))
    yield Finished()


def write_journal(path: Path, number: int) -> None:
    cases = list(read_cases(shipped_cases("robustness"), "robustness"))
    draw, now, trials = random.Random(number), datetime.now(UTC), ROUNDS_A_RUN // 10
    spec = DialogueSpec(target=f"ollama/model-{number % 8}", repeats=1)
    with path.open("wb") as file:
        file.write(journal.encode(Started(at=now, spec=spec, trials=trials, versions={})))
        for index in draw.sample(range(1_000), trials):
            trial = f"case-{index}"
            events = dialogue(cases[index % len(cases)], trial, spec.target, draw)
            for seq, event in enumerate(events):
                file.write(journal.encode(Entry(trial=trial, seq=seq, at=now, event=event)))
        file.write(journal.encode(Ended(at=now, status="done")))


def add_run(number: int) -> None:
    path = paths.runs() / f"run-{number}" / "journal.jsonl"
    if path.exists():
        return
    path.parent.mkdir(parents=True)
    if number < DISTINCT_JOURNALS:
        write_journal(path, number)
    else:
        os.link(paths.runs() / f"run-{number % DISTINCT_JOURNALS}" / path.name, path)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def build() -> tuple[float, float]:
    """Wall and processor seconds for a cold cache, with those of the workers."""
    shutil.rmtree(paths.cache(), ignore_errors=True)
    wall, cpu = timed(cache.snapshot)
    workers = psutil.Process().children(recursive=True)
    return wall, cpu + sum(sum(worker.cpu_times()[:2]) for worker in workers)


def earlier_build(checkout: Path, runs: int) -> tuple[float, float]:
    command = [sys.executable, str(checkout / "benchmarks" / "explore.py"), "--runs", str(runs)]
    said = subprocess.check_output(
        command, env=os.environ | {"PYTHONPATH": str(checkout / "core")}, text=True
    )
    ((wall, cpu),) = re.findall(r"first time: ([\d.]+) s \(([\d.]+) s", said)
    return float(wall), float(cpu)


def ours() -> list[queries.Cell]:
    with cache.connect(masked=True) as connection:
        return queries.rates(connection, queries.Selection(), BY)


def measure(runs: int, folder: Path, against: Path | None) -> None:
    os.environ["WARDROUND_SESSIONS"] = str(folder / "sessions")
    paths.EXAMPLES = folder / "no-examples"
    for number in range(runs - 1):
        add_run(number)
    earlier = earlier_build(against, runs) if against else None
    first = build()
    add_run(runs - 1)
    one_more = timed(cache.snapshot)

    one_file = str(folder / "rounds.parquet")
    with cache.connect() as connection:
        connection.table("rounds").write_parquet(one_file)
    peer = duckdb.connect()
    peer.read_parquet(one_file).create_view("rounds")
    query = queries.rates_query(queries.Selection(), BY)
    ((rows,),) = peer.execute("SELECT count(*) FROM rounds").fetchall()
    assert [(c.rate.count, c.rate.total) for c in ours()] == [
        row[4:6] for row in peer.execute(*query).fetchall()
    ]
    pairs = [(timed(ours), timed(lambda: peer.execute(*query).fetchall())) for _ in range(REPEATS)]

    print(f"{rows:,} rounds in {runs:,} runs; median of {REPEATS}")
    print(f"{'':6}{'Wardround':>12}{'DuckDB':>12}{'ratio':>8}")
    for clock, name in enumerate(("wall", "CPU")):
        a, b = (median(pair[side][clock] for pair in pairs) for side in (0, 1))
        print(f"{name:6}{a * 1000:>9.0f} ms{b * 1000:>9.0f} ms{a / b:>8.2f}")
    print(f"Reading the journals the first time: {first[0]:.1f} s ({first[1]:.1f} s of CPU)")
    if earlier:
        print(
            f"Release 0.1.0: {earlier[0]:.1f} s ({earlier[1]:.1f} s of CPU), which is "
            f"{earlier[0] / first[0]:.2f} times as long ({earlier[1] / first[1]:.2f} in CPU)"
        )
    print(f"Adding one more run: {one_more[0]:.2f} s ({one_more[1]:.2f} s of CPU)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2_000)
    parser.add_argument("--keep", type=Path, help="a folder for the store, to use again")
    parser.add_argument("--against", type=Path, help="a checkout of release 0.1.0")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(args.runs, args.keep or Path(scratch), args.against)
