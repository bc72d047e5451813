import argparse

from wardround.cli import Output, running
from wardround.providers import catalog
from wardround.store.runs import find_run

_CHANGEABLE = ("concurrency", "max_cost", "attempts", "backoff", "timeout", "context")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="an id from `wardround runs`")
    running.add_pace_flags(parser)
    parser.add_argument("--no-max-cost", action="store_true", help="lift the run's cost cap")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="FILE",
        help="a model file or function of an imported run, which it may then call",
    )
    running.add_scheduler_flag(parser)


def execute(args: argparse.Namespace) -> Output:
    run = find_run(args.run)
    if run.shipped:
        return running.result(run)
    for reference in args.model:
        catalog.name_again(reference, list(run.spec.model_files.values()))
    overrides = {name: value for name in _CHANGEABLE if (value := getattr(args, name)) is not None}
    if args.no_max_cost:
        overrides["max_cost"] = None
    return running.finish(run, scheduler=args.scheduler, overrides=overrides)
