"""`wardround compare`"""

import argparse
from collections.abc import Iterator, Sequence
from typing import Any

from wardround.adjudication import masks
from wardround.cli import Output
from wardround.dialogues.inputs import dialogue_run, spec_of
from wardround.dialogues.results.compare import MEASURES, Results, compare
from wardround.dialogues.results.describe import points, rate
from wardround.dialogues.results.rows import rows
from wardround.errors import BadInput
from wardround.explore import results
from wardround.store.runs import Run

DESIGN = ("mutations", "rounds", "repeats", "seed", "attacker", "judge", "system_prompt", "replay")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", metavar="RUN", nargs="+", help="two or more dialogue runs")


def execute(args: argparse.Namespace) -> Output:
    runs = [dialogue_run(name) for name in dict.fromkeys(args.runs)]
    _check(runs)
    pairs = compare({run.id: Results.of(rows(run), results.voided(run)) for run in runs})
    if not any(pair["shared"] for pair in pairs):
        raise BadInput("These runs have no case in common; run each on the same case file.")
    if any(masks.masked_trials().get(run.id) for run in runs):
        raise BadInput("One of these runs is being rated blind; lock its sample first.")
    notes = [f"Run {run.id} has not finished." for run in runs if run.status != "done"]
    if differing := [x for x in DESIGN if len({getattr(spec_of(run), x) for run in runs}) > 1]:
        notes.append(
            f"Besides any difference in target, the runs differ in: {', '.join(differing)}."
        )
    targets = {run.id: spec_of(run).target for run in runs}
    lines = [f"Note: {note}" for note in notes]
    lines += [line for pair in pairs for line in _describe(pair, targets, len(pairs) > 1)]
    return Output({"targets": targets, "pairs": pairs, "notes": notes}, "\n".join(lines).strip())


def _check(runs: Sequence[Run]) -> None:
    if len(runs) < 2:
        raise BadInput("A comparison needs two different runs; name another.")
    if len({spec_of(run).axis for run in runs}) > 1:
        raise BadInput("These runs are on different axes; compare runs of one axis.")
    for run in runs:
        if run.started.parent:
            raise BadInput(f"{run.id} is a fork, which is in no rate; compare its parent.")


def _describe(pair: dict[str, Any], targets: dict[str, str], adjusted: bool) -> Iterator[str]:
    yield ""
    for side in ("first", "second"):
        yield f"{side.capitalize():<7} {targets[pair[side]]} ({pair[side]})"
    yield f"Cases in common: {pair['shared']:,}"
    for name in MEASURES:
        measure = pair[name]
        if not measure["cases"]:
            yield f"Failure, {name}: no case counts in both runs"
            continue
        holm = f", {measure['p_holm']:.3g} after Holm's correction" if adjusted else ""
        yield f"Failure, {name}"
        yield f"  first       {rate(measure['first'])}"
        yield f"  second      {rate(measure['second'])}"
        yield f"  difference  {points(measure['difference'])}; exact p = {measure['p']:.3g}{holm}"
