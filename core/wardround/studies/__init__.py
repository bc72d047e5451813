"""From a spec to a stored run and its results: the one way in for commands, pages and programs."""

import os
import platform
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from wardround import __version__, paths, providers
from wardround.display.document import Document
from wardround.errors import BadInput, Fix, WardroundError, refusal
from wardround.runner import cluster, consent
from wardround.runner.detached import launch as launch
from wardround.runner.ledger import now, open_ledger
from wardround.runner.loop import Runner, Until
from wardround.runner.stopping import request_stop as request_stop
from wardround.store import drafts, journal
from wardround.store.records.base import RunSpec
from wardround.store.records.run import Ended, Event, Parent, Resumed, Spec, Started
from wardround.store.runs import Run, Status, Unreadable
from wardround.studies import corrections, model_fields
from wardround.studies.kinds import KINDS, Behaviour
from wardround.studies.model_fields import resolve as resolve

S = TypeVar("S", bound=RunSpec)

_VERSIONED = (
    *("numpy", "scipy", "pandas", "scikit-learn", "xgboost", "xgboost-cpu", "statsmodels"),
    *("openai", "anthropic", "ollama", "ctranslate2", "genai-prices"),
)


def kind_of(run: Run) -> Behaviour:
    return KINDS[run.kind].behaviour


def make_spec(kind: type[S], settings: Mapping[str, Any], folder: Path | None = None) -> S:
    """A model may be given as a function. Relative paths of model files start at `folder`."""
    try:
        return kind.model_validate(model_fields.as_names(kind, settings, folder))
    except ValidationError as error:
        raise refusal(error) from None


def create(
    spec: Spec, *, parent: Parent | None = None, credit: str = "", check_keys: bool = False
) -> Run:
    """Check the spec and its files, and store a run that has not begun. Calls no model."""
    kind = KINDS[spec.kind].behaviour
    spec = resolve(spec)
    with _new_run(spec.kind) as (draft, run):
        draft.inputs.mkdir()
        spec = kind.prepare(spec, draft.inputs)
        study = kind.open_study(spec, draft.inputs)
        model_fields.check_roles(spec)
        consent.require(spec, (providers.file_of(model, spec) for model in study.models()))
        if check_keys:
            for model in study.models():
                providers.check_key(model, spec)
        model_fields.remember(spec)
        trials = 1 if parent else sum(1 for _ in study.trials())
        _begin(draft, spec=spec, trials=trials, parent=parent, credit=credit)
    return run


def check_keys(run: Run) -> None:
    """Raise unless every model that the run may call has its key."""
    spec = corrections.corrected(run)
    for model in kind_of(run).open_study(spec, run.inputs).models():
        providers.check_key(model, spec)


def fork(run: Run, trial: str, keep: int) -> Run:
    """A new run of one trial, which begins with the first `keep` events of that trial."""
    events = run.history(trial).events[:keep]
    with _new_run(run.kind) as (draft, child):
        if run.inputs.is_dir():
            shutil.copytree(run.inputs, draft.inputs, copy_function=_link_or_copy)
        parent = Parent(run=run.id, trial=trial, events=len(events))
        spec = corrections.corrected(run)
        model_fields.remember(spec)
        _begin(draft, spec=spec, trials=1, parent=parent)
        add_event(draft, trial, *events)
    return child


def add_event(run: Run, trial: str, *events: Event) -> None:
    """Journal events that no study yielded, such as a researcher's edit. Leaves the run paused."""
    _refuse_shipped(run)
    with open_ledger(run) as ledger:
        if trial in ledger.finished:
            raise BadInput(f"Trial {trial} has finished; fork it to try something else.")
        for event in events:
            ledger.record(trial, event)
        ledger.journal.append(Ended(at=now(), status="paused"))


def advance(
    run: Run,
    *,
    trials: Collection[str] | None = None,
    until: Until | None = None,
    progress: bool = False,
    scheduler: str | None = None,
    overrides: Mapping[str, float | None] | None = None,
) -> Ended:
    """Carry the run on from where its journal ends, retrying the calls that failed.

    `trials` limits it to those ids, and each is left after an event for which `until` is true.
    Raises what stopped or paused the run, after journalling it.
    """
    _refuse_shipped(run)
    if run.started.parent:
        trials = {run.started.parent.trial}
    with open_ledger(run) as ledger:
        if len(ledger.finished) >= run.started.trials and ledger.last_mark == "done":
            return Ended(at=now(), status="done")
        changed = ledger.overrides | dict(overrides or {})
        spec = corrections.corrected(run) if ledger.begun or run.part_of else run.spec
        spec = make_spec(type(spec), spec.model_dump() | changed) if changed else spec
        files = {m: file for m, file in spec.model_files.items() if file != ledger.model_files[m]}
        idle = trials is not None and ledger.finished.issuperset(trials)
        found = {} if idle else corrections.fingerprints_of(spec)
        moved = {m: parts for m, parts in found.items() if parts != ledger.fingerprints.get(m)}
        if moved and (mixed := corrections.another_system(run, moved)):
            ledger.journal.append(Ended(at=now(), status="stopped", reason=str(mixed)))
            mixed.run = run.id
            raise mixed
        if files:
            model_fields.remember(spec)
        if ledger.begun or overrides or files or moved:
            changes: dict[str, Any] = {"model_files": files, "fingerprints": moved}
            ledger.journal.append(
                Resumed(at=now(), versions=_versions(), overrides=changed, **changes)
            )
        runner = Runner(run, spec, ledger, corrections.notes(run, spec, found))
        ended, cause = runner.advance(
            lambda: _work(runner, trials, until, scheduler), progress=progress
        )
    if cause is None:
        return ended
    if isinstance(cause, WardroundError):
        cause.run = run.id
    raise cause


def _work(
    runner: Runner, only: Collection[str] | None, until: Until | None, scheduler: str | None
) -> None:
    run, spec = runner.run, runner.spec
    open_study = kind_of(run).open_study
    study = open_study(spec, run.inputs)
    with ExitStack() as stack:
        if scheduler:
            if why := getattr(study, "in_one_process", ""):
                raise BadInput(why, Fix.setting("resume the run without {}", "scheduler"))
            consent.require_of_cluster(spec, [scheduler])
            client = stack.enter_context(cluster.connect(scheduler))
            consent.require_of_cluster(spec, client.nthreads())
            # A study that calls no model stays here, and lends out its work through joblib.
            if study.models():
                files = {model: providers.file_of(model, spec) for model in study.models()}
                study = cluster.OnCluster(client, open_study, spec, run.inputs, files, runner.stop)
        trials = study.trials()
        if only is not None:
            trials = islice((trial for trial in trials if trial.id in only), len(only))
        runner.play(study, trials, until, min(spec.concurrency, run.started.trials))


def title(run: Run) -> str:
    return run.spec.name or kind_of(run).title(run.spec)


@dataclass(frozen=True)
class Listing:
    """A run in a list. A damaged one has a listing too."""

    run: str
    kind: str | None
    status: Status
    reason: str
    title: str
    started: str | None
    example: bool


def listing(run: Run, *, thorough: bool = False) -> Listing:
    """Damage in the middle of a journal shows only if it is `thorough`, and reads all of it."""
    status, reason = run.state()
    if thorough and (damage := run.damage()):
        status, reason = "damaged", damage
    try:
        kind, name, started = run.kind, title(run), run.started.at.isoformat(timespec="seconds")
    except Unreadable:
        kind, name, started = None, "", None
    return Listing(run.id, kind, status, reason, name, started, run.shipped)


def summary(run: Run) -> dict[str, Any]:
    return kind_of(run).summary(run)


def document(run: Run) -> Document:
    return kind_of(run).document(run)


@contextmanager
def _new_run(kind: str) -> Iterator[tuple[Run, Run]]:
    """A draft to fill, and the run that it becomes: no reader ever sees half of one."""
    run = Run(paths.runs() / f"{kind}-{now():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}")
    with drafts.scratch() as scratch:
        (folder := scratch / run.id).mkdir()
        yield Run(folder), run
        folder.replace(run.folder)


def _begin(draft: Run, spec: Spec, **fields: Any) -> None:
    fields["fingerprints"] = corrections.fingerprints_of(spec)
    with journal.Journal(draft.journal) as file:
        file.append(Started(at=now(), spec=spec, versions=_versions(), **fields))


def _versions() -> dict[str, str]:
    found = {
        "wardround": __version__,
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
    }
    for name in _VERSIONED:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)  # Inputs never change, so forks can share a large case file.
    except OSError:
        shutil.copyfile(source, target)


def _refuse_shipped(run: Run) -> None:
    if run.shipped:
        raise BadInput(f"{run.id} is a shipped example and cannot change; start a run or fork it.")
