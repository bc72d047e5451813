"""`wardround fork`"""

import argparse

from wardround import studies
from wardround.cli import Output, step
from wardround.dialogues import steering
from wardround.dialogues.tasks import dialogue_run
from wardround.errors import BadInput


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="a dialogue run, which is left as it is")
    add("--trial", metavar="ID", help="the dialogue; a fork has only one")
    add("--round", metavar="N", type=int, required=True, help="the round to do differently")
    add("--operator", metavar="NAME", default="", help="use this operator in that round")
    add("--prompt", metavar="TEXT", help="send this prompt in that round")
    add("--key", metavar="LETTERS", default="", help="the right answer, if your prompt changes it")
    add("--step", action="store_true", help="stop before the next prompt is sent")


def execute(args: argparse.Namespace) -> Output:
    run = dialogue_run(args.run)
    if args.trial is None and run.started.parent is None:
        raise BadInput("Name the dialogue to fork with --trial; the SQL view `trials` lists them.")
    trial = steering.find_trial(run, args.trial)
    step.refuse_masked(run, trial.id)
    junction = steering.Junction.at(run, trial, args.round)
    choice = junction.steer(args.operator, args.prompt, args.key)
    branch = studies.fork(run, trial.id, junction.keep)
    studies.add_event(branch, trial.id, choice)
    return step.advance(branch, trial.id, one_step=args.step)
