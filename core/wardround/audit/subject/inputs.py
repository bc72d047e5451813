"""From a spec to a `Subject`, and keeping what it needs in a run's `inputs` folder."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from wardround import tables
from wardround.audit.attacks.budget import within_budget
from wardround.audit.attacks.constraints import Constraints, infer_rules
from wardround.audit.gates.policy import KEPT, column_policies, policy_of
from wardround.audit.gates.policy import restore_policy as restore_policy
from wardround.audit.subject import (
    Classifier,
    Feature,
    Floats,
    Grouping,
    Patients,
    Subject,
    cohort,
    groups,
    introspection,
    mlflow_folder,
    onnx_file,
    quiet,
    variants,
)
from wardround.audit.subject.formats import LoadedModel, open_model
from wardround.audit.subject.matching import FIRST_ROWS, assemble
from wardround.audit.subject.probing import check_fitted
from wardround.audit.subject.served import ServedFile, ServedModel
from wardround.errors import BadInput, WardroundError
from wardround.providers import catalog
from wardround.store.records.audit import AuditSpec, Policy

_JSON = TypeAdapter(dict[str, Any])
_ANSWERS, _SAME_RISK = "first_answers.npy", 1e-3
_SUBJECT_FACTS = (
    *("name", "label", "classes", "notes", "groupings"),
    *("judged_by_group", "split_assumed", "care_order", "named_by"),
)
_MODEL_FACTS = ("columns", "reads", "positive", "threshold", "outputs", "verified")


def from_files(spec: AuditSpec, opened: LoadedModel | None = None) -> Subject:
    """A user's model and tables, read from where the spec names them."""
    assert spec.model is not None
    policy, path = policy_of(spec), _model_path(spec.model)
    opened = opened or open_model(path, trust_pickle=spec.trust_pickle)
    train = read_patients(spec.data or spec.train or "", opened.estimator, spec, policy)
    test = read_patients(spec.test, opened.estimator, spec, policy) if spec.test else None
    return assemble(path.name, opened, train, test, spec, policy)


def _model_path(model: str) -> Path:
    path = Path(model).absolute()
    return path.parent if path.name == mlflow_folder.MANIFEST else path


@quiet()
def read_patients(
    path: Path | str, estimator: Any, spec: AuditSpec, policy: Policy
) -> pd.DataFrame:
    """A stray word is refused only in a column that the model needs as numbers."""
    check_fitted(estimator)
    names = introspection.feature_names(estimator)
    roles = (spec.label, spec.patient_id, spec.split_column, *spec.ignore)
    free = {name for name in roles if name} | {
        n for n, c in policy.columns.items() if c.category or c.levels
    }
    if names:
        not_numbers = {*introspection.codings(estimator), *introspection.dropped_columns(estimator)}
        free |= {name for j, name in enumerate(names) if j in not_numbers}
    read = {tables.normal(name) for name in names or ()}
    free = {tables.normal(name) for name in free}

    def may_be_text(header: str) -> bool:
        return tables.normal(header) in free or bool(read and tables.normal(header) not in read)

    expect = (*(names or ()), *filter(None, [spec.label]))
    return tables.read_table(path, expect=expect, may_be_text=may_be_text, encoding=spec.encoding)


def store(spec: AuditSpec, folder: Path) -> AuditSpec:
    """Check the spec's files, and keep the model and only those columns that the audit uses."""
    policy = policy_of(spec)
    # Names only: a journal is shared, and a path can name a person or a project.
    given = {name: getattr(spec, name) for name in spec.FILE_FIELDS}
    kept = spec.model_copy(update={name: _model_path(p).name for name, p in given.items() if p})
    if spec.is_served:
        subject = from_files(spec, _name_served(spec, folder))
        first, again = _first_answers(subject), _first_answers(subject)
        if np.allclose(first, again, rtol=0, atol=_SAME_RISK / 10):  # Or its risks are random.
            np.save(folder / _ANSWERS, first)
        if not spec.sps_only:
            policy = within_budget(policy, subject, spec.max_queries)
    elif spec.model:
        subject = from_files(spec)
        path = _model_path(spec.model)
        (mlflow_folder.copy if path.is_dir() else onnx_file.copy)(path, _model_copy(kept, folder))
    else:
        _store_variant(spec, policy, folder)
    if spec.model:
        if policy.columns:
            Constraints.of(infer_rules(subject, policy), subject)  # Raises now, not in mid-run.
        _save(subject, folder)
    (folder / KEPT).write_text(policy.model_dump_json(), encoding="utf-8")
    return kept


def _store_variant(spec: AuditSpec, policy: Policy, folder: Path) -> None:
    assert spec.variant is not None
    variants.check_variant(spec.variant)
    names = variants.feature_names(spec.variant)
    column_policies(policy, names)
    for name in spec.subgroup:
        tables.find_column(names, name)
    if spec.variant.startswith("mimic_"):
        shutil.copyfile(cohort.location(), folder / "cohort.parquet")


def restore(spec: AuditSpec, folder: Path, check: Callable[[], None] = lambda: None) -> Subject:
    """`check` is called before each request to a served model."""
    icu = bool(spec.variant and spec.variant.startswith("mimic_"))
    if (icu or spec.model) and not (
        folder / ("cohort.parquet" if icu else "patients.npz")
    ).is_file():
        raise WardroundError(
            "This run came without its model and patients, so it cannot go on; start a new audit."
        )
    if spec.variant:
        subject = variants.load_variant(spec.variant, folder / "cohort.parquet" if icu else None)
        subject = groups.of_variant(subject, spec.subgroup, restore_policy(folder))
    else:
        subject = _load(spec, folder)
    if isinstance(subject.model.estimator, ServedModel):
        subject.model.estimator.check = check
        if (kept := folder / _ANSWERS).is_file() and not np.allclose(
            np.load(kept), _first_answers(subject), rtol=0, atol=_SAME_RISK
        ):
            raise WardroundError(
                f"{spec.model} now gives the same patients other risks than when the audit began, "
                "so the audit would mix two models; restore the first, or start a new audit."
            )
    if spec.threshold is None:
        return subject
    return replace(subject, model=replace(subject.model, threshold=spec.threshold))


def _first_answers(subject: Subject) -> Floats:
    """By which a served model is known again."""
    return subject.model.probabilities(subject.test.x[:FIRST_ROWS])


def _model_copy(spec: AuditSpec, folder: Path) -> Path:
    return folder / f"model{Path(spec.model or '').suffix}"


def _name_served(spec: AuditSpec, folder: Path) -> LoadedModel:
    """The run keeps the file with its variables unexpanded and any typed key masked."""
    stored = catalog.name(spec.model or "", ServedFile)
    catalog.remember(stored)
    (folder / "served.json").write_bytes(_JSON.dump_json(stored))
    return _open_served(spec, folder)


def _open_served(spec: AuditSpec, folder: Path) -> LoadedModel:
    try:
        file = catalog.recall(
            _JSON.validate_json((folder / "served.json").read_bytes()), ServedFile
        )
    except catalog.NotNamed:
        raise BadInput(
            f"{spec.model} was set up elsewhere, or has changed, so its address is not called; "
            "start a new audit."
        ) from None
    return LoadedModel(ServedModel(file, spec, folder / "rows_sent.txt"), has_recipe=False)


def _save(subject: Subject, folder: Path) -> None:
    arrays: dict[str, Any] = {
        f"{part}_{name}": values
        for part, patients in (("train", subject.train), ("test", subject.test))
        for name, values in vars(patients).items()
        if values is not None
    }
    np.savez(folder / "patients.npz", **arrays)
    facts = {name: getattr(subject, name) for name in _SUBJECT_FACTS}
    facts |= {name: getattr(subject.model, name) for name in _MODEL_FACTS}
    (folder / "subject.json").write_bytes(_JSON.dump_json(facts, fallback=str))


def _load(spec: AuditSpec, folder: Path) -> Subject:
    """A fact that an earlier release did not keep takes its default."""
    facts = _as_tuples(_JSON.validate_json((folder / "subject.json").read_bytes()))
    facts["columns"] = tuple(Feature(**column) for column in facts["columns"])
    facts["groupings"] = tuple(Grouping(**each) for each in facts.get("groupings", ()))
    if spec.is_served:
        opened = _open_served(spec, folder)
    else:
        opened = open_model(_model_copy(spec, folder), trust_pickle=spec.trust_pickle)
    of_model = {name: facts.pop(name) for name in _MODEL_FACTS if name in facts}
    model = Classifier(opened.estimator, has_recipe=opened.has_recipe, **of_model)
    with np.load(folder / "patients.npz") as arrays:
        train, test = (
            Patients(
                **{key.removeprefix(part): arrays[key] for key in arrays if key.startswith(part)}
            )
            for part in ("train_", "test_")
        )
    return Subject(model=model, train=train, test=test, **facts)


def _as_tuples(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_tuples(inner) for name, inner in value.items()}
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
