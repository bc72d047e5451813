"""From a spec to a `Subject`, and keeping what it needs in a run's `inputs` folder."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from wardround import tables
from wardround.audit.attacks.constraints import Constraints, infer_rules
from wardround.audit.gates.policy import column_policies, read_policy
from wardround.audit.subject import (
    Classifier,
    Feature,
    Patients,
    Subject,
    cohort,
    introspection,
    quiet,
    variants,
)
from wardround.audit.subject.formats import open_model
from wardround.audit.subject.matching import assemble, check_fitted
from wardround.errors import WardroundError
from wardround.store.records.audit import AuditSpec, Policy

_JSON = TypeAdapter(dict[str, Any])


def from_files(spec: AuditSpec) -> Subject:
    """A user's model and tables, read from where the spec names them."""
    assert spec.model is not None
    policy = read_policy(spec.policy)
    opened = open_model(Path(spec.model), trust_pickle=spec.trust_pickle)
    train = read_patients(spec.data or spec.train or "", opened.estimator, spec, policy)
    test = read_patients(spec.test, opened.estimator, spec, policy) if spec.test else None
    return assemble(Path(spec.model).name, opened, train, test, spec, policy)


@quiet()
def read_patients(
    path: Path | str, estimator: Any, spec: AuditSpec, policy: Policy
) -> pd.DataFrame:
    """A stray word is refused only in a column that the model needs as numbers."""
    check_fitted(estimator)
    names = introspection.feature_names(estimator)
    roles = (spec.label, spec.patient_id, *spec.ignore)
    free = {name for name in roles if name} | {n for n, c in policy.columns.items() if c.category}
    if names:
        not_numbers = {*introspection.codings(estimator), *introspection.dropped_columns(estimator)}
        free |= {name for j, name in enumerate(names) if j in not_numbers}
    read = {tables.normal(name) for name in names or ()}
    free = {tables.normal(name) for name in free}

    def may_be_text(header: str) -> bool:
        return tables.normal(header) in free or bool(read and tables.normal(header) not in read)

    expect = (*(names or ()), *filter(None, [spec.label]))
    return tables.read_table(path, expect=expect, may_be_text=may_be_text)


def store(spec: AuditSpec, folder: Path) -> AuditSpec:
    """Check the spec's files, and keep the model and only those columns that the audit uses."""
    policy = read_policy(spec.policy)
    (folder / "policy.json").write_text(policy.model_dump_json(), encoding="utf-8")
    if spec.model:
        subject = from_files(spec)
        if policy.columns:
            Constraints.of(infer_rules(subject, policy), subject)  # Raises now, not in mid-run.
        _save(subject, folder)
        shutil.copyfile(spec.model, _model_copy(spec, folder))
    elif spec.variant:
        variants.check_variant(spec.variant)
        column_policies(policy, variants.feature_names(spec.variant))
        if spec.variant.startswith("mimic_"):
            shutil.copyfile(cohort.location(), folder / "cohort.parquet")
    # Names only: a journal is shared, and a path can name a person or a project.
    given = {name: getattr(spec, name) for name in spec.FILE_FIELDS}
    return spec.model_copy(update={name: Path(path).name for name, path in given.items() if path})


def restore(spec: AuditSpec, folder: Path) -> Subject:
    if spec.variant and not spec.variant.startswith("mimic_"):
        subject = variants.load_variant(spec.variant)
    elif not (folder / ("cohort.parquet" if spec.variant else "patients.npz")).is_file():
        raise WardroundError(
            "This run came without its model and patients, so it cannot go on; start a new audit."
        )
    elif spec.variant:
        subject = variants.load_variant(spec.variant, folder / "cohort.parquet")
    else:
        subject = _load(spec, folder)
    if spec.threshold is None:
        return subject
    return replace(subject, model=replace(subject.model, threshold=spec.threshold))


def restore_policy(folder: Path) -> Policy:
    file = folder / "policy.json"
    return Policy.model_validate_json(file.read_bytes()) if file.is_file() else Policy()


def _model_copy(spec: AuditSpec, folder: Path) -> Path:
    return folder / f"model{Path(spec.model or '').suffix}"


def _save(subject: Subject, folder: Path) -> None:
    arrays: dict[str, Any] = {
        f"{part}_{name}": values
        for part, patients in (("train", subject.train), ("test", subject.test))
        for name, values in vars(patients).items()
        if values is not None
    }
    np.savez(folder / "patients.npz", **arrays)
    facts = {name: getattr(subject, name) for name in ("name", "label", "classes", "notes")}
    facts |= {name: getattr(subject.model, name) for name in ("reads", "positive", "threshold")}
    facts["columns"] = [asdict(column) for column in subject.columns]
    (folder / "subject.json").write_bytes(_JSON.dump_json(facts, fallback=str))


def _load(spec: AuditSpec, folder: Path) -> Subject:
    facts = _JSON.validate_json((folder / "subject.json").read_bytes())
    opened = open_model(_model_copy(spec, folder), trust_pickle=spec.trust_pickle)
    columns = tuple(
        Feature(
            **column | {"levels": None if column["levels"] is None else tuple(column["levels"])}
        )
        for column in facts["columns"]
    )
    reads = None if facts["reads"] is None else tuple(facts["reads"])
    model = Classifier(
        opened.estimator, columns, reads, facts["positive"], facts["threshold"], opened.has_recipe
    )
    with np.load(folder / "patients.npz") as arrays:
        train, test = (
            Patients(arrays[f"{part}_x"], arrays[f"{part}_y"], arrays.get(f"{part}_ids"))
            for part in ("train", "test")
        )
    classes, notes = tuple(facts["classes"]), tuple(facts["notes"])
    return Subject(facts["name"], model, train, test, facts["label"], classes, notes=notes)
