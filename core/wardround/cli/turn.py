"""`wardround turn`: play one more turn of an agent's episode."""

import argparse

from wardround import studies
from wardround.agent import turns
from wardround.cli import Output, running
from wardround.errors import BadInput
from wardround.store.records.agent import Executed, Reminded, Scored
from wardround.store.runs import Run, find_run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="an agent run that is paused")
    parser.add_argument("trial", metavar="TRIAL", nargs="?", help="default: the first unfinished")


def execute(args: argparse.Namespace) -> Output:
    return play_turn(find_run(args.run), args.trial)


def play_turn(run: Run, trial: str | None) -> Output:
    trial = _choose(run, trial)
    output = running.finish(
        run, trials=[trial], until=lambda event: isinstance(event, Executed | Reminded)
    )
    history = run.history(trial)
    steps = turns.read(history.events).steps
    if output.status or history.error or not steps:
        return output
    step, last = steps[-1], history.events[-1]
    parts = [f"{trial}, turn {step.turn}" if step.turn else trial, step.said]
    parts += [step.command and f"$ {step.command}", step.output.rstrip()]
    if isinstance(last, Scored):
        parts.append(f"Score {last.score:.1f}. {last.explanation}")
    if run.status == "paused":
        parts.append(f"Next: wardround turn {run.id}, or wardround resume {run.id}")
    return Output(output.data, "\n\n".join(filter(None, parts)))


def _choose(run: Run, wanted: str | None) -> str:
    if run.kind != "agent":
        raise BadInput(f"{run.id} is not an agent run; `wardround runs` shows each run's kind.")
    parent = run.started.parent
    study = studies.kind_of(run).open_study(run.spec, run.inputs)
    trials = [parent.trial] if parent else [trial.id for trial in study.trials()]
    if wanted and wanted not in trials:
        raise BadInput(f"{run.id} has no episode {wanted!r}; its first is {trials[0]}.")
    finished = {history.trial for history in run.histories() if history.finished}
    for trial in [wanted] if wanted else trials:
        if trial not in finished:
            return trial
    raise BadInput(f"{wanted or run.id} has finished, so there is no turn left to play.")
