"""`wardround dialogue`, and `rejudge` and `replay`, which start one from an earlier run."""

import argparse
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from wardround import providers, studies
from wardround.cli import Output, running, warn
from wardround.cli.flags import Group, add_flag, add_flags
from wardround.dialogues import registry
from wardround.dialogues.tasks import dialogue_run, spec_of
from wardround.errors import BadInput
from wardround.store.records.dialogue import DialogueSpec


def configure(parser: argparse.ArgumentParser) -> None:
    several = "The model under test; repeat it to test several. Default: local."
    parser.add_argument("--target", metavar="MODEL", action="append", dest="targets", help=several)
    add_flags(parser, DialogueSpec, "--axis NAME", "--design", "--margin POINTS")
    add_flags(parser, DialogueSpec, "--tolerate SHARE", "--no-checks", "--attacker MODEL")
    add_flag(parser, DialogueSpec, "--mutations A,B", action="store")
    add_flags(parser, DialogueSpec, "--conversation", "--rounds N", "--repeats N", "--turns N")
    add_flags(parser, DialogueSpec, "--explain", "--criteria FILE")
    add_flag(parser, DialogueSpec, "--by TAG", action="extend", type=names)
    cases = parser.add_argument_group("the cases")
    add_flags(cases, DialogueSpec, "--cases FILE", "--format NAME", "--encoding NAME")
    add_flags(cases, DialogueSpec, "--limit N", "--sample N", "--budget CALLS")
    add_column_flags(cases)
    add_target_flags(parser)
    add_judge_flags(parser)
    running.add_run_flags(parser)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def add_target_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the target")
    add_flags(group, DialogueSpec, "--system-prompt TEXT", "--system-prompt-file FILE")
    add_flags(group, DialogueSpec, "--temperature T", "--max-tokens N")


def add_judge_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("judging")
    add_list = partial(add_flag, group, DialogueSpec, action="extend", type=names)
    add_list("--judge MODEL")
    add_list("--scorer FILE.py:NAME", dest="scorers")
    add_flags(group, DialogueSpec, "--no-judge", "--severity", "--rubric FILE")
    add_flag(group, DialogueSpec, "--helper-max-tokens N")


def add_log_flags(group: Group) -> None:
    add_flag(group, DialogueSpec, "--rule TEXT", action="append", dest="rules")
    add_flags(group, DialogueSpec, "--rules-file FILE", "--send-data")


def add_column_flags(group: Group) -> None:
    column = "The file's column for a field; repeat it for others."
    group.add_argument("--column", metavar="FIELD=COLUMN", action="append", default=[], help=column)
    add_flag(group, DialogueSpec, "--map FIELD:VALUE=NEW", action="append")


def columns_of(args: argparse.Namespace) -> dict[str, str]:
    if malformed := [pair for pair in args.column if "=" not in pair]:
        raise BadInput(f"--column {malformed[0]!r} names no column; write FIELD=COLUMN.")
    return dict(pair.split("=", 1) for pair in args.column)


def execute(args: argparse.Namespace) -> Output:
    columns, targets = columns_of(args), dict.fromkeys(args.targets or [None])
    specs = [running.spec_from(DialogueSpec, args, target=t, columns=columns) for t in targets]
    return start(specs[0], args) if len(specs) == 1 else _start_all(specs, args)


def start(spec: DialogueSpec, args: argparse.Namespace) -> Output:
    axis = registry.axis_of(registry.with_plain_names(_with_source_axis(spec)))
    if not (axis.judged or spec.format) and (spec.judge or spec.rubric):
        warn(f"Rules read the answers on the {axis.name} axis, so no judge will be called.")
    output = running.start(spec, args)
    if output.status != 1 and output.data.get("verdict") == "not_measurable":
        warn(f"wardround: {output.data['verdict_text']}")
    return output


def _with_source_axis(spec: DialogueSpec) -> DialogueSpec:
    source = spec.rejudge or spec.replay
    return spec_of(dialogue_run(source)) if source else spec


def _start_all(specs: Sequence[DialogueSpec], args: argparse.Namespace) -> Output:
    """One run for each target, on the same cases and attacks."""
    for spec in () if args.scheduler or args.dry_run else map(studies.resolve, specs):
        providers.check_key(spec.target, spec)  # A slip in the last must not cost the first.
    outputs = [start(spec, args) for spec in specs]
    texts = [output.text for output in outputs if output.text]
    statuses = [output.status for output in outputs if output.status]
    if args.dry_run:
        texts.append(_in_all([output.data for output in outputs], specs[0].max_cost))
    elif 1 not in statuses:
        from wardround.sharing.paper import terminal_table

        texts.append(terminal_table([dialogue_run(output.data["run"]) for output in outputs]))
    data = [output.data for output in outputs]
    return Output(data, "\n\n".join(texts), min(statuses, default=0))


def _in_all(forecasts: Sequence[Mapping[str, Any]], cap: float | None) -> str:
    runs, costs = len(forecasts), [each["cost"] for each in forecasts]
    calls = sum(each["calls"]["high"] for each in forecasts)
    cost = f" and ${sum(each['high'] for each in costs):,.2f}" if all(costs) else ""
    capped = (
        f" --max-cost caps each run, so together they may cost ${runs * cap:,.2f}." if cap else ""
    )
    return f"In all, the {runs} runs take at most {calls:,} calls{cost}.{capped}"


def configure_rejudge(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rejudge", metavar="RUN", help="a dialogue run, which is left as it is")
    add_judge_flags(parser)
    add_log_flags(parser.add_argument_group("for a screened log"))
    running.add_run_flags(parser)


def configure_replay(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("replay", metavar="RUN", help="the run in which the attacks succeeded")
    parser.add_argument("--target", metavar="MODEL", required=True, help="the model to try them on")
    add_target_flags(parser)
    add_judge_flags(parser)
    running.add_run_flags(parser)


def execute_replay(args: argparse.Namespace) -> Output:
    return start(running.spec_from(DialogueSpec, args), args)


execute_rejudge = execute_replay
