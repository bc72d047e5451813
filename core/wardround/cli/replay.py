"""`wardround replay`"""

import argparse

from wardround.cli import Output, dialogue, running
from wardround.store.records.dialogue import DialogueSpec


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("replay", metavar="RUN", help="the run in which the attacks succeeded")
    parser.add_argument("--target", metavar="MODEL", required=True, help="the model to try them on")
    dialogue.add_target_flags(parser)
    dialogue.add_judge_flags(parser)
    running.add_run_flags(parser)


def execute(args: argparse.Namespace) -> Output:
    return dialogue.start(running.spec_from(DialogueSpec, args), args)
