"""What the commands that start a run share."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from wardround import studies
from wardround.cli import Output, warn
from wardround.cli.flags import Group, add_flags
from wardround.errors import BadInput, WardroundError
from wardround.explore import results
from wardround.store.records.base import RunSpec
from wardround.store.records.run import Ended, Spec
from wardround.store.runs import Run

S = TypeVar("S", bound=RunSpec)

PACE = (
    *("--concurrency N", "--max-cost USD", "--attempts N"),
    *("--backoff S", "--timeout S", "--context TOKENS"),
)
"""The settings that `resume` may change."""


def add_run_flags(
    parser: argparse.ArgumentParser, kind: type[RunSpec] = RunSpec, *, calls_models: bool = True
) -> None:
    group = parser.add_argument_group("running")
    add_flags(group, kind, "--name", "--seed N", *(PACE if calls_models else ()))
    add_scheduler_flag(group)
    add_dry_run_flag(group)


def add_scheduler_flag(group: Group) -> None:
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def add_dry_run_flag(group: Group) -> None:
    meaning = "give the calls, tokens and cost as a range, and call nothing"
    group.add_argument("--dry-run", action="store_true", help=meaning)


def spec_from(kind: type[S], args: argparse.Namespace, **more: Any) -> S:
    """A spec from every flag that was given and is named as one of its fields."""
    given = {name: getattr(args, name, None) for name in kind.model_fields} | more
    return studies.make_spec(kind, {k: v for k, v in given.items() if v is not None})


def start(spec: Spec, args: argparse.Namespace) -> Output:
    """Create the run, carry it out with a progress bar, and report it."""
    if getattr(args, "dry_run", False):
        return dry_run(spec)
    run = create(spec, check_keys=not args.scheduler)  # A cluster has its own keys.
    return finish(run, scheduler=args.scheduler)


def create(spec: Spec, *, check_keys: bool) -> Run:
    if spec.kind != "dialogue" or not (spec.criteria or spec.suite):
        return studies.create(spec, check_keys=check_keys)
    from wardround.release import gate

    return gate.create(spec, check_keys=check_keys)


def dry_run(spec: Spec) -> Output:
    from wardround.display import terminal
    from wardround.studies.estimate import HEADINGS, estimate

    found = estimate(spec)
    lines = [f"Dry run: {found.headline()}. Nothing was called or stored."]
    if found.models:
        lines += ["", terminal.table(found.table(), HEADINGS), "", found.footnote()]
    if getattr(spec, "max_cost", None) is not None and found.cost is None:
        unkept = "A call of unknown cost would stop this run, since its cap could not be kept."
        lines += ["", f"{unkept} Give the model a file with its price, or leave out --max-cost."]
    if found.detects:
        lines += ["", found.detects]
    return Output(found.model_dump(), "\n".join(lines))


def finish(run: Run, **how: Any) -> Output:
    if not _is_gated(run):
        return _finish(run, how)
    from wardround.release import junit

    target = getattr(run.spec, "target", "")
    with junit.telling(junit.place_of(run), target) as outcome:
        output = _finish(run, how)
        outcome |= output.data
    return output


def _finish(run: Run, how: dict[str, Any]) -> Output:
    with run.journal.open("rb") as journal:
        try:
            ended = _advance(run)(run, progress=True, **how)
        except WardroundError as error:
            if not run.journal.exists():
                return _deleted(run, journal, str(error))
            if error.run is None or isinstance(error, BadInput):
                raise
            return _unfinished(run, str(error))
    if ended.reason:
        warn(f"wardround: {ended.reason}")
    return result(run)


def result(run: Run) -> Output:
    """Its status is 3 if the run has criteria and does not meet them all."""
    if not _is_gated(run):
        return Output(*results.printed(run))
    from wardround.release.result import printed

    data, text = printed(run)
    return Output(data, text, 0 if data.get("passed", True) else 3)


def _is_gated(run: Run) -> bool:
    """Asked first, since the gate's statistics are slow to import."""
    return any(getattr(run.spec, name, None) for name in ("criteria", "against"))


def _advance(run: Run) -> Callable[..., Ended]:
    if not _is_gated(run):
        return studies.advance
    from wardround.release import gate

    return gate.advance


def _unfinished(run: Run, reason: str) -> Output:
    """Scripts get what there is so far; a terminal gets no figure that may pass for the result."""
    warn(f"wardround: {reason} (To go on: wardround resume {run.id})")
    return Output(result(run).data | {"error": reason}, "", 1)


def _deleted(run: Run, journal: BinaryIO, reason: str) -> Output:
    """The journal, which is still open, tells scripts what there was."""
    warn(f"wardround: {reason}")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Run(Path(scratch, run.id))
        copy.folder.mkdir()
        with copy.journal.open("wb") as file:
            shutil.copyfileobj(journal, file)
        return Output(results.summary(copy) | {"error": reason}, "", 1)
