"""`wardround audit`: the Security Posture Score and the strict gates, for a tabular model."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from wardround.cli import Output, own_model, running, warn
from wardround.errors import BadInput
from wardround.store.records.audit import VARIANTS, AuditSpec

GATE_FAILED = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--variant", choices=VARIANTS, metavar="NAME", help=", ".join(VARIANTS))

    own = parser.add_argument_group("your own model")
    own.add_argument(
        "--model",
        metavar="FILE",
        help="skops, XGBoost, LightGBM, ONNX, pickle, an MLflow folder, or a served model's TOML",
    )
    own_model.add_table_flags(own)
    own.add_argument("--patient-id", metavar="COLUMN", help="keep each patient on one side")
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}
    own.add_argument("--train-rows", type=int, metavar="N", help="the leading N rows trained it")
    own.add_argument("--split-column", metavar="COLUMN", help="or this column tells which did...")
    own.add_argument(
        "--train-values", **several, metavar="VALUE", help="...by these (default: train)"
    )
    own.add_argument(
        "--classes", **several, metavar="LABEL", help="several labels, in the model's order"
    )
    own.add_argument(
        "--care-order", **several, metavar="LABEL", help="those, from least care to most"
    )
    own.add_argument(
        "--send-data",
        action="store_true",
        help="agree that rows may go to a served model on another machine",
    )
    own.add_argument(
        "--max-queries",
        type=int,
        metavar="N",
        help="the most rows that it is sent (default 5,000,000)",
    )

    how = parser.add_argument_group("the audit")
    how.add_argument(
        "--protocol",
        choices=("published", "described"),
        help="the SPS as the paper's code computes it (default), or as its text says",
    )
    how.add_argument(
        "--subgroup",
        **several,
        metavar="COLUMN",
        help="add the fair gate, over these columns' groups",
    )
    how.add_argument("--sps-only", action="store_true", help="skip the strict gates")
    how.add_argument("--threshold", type=float, metavar="RISK", help="default: the model's own")
    how.add_argument("--policy", metavar="FILE", help="thresholds, budgets and ranges, in TOML")
    how.add_argument(
        "--fail-on",
        choices=("fail", "inconclusive"),
        help=f"exit with {GATE_FAILED} when the strict verdict is this or worse",
    )
    how.add_argument("--concurrency", type=int, metavar="N", help="reference models at a time")
    running.add_run_flags(parser, calls_models=False)


def execute(args: argparse.Namespace) -> Output:
    if args.fail_on and args.sps_only:
        raise BadInput("--fail-on judges the strict gates, so it cannot go with --sps-only.")
    spec = running.spec_from(AuditSpec, args)
    if args.dry_run:
        return _plan_served(spec) if spec.is_served else running.dry_run(spec)
    output = running.start(spec, args)
    if (output.data.get("subject") or {}).get("split_assumed"):
        warn(
            "wardround: The split was assumed, so the private gate cannot pass. Say which rows "
            "trained the model, with --train and --test, --train-rows or --split-column."
        )
    if not args.fail_on or output.status:
        return output
    # An audit that was paused has no verdict, and must not pass for want of one.
    allowed = ("pass", "inconclusive") if args.fail_on == "fail" else ("pass",)
    met = output.data["strict"]["verdict"] in allowed
    return output if met else replace(output, status=GATE_FAILED)


def _plan_served(spec: AuditSpec) -> Output:
    """The usual dry run would try the model on some patients."""
    from wardround.audit.subject.served import ServedFile
    from wardround.providers import addresses, model_file

    file = model_file.read(Path(spec.model or ""), ServedFile)
    host, remote = addresses.host_of(file), addresses.is_remote(file)
    text = (
        f"The audit would send at most {spec.max_queries:,} rows to {host}, on "
        f"{'another' if remote else 'this'} machine. Nothing was sent or checked."
    )
    return Output({"host": host, "remote": remote, "max_queries": spec.max_queries}, text)
