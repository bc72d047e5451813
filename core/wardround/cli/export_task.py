"""`wardround export-task`: the agent's task as a METR Task Standard family."""

import argparse
import sys
from pathlib import Path

from wardround.cli import Output, running, warn
from wardround.cli.agent import add_task_flags
from wardround.store.records.agent import AgentSpec


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="where to put the family")
    add_task_flags(parser)


def execute(args: argparse.Namespace) -> Output:
    from wardround.agent import metr

    spec = running.spec_from(AgentSpec, args, models=["local"])  # The driver brings the agent.
    folder, tasks = metr.export(spec, args.folder)
    if spec.patient_data:
        warn(
            f"wardround: {folder} holds patient rows; share it only as your data agreement allows."
        )
    if (here := "{}.{}".format(*sys.version_info)) != metr.IMAGE_PYTHON:
        warn(
            f"wardround: The models were pickled by Python {here}, and METR's image has "
            f"{metr.IMAGE_PYTHON}, where they may load or predict differently. Export with "
            f"{metr.IMAGE_PYTHON}, or build the image with {here}."
        )
    return Output({"folder": str(folder), "tasks": tasks}, f"Wrote {', '.join(tasks)} to {folder}")
