"""Small subjects and single stages, so that a test pays only for what it checks."""

import numpy as np
import pandas as pd

from wardround.audit.stages import Audit
from wardround.audit.subject.formats import adopt
from wardround.audit.subject.matching import assemble
from wardround.store.records.audit import AuditSpec, Policy

STAGES = ("subject", "posture", "useful", "calibrated", "robust", "private", "sps_check")


def subject_of(model, train, test=None, policy=None, **roles):
    spec = AuditSpec(model="model", data="table", **roles)
    return assemble("model", adopt(model), train, test, spec, Policy.model_validate(policy or {}))


def stage(subject, name, policy=None, seed=42):
    audit = Audit(subject, Policy.model_validate(policy or {}), seed=seed)
    return audit.stages()[STAGES.index(name)]()


def fitted(model, table):
    """On the leading 80% of rows, with the label last."""
    train = table[: int(0.8 * len(table))]
    return model.fit(train.iloc[:, :-1], train.iloc[:, -1])


def separated(rows, gap=4.0, seed=0):
    generator = np.random.default_rng(seed)
    y = generator.integers(0, 2, rows)
    x = generator.normal(size=(rows, 3)) + gap * y[:, None]
    return pd.DataFrame(x, columns=["lactate", "urea", "bilirubin"]).assign(died=y)


def ward(rows=400, seed=0, gaps=True):
    """A table with one of everything that a hospital's has."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": generator.uniform(20, 90, rows),
            "male": generator.integers(0, 2, rows),
            "gcs": generator.integers(3, 16, rows),
            "heart rate": generator.normal(85, 15, rows),
            "lactate": generator.gamma(2, 1, rows),
            "unit": generator.choice(["cardiac", "medical", "surgical"], rows),
        }
    )
    odds = (table["age"] - 55) / 20 + (9 - table["gcs"]) / 3 + (table["heart rate"] - 85) / 15
    odds += table["lactate"] - 2 + (table["unit"] == "medical") + table["male"] - 1
    if gaps:
        table.loc[generator.random(rows) < 0.15, "lactate"] = np.nan
    return table.assign(died=(odds + generator.logistic(size=rows) > 0).astype(int))


def with_encoder(final, categories=("unit",)):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer((OneHotEncoder(), list(categories)), remainder=numbers)
    return make_pipeline(columns, final)


def changed_record(example):
    return example.record | {change.column: change.after for change in example.changes}


class Opaque:
    """Hides a model's insides, and counts the calls to it."""

    def __init__(self, model):
        self.risk, self.calls = model.predict_proba, 0

    def predict_proba(self, rows):
        self.calls += 1
        return self.risk(rows)
