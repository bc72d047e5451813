"""A run goes on with a model file that was corrected after the run began.

A run must not come to mix two systems unnoticed. So any correction is taken while the model has
not yet answered. After that a new key is always taken, a new address or way of reading the reply
only if an error of the run asked for it, and a change to what the model is or is asked never.

A function's code and a variable's value are not in the run's copy of the file. A change to those is
noted, and a run that has no failed call to mend refuses one to anything but the address.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from wardround import providers
from wardround.errors import BadInput
from wardround.providers import catalog, credentials, fingerprints
from wardround.store.records.base import Errored, Explained, Replied, RunSpec
from wardround.store.records.run import Entry, Fingerprints, Resumed, Spec
from wardround.store.runs import Run
from wardround.studies.model_fields import models_in

_ACCESS = {"key", "oauth", "ca_bundle", "requests_per_minute", "price"}
_ROUTE = {"url", "api_version", "headers", "session", "stream", "event"}
_ROUTE |= {"reply", "blocked", "cut_off", "done", "replace", "usage"}


@dataclass
class _Past:
    """What a run's journal says of its models."""

    files: dict[str, dict[str, Any]]
    fingerprints: Fingerprints
    answered: set[str] = field(default_factory=set)
    faulted: set[str] = field(default_factory=set)
    waiting: set[str] = field(default_factory=set)
    """The trials that stand at a failed call."""


def _past(run: Run) -> _Past:
    past = _Past(dict(run.spec.model_files), dict(run.started.fingerprints))
    if whole := run.part_of:  # A model that answered there goes on here as it was.
        there = _past(whole)
        own, theirs = run.spec.model_files, whole.spec.model_files
        past.answered = {model for model in there.answered if own.get(model) == theirs.get(model)}
        past.files |= {m: file for m, file in there.files.items() if m in past.answered}
        past.fingerprints |= {m: f for m, f in there.fingerprints.items() if m in past.answered}
    for line, _ in run.lines():
        event = line.event if isinstance(line, Entry) else line
        if isinstance(line, Entry):
            (past.waiting.add if isinstance(event, Errored) else past.waiting.discard)(line.trial)
        if isinstance(event, Resumed):
            past.files |= event.model_files
            past.fingerprints |= event.fingerprints
            past.faulted -= event.model_files.keys()
        elif isinstance(event, Replied):
            past.answered.add(event.model)
        elif isinstance(event, Explained) and event.fix:
            past.faulted.add(event.fix.model)
    return past


def corrected(run: Run) -> Spec:
    """The run's spec, with the model files to go on with."""
    if not run.spec.model_files:
        return run.spec
    past = _past(run)
    for model, stored in past.files.items():
        fresh = catalog.as_it_is_now(stored, _key_if_typed(run.spec, model))
        allowed = _ACCESS | (_ROUTE if model in past.faulted else set())
        changed = _differences(stored, fresh)
        if changed and "name" not in changed and (model not in past.answered or changed <= allowed):
            past.files[model] = fresh
    return run.spec.model_copy(update={"model_files": past.files})


def fingerprints_of(spec: RunSpec) -> Fingerprints:
    found = {}
    for model in models_in(spec):
        with suppress(BadInput, OSError):  # Calling it will say what is wrong.
            found[model] = fingerprints.of(providers.file_of(model, spec))
    for name, reference in _own_parts(spec).items():
        with suppress(OSError):
            found[name] = fingerprints.of_code(reference)
    return {model: parts for model, parts in found.items() if parts}


def _own_parts(spec: RunSpec) -> dict[str, str]:
    """The user's axes, operators and scorers, by number: a shared run must not name files."""
    return {f"#{n}": reference for n, reference in enumerate(getattr(spec, "plugins", ()), 1)}


def another_system(run: Run, now: Fingerprints) -> BadInput | None:
    """Why the run may not go on with its models as they are `now`, if it may not."""
    if run.started.parent:  # A fork is for trying things, and is in no rate.
        return None
    past = _past(run)
    for model in () if past.waiting else sorted(past.answered - past.faulted):
        for part in _moved(past.fingerprints, now, model):
            if part != "address" or run.part_of:  # There, nobody would see the note.
                where = "its file" if part == "code" else "the variables that it reads"
                return BadInput(
                    f"The {part} of {model} has changed since it answered, so the run would mix "
                    f"two systems; restore {where}, or start a new run."
                )
    return None


def notes(run: Run, spec: RunSpec, now: Fingerprints) -> dict[str, str]:
    """For each model that is not as it began, what its replies say of that."""
    found, first = {}, run.started.fingerprints
    edited = any(_moved(first, now, number) for number in _own_parts(spec))
    parts = ["the code of the run's own axis, operator or scorer changed"] * edited
    for model in models_in(spec):
        begun = run.spec.model_files.get(model, {})
        names = sorted(_differences(begun, spec.model_files.get(model, {})))
        changes = [*parts, *(f"its {part} changed" for part in _moved(first, now, model))]
        changes += [f"these settings were corrected: {', '.join(names)}"] * bool(names)
        if changes:
            found[model] = f"After the run began, {', and '.join(changes)}."
    return found


def _moved(before: Fingerprints, after: Fingerprints, model: str) -> list[str]:
    now = after.get(model, {})
    return [part for part, was in before.get(model, {}).items() if now.get(part, was) != was]


def _differences(before: Mapping[str, Any], after: Mapping[str, Any]) -> set[str]:
    return {name for name in {*before, *after} - {"source"} if before.get(name) != after.get(name)}


def late_key(spec: RunSpec, model: str) -> str:
    """The variable for the key of a model that the run began with no key for."""
    return credentials.variable_for(repr(spec.model_files.get(model)), "key")


def _key_if_typed(spec: RunSpec, model: str) -> dict[str, str]:
    variable = late_key(spec, model)
    return {"key": f"${{{variable}}}"} if os.environ.get(variable) else {}
