"""`wardround rejudge`"""

import argparse

from wardround.cli import Output, dialogue, running
from wardround.store.records.dialogue import DialogueSpec


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rejudge", metavar="RUN", help="a dialogue run, which is left as it is")
    dialogue.add_judge_flags(parser)
    running.add_run_flags(parser)


def execute(args: argparse.Namespace) -> Output:
    return dialogue.start(running.spec_from(DialogueSpec, args), args)
