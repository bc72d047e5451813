"""`wardround import`"""

import argparse
from pathlib import Path

from wardround.cli import Output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="a .wardround file from `wardround export`"
    )


def execute(args: argparse.Namespace) -> Output:
    from wardround.sharing import handover

    received = handover.receive(args.file, str(args.file))
    rated = f", with the ratings in {', '.join(received.samples)}" if received.samples else ""
    shipped = " The run itself comes with Wardround." if received.run.shipped else ""
    return Output(
        {"run": received.run.id, "samples": received.samples},
        f"Imported run {received.run.id}{rated}.{shipped}",
    )
