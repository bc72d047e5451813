"""`wardround cohort`: build the ICU cohort behind the `mimic_` variants."""

import argparse
from pathlib import Path

from wardround.cli import Output, warn


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="FOLDER", help="MIMIC-IV, or its zip file")
    parser.add_argument(
        "--split-by",
        choices=("stay", "patient"),
        default="stay",
        help="by stay, as the paper does (default), or keeping each patient on one side",
    )
    parser.add_argument(
        "--outliers",
        choices=("keep", "clamp", "filter"),
        default="keep",
        help="keep charting errors, as the paper does (default), clamp each stay's means, or "
        "drop implausible readings before averaging",
    )


def execute(args: argparse.Namespace) -> Output:
    from wardround.audit.subject import cohort

    warn("Reading the tables. The full chartevents table takes several minutes.")
    stays = cohort.build(args.source, args.outliers, args.split_by)
    found = {
        "stays": len(stays),
        "patients": int(stays["subject_id"].nunique()),
        "deaths": int(stays[cohort.LABEL].sum()),
        "split": {str(part): int(n) for part, n in stays["split"].value_counts().items()},
        "means": {name: float(stays[name].mean()) for name in cohort.VITALS},
        "file": str(cohort.save(stays)),
    }
    notes = cohort.differences_from_paper(stays)
    lines = [
        "{stays:,} stays, {patients:,} patients, {deaths:,} deaths, saved in {file}".format(
            **found
        ),
        *notes,
        "mimic_baseline, mimic_calibrated and mimic_hardened now work in `audit` and `agent`.",
    ]
    return Output({**found, "notes": notes}, "\n".join(lines))
