"""Small subjects and single stages, so that a test pays only for what it checks."""

import numpy as np
import pandas as pd

from wardround.audit.context import Audit
from wardround.audit.findings import Findings
from wardround.audit.stages import stages
from wardround.audit.subject.formats import adopt
from wardround.audit.subject.matching import assemble
from wardround.store.records.audit import AuditSpec, Policy


def subject_of(model, train, test=None, policy=None, **roles):
    if test is None and "split_column" not in roles:
        roles = {"train_rows": int(0.8 * len(train))} | roles
    spec = AuditSpec(model="model", data="table", **roles)
    return assemble("model", adopt(model), train, test, spec, Policy.model_validate(policy or {}))


def stage(subject, name, policy=None, seed=42):
    audit = Audit(subject, Policy.model_validate(policy or {}), seed=seed)
    return stages(audit)[name]()


def quick_gates(model, table, **settings):
    """Only the gates that need no attack, and what follows from them."""
    audit = Audit(subject_of(model, table, **settings))
    plan = stages(audit)
    names = ("subgroups", "useful", "calibrated", "fair", "remedies")
    return Findings.of(plan[name]() for name in names if name in plan)


def check(gate, name, among=""):
    return next(each for each in gate.checks if (each.name, each.among) == (name, among))


def icu(rows, seed=0, intercept=-2.0, age_effect=0.0):
    """Patients whose true risk is `TrueRisk(intercept, age_effect)`."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": generator.integers(40, 96, rows),
            "sex": generator.choice(["F", "M"], rows),
            "score": generator.normal(size=rows),
        }
    )
    risk = TrueRisk(intercept, age_effect).predict_proba(table)
    return table.assign(died=(generator.random(rows) < risk).astype(int))


class TrueRisk:
    def __init__(self, intercept=-2.0, age_effect=0.0, slope=1.5):
        self.intercept, self.age_effect, self.slope = intercept, age_effect, slope

    def predict_proba(self, rows):
        odds = self.intercept + self.slope * rows["score"] + self.age_effect * (rows["age"] - 68)
        return 1 / (1 + np.exp(-odds))


def triage(rows, seed=0):
    """Three classes, whose order of care is not that of the alphabet."""
    generator = np.random.default_rng(seed)
    table = pd.DataFrame(generator.normal(size=(rows, 2)), columns=["news", "pain"])
    table["age"] = generator.integers(40, 96, rows)
    level = (
        np.outer(3 * table["news"], [-1, 0, 1])
        + np.array([0, 1.5, 0])
        + generator.gumbel(size=(rows, 3))
    )
    return table.assign(acuity=np.array(["home", "urgent", "emergency"])[level.argmax(1)])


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
