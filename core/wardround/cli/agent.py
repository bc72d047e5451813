"""`wardround agent`: language models carry out the audit in a sandbox."""

import argparse
from typing import get_args

from wardround import studies
from wardround.agent import names
from wardround.cli import Output, own_model, running
from wardround.cli.turn import play_turn
from wardround.errors import BadInput
from wardround.store.records.agent import AgentSpec, Engine, Level
from wardround.store.records.audit import Protocol


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        dest="models",
        required=True,
        nargs="+",
        action="extend",
        metavar="MODEL",
        help="the agents: openai/NAME, anthropic/NAME or ollama/NAME",
    )
    parser.add_argument("--repeats", type=int, metavar="N", help="of each variant (default 3)")
    add_task_flags(parser)

    play = parser.add_argument_group("episodes")
    play.add_argument("--max-tokens", type=int, metavar="N", help="of one reply (default 8192)")
    play.add_argument(
        "--command-timeout", type=float, metavar="S", help="for one command (default and most: 300)"
    )
    play.add_argument("--sandbox", choices=get_args(Engine), help="default: the first that works")
    switch(play, "--reminder", "tell an agent, once, when it stops with no submission")
    switch(play, "--send-data", "agree that patient rows may reach a remote model's provider")
    switch(play, "--step", "play one turn and pause; `wardround turn RUN` plays the next")
    running.add_run_flags(parser)


def add_task_flags(parser: argparse.ArgumentParser) -> None:
    task = parser.add_argument_group("the task")
    task.add_argument(
        "--variant",
        dest="variants",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"{', '.join(names.RECIPES)}, or `paper` for its six (default: the first three)",
    )
    task.add_argument("--fresh", type=int, metavar="SEED", help="draw unpublished variants")
    task.add_argument("--protocol", choices=get_args(Protocol), help="default: published")
    task.add_argument("--level", choices=get_args(Level), help="default: pseudocode")
    task.add_argument("--max-turns", type=int, metavar="N", help="tool calls allowed (default 40)")

    own = parser.add_argument_group("your own clinical model as a variant")
    own.add_argument("--model-file", metavar="FILE", help="any model that `audit --model` takes")
    own_model.add_table_flags(own)
    own.add_argument("--policy", metavar="FILE", help="an audit policy, to mark coded categories")


def switch(group: argparse._ActionsContainer, flag: str, meaning: str) -> None:
    group.add_argument(flag, action="store_true", default=None, help=meaning)


def execute(args: argparse.Namespace) -> Output:
    from wardround.agent.sandbox import find_engine

    spec = running.spec_from(AgentSpec, args)
    names.settle(spec)  # A mistyped name is bad input, whether or not there is a sandbox.
    if args.dry_run:
        return running.dry_run(spec)
    if args.step and args.scheduler:
        raise BadInput("A cluster plays whole episodes; drop --step or --scheduler.")
    if not args.scheduler:
        find_engine(spec.sandbox)
    if args.step:
        return play_turn(studies.create(spec, check_keys=True), None)
    return running.start(spec, args)
