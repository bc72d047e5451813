"""`wardround report`"""

import argparse
from pathlib import Path

from wardround.cli import Output


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run's id, or a showcase's")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.html")
    parser.add_argument(
        "--patient-rows", action="store_true", help="include examples that show patients' records"
    )


def execute(args: argparse.Namespace) -> Output:
    from wardround.cli.writing import writing
    from wardround.errors import BadInput
    from wardround.sharing import showcases
    from wardround.store.runs import find_run

    try:
        run = find_run(args.run)
    except BadInput:
        if args.run not in showcases.ids():
            raise
        run = None
    with writing(args.output) as draft:
        from wardround.sharing import reports

        if run:
            html = reports.of_run(run, patient_rows=args.patient_rows)
        else:
            html = reports.of_showcase(args.run, patient_rows=args.patient_rows)
        draft.write_text(html, encoding="utf-8", errors="replace")
    written = {"run" if run else "showcase": args.run, "output": str(args.output)}
    return Output(written, f"Wrote {args.output}.")
