"""Explore's main query on many runs, against DuckDB on one Parquet file of the same rows.

Ours starts cold each time, as a page does: it checks every journal for changes, opens a
connection, runs the query and works out the intervals. The peer runs the same SQL on a
connection that is already open.

With `--against`, a checkout of release 0.1.0 writes the same rounds in its own format, and the two
take turns at building a cold cache of that store. Wardround also builds one of its own store.

    python benchmarks/explore.py [--runs 2000] [--keep FOLDER] [--against CHECKOUT]
"""

import argparse
import os
import random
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
REPEATS, BUILDS = 15, 3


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


def in_checkout(checkout: Path, store: Path, code: str) -> float:
    """The seconds that a fresh process takes."""
    places = os.pathsep.join(str(checkout / folder) for folder in ("core", "benchmarks"))
    settings = os.environ | {"PYTHONPATH": places, "WARDROUND_SESSIONS": str(store)}
    shutil.rmtree(store / "cache", ignore_errors=True)
    return timed(lambda: subprocess.run([sys.executable, "-c", code], env=settings, check=True))[0]


def compare_builds(earlier: Path, runs: int, folder: Path) -> None:
    old, new = folder / "sessions-0.1.0", folder / "sessions"
    in_checkout(earlier, old, f"import explore\nfor n in range({runs}): explore.add_run(n)")
    build = "from wardround.explore import cache; cache.snapshot()"
    contenders = {
        "Release 0.1.0": (earlier, old, "from wardround.analysis import store; store.snapshot()"),
        "Wardround, the same journals": (paths.APP, old, build),
        "Wardround, journals of today's format": (paths.APP, new, build),
    }
    turns = [[in_checkout(*how) for how in contenders.values()] for _ in range(BUILDS)]
    print(f"A cold cache, {BUILDS} times in turn")
    for name, times in zip(contenders, zip(*turns, strict=True), strict=True):
        ratio = median(turn[0] / time for turn, time in zip(turns, times, strict=True))
        print(f"{name}: {', '.join(f'{time:.1f}' for time in times)} s; median {ratio:.2f}× faster")


def ours() -> list[queries.Cell]:
    with cache.connect(masked=True) as connection:
        return queries.rates(connection, queries.Selection(), BY)


def measure(runs: int, folder: Path, against: Path | None) -> None:
    os.environ["WARDROUND_SESSIONS"] = str(folder / "sessions")
    paths.EXAMPLES = folder / "no-examples"
    for number in range(runs - 1):
        add_run(number)
    first = timed(cache.snapshot)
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
    print(f"Reading the journals the first time: {first[0]:.1f} s")
    print(f"Adding one more run: {one_more[0]:.2f} s ({one_more[1]:.2f} s of CPU)")
    if against:
        compare_builds(against, runs, folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2_000)
    parser.add_argument("--keep", type=Path, help="a folder for the store, to use again")
    parser.add_argument("--against", type=Path, help="a checkout of release 0.1.0")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(args.runs, args.keep or Path(scratch), args.against)
