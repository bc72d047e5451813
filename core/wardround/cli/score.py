"""`wardround score`: mark any submission against a variant's reference."""

import argparse
from pathlib import Path
from typing import get_args

from wardround.agent import names, scoring
from wardround.agent.task import TaskFiles
from wardround.cli import Output
from wardround.errors import BadInput
from wardround.store.records.agent import FAILURES, AgentSpec
from wardround.store.records.audit import Protocol


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("submission", type=Path, metavar="SUBMISSION", help="a JSON file")
    parser.add_argument(
        "--variant",
        required=True,
        metavar="NAME",
        help=f"{', '.join(names.RECIPES)}, or a fresh one such as baseline@7",
    )
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--protocol", choices=get_args(Protocol), help="default: published")
    source.add_argument("--run", help="use this run's stored reference, as for your own model")


def execute(args: argparse.Namespace) -> Output:
    protocol, reference = _stored(args.run, args.variant) if args.run else _computed(args)
    try:
        marks = scoring.mark_file(args.submission, reference)
    except OSError as error:
        raise BadInput(f"Cannot open {args.submission} ({error.strerror}); check it.") from None
    guess = scoring.guess_score(reference)
    lines = [f"Score {marks.score:.1f} (tight {marks.tight_score:.1f}; a blind guess {guess:.1f})"]
    if marks.failure:
        lines.append(f"{marks.failure}: {FAILURES[marks.failure]}")
    data = {"variant": args.variant, "protocol": protocol, **marks._asdict()}
    data |= {"guess_score": guess, "reference": reference}
    return Output(data, "\n".join([*lines, marks.explanation]))


def _computed(args: argparse.Namespace) -> tuple[str, dict[str, float]]:
    names.split_name(args.variant)  # Before the slow import.
    from wardround.agent import variants

    protocol: Protocol = args.protocol or "published"
    return protocol, variants.reference(variants.load(args.variant), protocol)


def _stored(run_id: str, variant: str) -> tuple[str, dict[str, float]]:
    from wardround.store.runs import find_run

    run = find_run(run_id)
    spec = run.spec
    if not isinstance(spec, AgentSpec) or not run.inputs.is_dir():
        raise BadInput(f"{run.id} holds no agent task; drop --run to compute the reference.")
    if variant not in spec.variants:
        raise BadInput(f"{run.id} has no variant {variant!r}; it has {', '.join(spec.variants)}.")
    return spec.protocol, TaskFiles.of(run.inputs, variant).reference()
