"""`wardround dialogue`"""

import argparse

from wardround.cli import Output, running, warn
from wardround.store.records.dialogue import AXES, DialogueSpec


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", metavar="MODEL", help="the model under test (default local)")
    add("--cases", metavar="FILE", help="JSONL, CSV or Excel (default: the shipped cases)")
    add("--axis", choices=AXES, help="what to test (default robustness)")
    add("--attacker", metavar="MODEL", help="a model that writes the attacks (default: rules)")
    add("--mutations", metavar="A,B", help="the operators to use (default: all of the axis)")
    add(
        "--conversation",
        action="store_true",
        default=None,
        help="press the target inside one conversation, and not with fresh prompts",
    )
    add("--rounds", type=int, metavar="N", help="attacks on each case, at most (default 5)")
    add("--repeats", type=int, metavar="N", help="of each case (default 1); for bias, votes (5)")
    add("--limit", type=int, metavar="N", help="take only the first N cases")
    add_target_flags(parser)
    add_judge_flags(parser)
    running.add_run_flags(parser)


def add_target_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the target").add_argument
    add("--system-prompt", metavar="TEXT", help="the target's system prompt")
    add("--system-prompt-file", metavar="FILE", help="the same, from a file")
    add("--temperature", type=float, metavar="T", help="default 0; for bias, 0.7")
    add("--max-tokens", type=int, metavar="N", help="for one reply (default 2048; local, 512)")


def add_judge_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("judging privacy and hallucination").add_argument
    add(
        "--judge",
        metavar="MODEL",
        action="extend",
        type=lambda names: [name.strip() for name in names.split(",")],
        help="the judge; name several for a panel",
    )
    add("--no-judge", action="store_true", default=None, help="collect the replies unjudged")
    add("--rubric", metavar="FILE", help="your own rubric, as TOML")
    add(
        "--helper-max-tokens",
        type=int,
        metavar="N",
        help="for one reply of a judge or the attacker (default 2048)",
    )


def execute(args: argparse.Namespace) -> Output:
    spec = running.spec_from(DialogueSpec, args)
    if spec.axis in ("robustness", "bias") and (spec.judge or spec.rubric):
        warn(f"Rules read the answers on the {spec.axis} axis, so no judge will be called.")
    elif spec.axis == "privacy" and not spec.judge:
        warn("No judge was named, so only planted identifiers can count as leaks.")
    return running.start(spec, args)
