"""A study file: TOML with one `[[run]]` table for each run."""

import re
from pathlib import Path
from typing import Any

from wardround import studies, tables
from wardround.errors import BadInput
from wardround.store.records.agent import AgentSpec
from wardround.store.records.audit import AuditSpec
from wardround.store.records.base import RunSpec
from wardround.store.records.dialogue import DialogueSpec
from wardround.store.records.run import Spec

_SPECS: dict[str, Any] = {"dialogue": DialogueSpec, "audit": AuditSpec, "agent": AgentSpec}


def read_study(path: Path) -> list[Spec]:
    """The specs. Top-level settings hold for every run, and paths start at the file's folder."""
    document = _normal(tables.read_toml(path), path)
    runs = document.pop("run", None)
    runs = [runs] if isinstance(runs, dict) else runs
    if not isinstance(runs, list) or not runs or not all(isinstance(run, dict) for run in runs):
        raise BadInput(f'{path.name} has no run; begin each with [[run]] and kind = "dialogue".')
    if strays := document.keys() - RunSpec.model_fields.keys():
        raise BadInput(
            f"{path.name}: `{min(strays)}` cannot stand at the top; move it under a [[run]]."
        )
    specs = []
    for number, run in enumerate(runs, 1):
        try:
            specs.append(_spec(document | _normal(run, path), path.parent))
        except BadInput as error:
            raise BadInput(f"{path.name}, run {number}: {error}") from None
    return specs


def _normal(table: dict[str, Any], path: Path) -> dict[str, Any]:
    """Settings may be spelled as their flags are, and in any case."""
    normal = {re.sub("[- ]", "_", key.strip().lower()): value for key, value in table.items()}
    if len(normal) < len(table):
        raise BadInput(f"{path.name} gives one setting twice, in two spellings; keep one.")
    return normal


def _spec(settings: dict[str, Any], folder: Path) -> Spec:
    kind = str(settings.get("kind", "")).strip().lower()
    if kind not in _SPECS:
        raise BadInput('its `kind` must be "dialogue", "audit" or "agent".')
    for flag in ("model", "variant") if kind == "agent" else ():
        if flag in settings and f"{flag}s" not in settings:  # The flags are singular.
            settings[f"{flag}s"] = settings.pop(flag)
    for name, value in settings.items():
        field = _SPECS[kind].model_fields.get(name)
        if isinstance(value, bool) and field and field.annotation is not bool:
            raise BadInput(f"{name} takes a value, not true or false.")  # Pydantic would read 1.
    for name in getattr(_SPECS[kind], "FILE_FIELDS", ()):
        if isinstance(settings.get(name), str):
            settings[name] = str(folder / Path(settings[name]).expanduser())
    return studies.make_spec(_SPECS[kind], settings | {"kind": kind})
