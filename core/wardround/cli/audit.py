"""`wardround audit`: the Security Posture Score and the strict gates, for a tabular model."""

import argparse
from dataclasses import replace

from wardround.cli import Output, own_model, running
from wardround.errors import BadInput
from wardround.store.records.audit import VARIANTS, AuditSpec

GATE_FAILED = 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--variant", choices=VARIANTS, metavar="NAME", help=", ".join(VARIANTS))

    own = parser.add_argument_group("your own model")
    own.add_argument("--model", metavar="FILE", help="skops, XGBoost, LightGBM, ONNX or pickle")
    own_model.add_table_flags(own)
    own.add_argument("--patient-id", metavar="COLUMN", help="keep each patient on one side")

    how = parser.add_argument_group("the audit")
    how.add_argument(
        "--protocol",
        choices=("published", "described"),
        help="the SPS as the paper's code computes it (default), or as its text says",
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
    output = running.start(running.spec_from(AuditSpec, args), args)
    if not args.fail_on or output.status:
        return output
    # An audit that was paused has no verdict, and must not pass for want of one.
    allowed = ("pass", "inconclusive") if args.fail_on == "fail" else ("pass",)
    met = output.data["strict"]["verdict"] in allowed
    return output if met else replace(output, status=GATE_FAILED)
