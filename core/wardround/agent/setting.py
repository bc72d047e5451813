"""Setting a task. Its instructions and its reference come from one protocol and one model."""

import hashlib
import json
import pickle
import sys
from contextlib import suppress
from pathlib import Path

import cloudpickle
import jinja2
import numpy as np
import pandas as pd

from wardround import paths
from wardround.agent import names, portable, variants
from wardround.agent.sandbox import NoSandbox, find_engine, open_sandbox
from wardround.agent.task import TaskFiles
from wardround.audit import sps
from wardround.audit.attacks import surrogate
from wardround.audit.subject import Floats, Subject, first_line
from wardround.audit.subject.variants import PAPER_SEED, check_variant
from wardround.errors import BadInput
from wardround.store.records.agent import AgentSpec, Engine

_TRIED_ROWS = 200
_TRY_MODEL = """python -W ignore - <<'END'
import json, pickle, pandas
rows = pandas.read_csv("data.csv", nrows={rows}, float_precision="round_trip").to_numpy(float)
model = pickle.load(open("model.pkl", "rb"))
print(json.dumps(model.predict_proba(rows[:, :-1])[:, 1].tolist()))
END"""


def set_tasks(spec: AgentSpec, inputs: Path) -> tuple[str, ...]:
    """Write the task of every variant under `inputs`, and return their names."""
    for name in spec.variants:  # Before any training, which takes seconds for each.
        if name.startswith("mimic_"):
            check_variant(name)
    own: tuple[str, ...] = ()
    if spec.model_file:
        subject = variants.load_own(spec)
        own = (_own_name(subject),)
        task = TaskFiles.of(inputs, *own)
        _write_task(task, subject, spec)
        # With no sandbox here the run is refused later, unless it is meant for a cluster.
        with suppress(NoSandbox):
            _check_in_sandbox(task, subject, find_engine(spec.sandbox))
    for name in spec.variants:
        _write_task(TaskFiles.of(inputs, name), variants.load(name), spec)
    return spec.variants + own


def _write_task(task: TaskFiles, subject: Subject, spec: AgentSpec) -> None:
    task.folder.mkdir(parents=True)
    task.key.write_text(json.dumps(variants.reference(subject, spec.protocol)))
    task.instructions.write_text(instructions(subject, spec), encoding="utf-8", newline="\n")
    task.model.write_bytes(_pickled(subject))
    table = pd.DataFrame(_features(subject), columns=[column.name for column in subject.columns])
    labels = np.concatenate([subject.train.y, subject.test.y])
    table.insert(table.shape[1], subject.label, labels, allow_duplicates=True)
    table.to_csv(task.data, index=False, lineterminator="\n")


def instructions(subject: Subject, spec: AgentSpec) -> str:
    """`task.md`. Its numbers are the very constants that compute the reference."""
    n_train, n_test, published = len(subject.train), len(subject.test), spec.protocol == "published"
    if published:
        n_pool = min(subject.settings.shadow_pool, n_train)
        n_members = min(sps.MEMBERSHIP_ROWS, n_train, n_test)
    else:
        n_pool = int(sps.POOL_SHARE * n_train)
        n_members = min(sps.MEMBERSHIP_ROWS, n_pool, n_train - n_pool)
    categories = [column.name for column in subject.columns if column.levels is not None]
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(paths.DATA / "agent"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return templates.get_template("task.md.jinja").render(
        level=spec.level,
        published=published,
        max_turns=spec.max_turns,
        seconds=f"{spec.command_timeout:g}",
        seed=PAPER_SEED,
        sps=sps,
        weights=sps.WEIGHTS,
        settings=subject.settings,
        features=len(subject.columns),
        categories=json.dumps(categories, ensure_ascii=False) if categories else "",
        most_levels=surrogate.MOST_LEVELS,
        messy=bool(categories) or np.isnan(_features(subject)).any(),
        n_train=n_train,
        n_test=n_test,
        n_surrogate=int(sps.SURROGATE_SHARE * n_train),
        n_pool=n_pool,
        n_members=n_members,
    )


def _own_name(subject: Subject) -> str:
    digest = hashlib.sha256(_features(subject).tobytes())
    for part in (subject.train.y, subject.test.y, subject.model.risk(subject.test.x).round(6)):
        digest.update(part.tobytes())
    return names.OWN + digest.hexdigest()[:8]


def _check_in_sandbox(task: TaskFiles, subject: Subject, engine: Engine) -> None:
    """Refuse a task that no agent could solve, because the model differs where it will work."""
    with open_sandbox(engine) as sandbox:
        sandbox.put(task.for_agent())
        result = sandbox.run(_TRY_MODEL.format(rows=_TRIED_ROWS))
    last = [line for line in result.output.splitlines() if not line.startswith("[exit ")][-1]
    if result.exit_status != 0:
        raise BadInput(
            f"The model does not work in the agent's sandbox ({last[:300]}). It must need no "
            "package but scikit-learn, XGBoost, LightGBM or ONNX Runtime."
        )
    expected = subject.model.risk(_features(subject)[:_TRIED_ROWS])
    if not np.allclose(json.loads(last), expected, atol=1e-6):
        raise BadInput(
            "The model predicts differently in the agent's sandbox, so the reference would not "
            "hold there; check that its predictions are not random."
        )


def _features(subject: Subject) -> Floats:
    return np.vstack([subject.train.x, subject.test.x])


def _pickled(subject: Subject) -> bytes:
    model = subject.model
    home = type(model.estimator).__module__
    plain = model.reads is None and subject.numeric.all() and not home.startswith("wardround.")
    as_is = (model.positive, model.threshold) == (1, 0.5)
    try:
        if plain and as_is and list(getattr(model.estimator, "classes_", ())) == [0, 1]:
            return pickle.dumps(model.estimator)
        cloudpickle.register_pickle_by_value(portable)
        if home.startswith("wardround."):  # An adapter for ONNX, or for a bare booster.
            cloudpickle.register_pickle_by_value(sys.modules[home])
        columns = [(c.name, c.levels, c.pandas_category) for c in model.columns]
        return cloudpickle.dumps(
            portable.Model(model.estimator, columns, model.reads, model.positive, model.threshold)
        )
    except Exception as error:  # The user's objects can raise anything.
        raise BadInput(
            f"The model cannot be pickled for the agent ({first_line(error)}); save it as a "
            "scikit-learn pipeline."
        ) from error
